//! How long the master tries to reach a NodeManager that refuses connections, as in `NMProxy`.

use yarnsim_model::{ConfError, Millis, Settings, Time};

use crate::conf::LONGEST_OVERHEAD;
use crate::keys::{NODE_MAX_WAIT, NODE_RETRY_INTERVAL};

#[derive(Clone, Debug)]
pub struct ConnectRules {
    interval: Millis,
    /// From the first try to the last.
    longest: Millis,
}

impl ConnectRules {
    pub fn read(settings: &Settings) -> Result<ConnectRules, ConfError> {
        let interval = settings.get_within(&NODE_RETRY_INTERVAL, 1..=LONGEST_OVERHEAD)?;
        let longest = match settings.get::<i64>(&NODE_MAX_WAIT)? {
            -1 => Millis::MAX,
            // Hadoop turns the time into a whole number of retries.
            wait if (1..=LONGEST_OVERHEAD as i64).contains(&wait) => wait as Millis / interval * interval,
            _ => {
                let problem = format!("expected a value from 1 to {LONGEST_OVERHEAD}, or -1 to try for ever");
                return Err(settings.error(NODE_MAX_WAIT.name, problem));
            }
        };
        Ok(ConnectRules { interval, longest })
    }

    pub fn retries(&self) -> bool {
        self.longest > 0
    }

    /// When a call ends, if the node stays as it is now.
    pub fn end(&self, began: Time, now: Time, node_answers: bool) -> Time {
        let next_try = (now - began).next_multiple_of(self.interval);
        began + if node_answers { next_try.min(self.longest) } else { self.longest }
    }
}
