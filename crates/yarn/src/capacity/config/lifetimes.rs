//! How long a queue's applications may live: Hadoop's `QueueAppLifetimeAndLimitSettings`.

use yarnsim_model::{ConfError, Millis};

use super::{QueueScope, keys};

/// In seconds. Anything below 1 sets no limit.
#[derive(Clone, Copy, Debug)]
pub struct Lifetimes {
    pub maximum: i64,
    pub default: i64,
    /// Whether the queue or one above it sets a default.
    has_default: bool,
}

impl Lifetimes {
    pub fn read(scope: &QueueScope, parent: Option<Lifetimes>) -> Result<Lifetimes, ConfError> {
        let (maximum, default) = (scope.get(&keys::LIFETIME)?, scope.get(&keys::DEFAULT_LIFETIME)?);
        let Some(parent) = parent else { return Ok(Lifetimes { maximum, default, has_default: default >= 0 }) };
        let maximum = if maximum >= 0 { maximum } else { parent.maximum };
        let has_default = default >= 0 || parent.has_default;
        let default = match default {
            0.. => default,
            _ if has_default => parent.default.min(maximum),
            _ => maximum,
        };
        if maximum > 0 && default > maximum {
            return Err(scope.error(&keys::DEFAULT_LIFETIME, format!("it exceeds the maximum lifetime, {maximum}")));
        }
        Ok(Lifetimes { maximum, default: if default > 0 { default } else { maximum }, has_default })
    }

    /// That of an application that asks for none.
    pub fn default_ms(self) -> Option<Millis> {
        (self.default > 0).then(|| self.default.unsigned_abs().min(u32::MAX.into()) * 1000)
    }
}
