//! The master's timers, and how each is packed into the token that a driver carries.

use yarnsim_model::{AmContext, MasterEffect, Time};

/// What a timer is for. Timers cannot be cancelled, so each handler first checks that it is still due.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timer {
    /// The next event of the attempt in the container with this number.
    Attempt {
        container: u32,
    },
    /// The end of a job state that takes a fixed time, such as SETUP or COMMITTING.
    JobState,
    SpeculatorScan,
    /// The client's wait for the master to kill the job runs out.
    HardKill,
    /// The retries of a call to a dead NodeManager, about the container with this number, end.
    NmCall {
        container: u32,
    },
}

impl Timer {
    /// The upper half is the kind of timer, and the lower half its container, if it has one.
    #[inline]
    fn token(self) -> u64 {
        let (kind, container) = match self {
            Timer::Attempt { container } => (0, container),
            Timer::JobState => (1, 0),
            Timer::SpeculatorScan => (2, 0),
            Timer::HardKill => (3, 0),
            Timer::NmCall { container } => (4, container),
        };
        kind << u32::BITS | u64::from(container)
    }

    #[inline]
    pub fn from_token(token: u64) -> Timer {
        let container = token as u32;
        match token >> u32::BITS {
            0 => Timer::Attempt { container },
            1 => Timer::JobState,
            2 => Timer::SpeculatorScan,
            3 => Timer::HardKill,
            4 => Timer::NmCall { container },
            _ => unreachable!("a driver returns only the tokens that it was given"),
        }
    }
}

/// Sets no timer for [`Time::NEVER`].
#[inline]
pub fn set_timer(context: &mut AmContext, at: Time, timer: Timer) {
    if at != Time::NEVER {
        context.effects.push(MasterEffect::Timer { at, token: timer.token() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_timer_comes_back_from_its_token() {
        let of_containers =
            [0, 1, u32::MAX].map(|container| [Timer::Attempt { container }, Timer::NmCall { container }]);
        for &timer in
            of_containers.as_flattened().iter().chain(&[Timer::JobState, Timer::SpeculatorScan, Timer::HardKill])
        {
            assert_eq!(Timer::from_token(timer.token()), timer);
        }
    }
}
