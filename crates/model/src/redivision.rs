//! How a stage's data falls when it is divided among another number of tasks.

/// A part that is this many times the median holds a key of its own that no division can split.
const SKEW_FACTOR: f64 = 1.5;

/// The share of the whole that each of `count` tasks gets, given the sizes of the recorded ones. What a skewed part has
/// beyond the median stays together, and the rest is spread evenly.
pub fn redivided_shares(sizes: &[f64], count: usize) -> Vec<f64> {
    let total: f64 = sizes.iter().sum();
    if total <= 0.0 || count == 0 {
        return vec![1.0 / count as f64; count];
    }
    let median = *sizes.to_vec().select_nth_unstable_by((sizes.len() - 1) / 2, f64::total_cmp).1;
    let mut excesses =
        Vec::from_iter(sizes.iter().filter(|&&size| size > SKEW_FACTOR * median).map(|size| size - median));
    excesses.sort_by(|a, b| b.total_cmp(a));
    let mut shares = vec![(1.0 - excesses.iter().sum::<f64>() / total).max(0.0) / count as f64; count];
    excesses.iter().enumerate().for_each(|(rank, excess)| shares[rank % count] += excess / total);
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_data_is_spread_and_a_hot_key_stays_whole() {
        assert_eq!(redivided_shares(&[9.0, 11.0], 4), [0.25; 4]);
        assert_eq!(
            redivided_shares(&[1.0, 5.0, 1.0, 1.0], 8),
            [0.5625, 0.0625, 0.0625, 0.0625, 0.0625, 0.0625, 0.0625, 0.0625]
        );
        assert_eq!(redivided_shares(&[1.0, 5.0, 1.0, 1.0], 1), [1.0]);
        assert_eq!(redivided_shares(&[0.0], 2), [0.5; 2]);
    }
}
