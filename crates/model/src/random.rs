//! Keyed randomness, and the distributions that a scenario can name.

use rand::{Rng, RngCore};
use serde::{Deserialize, Serialize};

/// A SplitMix64 stream that is named by a path of keys, such as seed, job, task, attempt and purpose.
///
/// A draw depends on its path alone, never on what was drawn before, so two schedulers meet the same stragglers.
#[derive(Clone, Copy, Debug)]
pub struct KeyedRng(u64);

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

impl KeyedRng {
    /// The stream at the top of the path, whose one key is the seed.
    pub fn new(seed: u64) -> KeyedRng {
        KeyedRng(0).at(seed)
    }

    /// The stream one key further down the path.
    #[inline]
    #[must_use]
    pub fn at(self, key: u64) -> KeyedRng {
        KeyedRng(KeyedRng(self.0.rotate_left(1) ^ key.wrapping_mul(GOLDEN_GAMMA)).next_u64())
    }

    /// Like [`KeyedRng::at`], keyed by a word. Not for hot paths.
    #[must_use]
    pub fn named(self, purpose: &str) -> KeyedRng {
        purpose.bytes().fold(self, |rng, byte| rng.at(byte.into()))
    }

    /// A standard normal draw. It uses `libm`, whose results are the same on every platform.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.random::<f64>())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.random::<f64>())
    }
}

impl RngCore for KeyedRng {
    #[inline]
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_GAMMA);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    #[inline]
    fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        rand::rand_core::impls::fill_bytes_via_next(self, bytes);
    }
}

/// A distribution over amounts that cannot be negative, such as milliseconds or bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Distribution {
    Fixed(u64),
    Uniform {
        min: u64,
        max: u64,
    },
    Exponential {
        mean: u64,
    },
    Normal {
        mean: u64,
        stddev: u64,
    },
    /// With the mean and deviation of the amounts themselves, not of their logarithms.
    LogNormal {
        mean: u64,
        stddev: u64,
    },
}

impl Distribution {
    /// One amount, rounded to a whole number. A negative draw becomes 0.
    pub fn draw(self, rng: &mut KeyedRng) -> u64 {
        let amount = match self {
            Distribution::Fixed(amount) => return amount,
            Distribution::Uniform { min, max } => return rng.random_range(min..=max.max(min)),
            Distribution::Exponential { mean } => -(mean as f64) * libm::log(1.0 - rng.random::<f64>()),
            Distribution::Normal { mean, stddev } => mean as f64 + stddev as f64 * rng.normal(),
            Distribution::LogNormal { mean, stddev } => {
                let spread = stddev as f64 / mean.max(1) as f64;
                let variance = libm::log1p(spread * spread);
                mean as f64 * libm::exp(variance.sqrt() * rng.normal() - variance / 2.0)
            }
        };
        amount.round() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distributions_have_the_stated_mean_and_deviation() {
        let cases = [
            (Distribution::Uniform { min: 0, max: 2000 }, 577.0),
            (Distribution::Exponential { mean: 1000 }, 1000.0),
            (Distribution::Normal { mean: 1000, stddev: 100 }, 100.0),
            (Distribution::LogNormal { mean: 1000, stddev: 500 }, 500.0),
        ];
        for (distribution, stddev) in cases {
            let draws: Vec<f64> =
                (0..20_000).map(|key| distribution.draw(&mut KeyedRng::new(1).at(key)) as f64).collect();
            let mean = draws.iter().sum::<f64>() / draws.len() as f64;
            let variance = draws.iter().map(|draw| (draw - mean).powi(2)).sum::<f64>() / draws.len() as f64;
            assert!((mean / 1000.0 - 1.0).abs() < 0.03, "{distribution:?}: mean {mean}");
            assert!((variance.sqrt() / stddev - 1.0).abs() < 0.05, "{distribution:?}: deviation {}", variance.sqrt());
        }
    }

    #[test]
    fn the_order_of_keys_matters() {
        assert_ne!(KeyedRng::new(1).at(2).at(3).next_u64(), KeyedRng::new(1).at(3).at(2).next_u64());
    }
}
