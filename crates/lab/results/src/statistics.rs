//! The statistics that every table shows.

use serde::Serialize;
use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    statistics::Statistics as _,
};

/// One value has no spread, so its deviation and interval are absent.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Statistics {
    pub n: usize,
    pub mean: f64,
    pub max: f64,
    /// The sample standard deviation, which divides by n - 1.
    pub stddev: Option<f64>,
    /// Student's 95% interval for the mean.
    pub ci95_low: Option<f64>,
    pub ci95_high: Option<f64>,
    pub min: f64,
    pub q1: f64,
    pub median: f64,
    pub q3: f64,
    /// The 95th and 99th percentiles come after the other columns in summary.csv.
    #[serde(skip)]
    pub p95: f64,
    #[serde(skip)]
    pub p99: f64,
}

impl Statistics {
    pub fn of(values: &[f64]) -> Option<Self> {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let (&min, &max) = (sorted.first()?, sorted.last()?);
        let n = values.len();
        let mean = values.iter().sum::<f64>() / n as f64;
        let stddev = (n > 1).then(|| values.std_dev());
        let margin = stddev.and_then(|stddev| {
            let t = StudentsT::new(0.0, 1.0, (n - 1) as f64).ok()?;
            Some(t.inverse_cdf(0.975) * stddev / (n as f64).sqrt())
        });
        Some(Self {
            n,
            mean,
            max,
            stddev,
            ci95_low: margin.map(|margin| mean - margin),
            ci95_high: margin.map(|margin| mean + margin),
            min,
            q1: quantile(&sorted, 0.25),
            median: quantile(&sorted, 0.5),
            q3: quantile(&sorted, 0.75),
            p95: quantile(&sorted, 0.95),
            p99: quantile(&sorted, 0.99),
        })
    }
}

/// Interpolates as NumPy, R and spreadsheets do by default (statrs does not), so that anyone
/// who checks a figure gets the same one.
fn quantile(sorted: &[f64], p: f64) -> f64 {
    let position = p * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + (above - below) * position.fract()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_worked_example() {
        let s = Statistics::of(&[9.0, 2.0, 4.0, 4.0, 5.0, 4.0, 5.0, 7.0]).unwrap();
        assert_eq!((s.n, s.mean, s.min, s.max), (8, 5.0, 2.0, 9.0));
        assert_eq!((s.q1, s.median, s.q3), (4.0, 4.5, 5.5));
        let stddev = (32.0_f64 / 7.0).sqrt();
        assert!((s.stddev.unwrap() - stddev).abs() < 1e-12);
        // t(0.975, 7) = 2.3646 in the tables.
        assert!((s.ci95_high.unwrap() - (5.0 + 2.3646 * stddev / 8_f64.sqrt())).abs() < 1e-4);
    }

    #[test]
    fn too_few_values_invent_nothing() {
        assert_eq!(Statistics::of(&[]), None);
        let one = Statistics::of(&[3.0]).unwrap();
        assert_eq!((one.median, one.stddev, one.ci95_low), (3.0, None, None));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn figures_are_in_order(values in prop::collection::vec(0..u32::MAX, 2..200)) {
            let s = Statistics::of(&Vec::from_iter(values.into_iter().map(f64::from))).unwrap();
            prop_assert!([s.min, s.q1, s.median, s.q3, s.p95, s.p99, s.max].is_sorted());
            prop_assert!([s.min, s.mean, s.max].is_sorted());
            prop_assert!([s.ci95_low.unwrap(), s.mean, s.ci95_high.unwrap()].is_sorted());
        }
    }
}
