//! Compares two sets of values: ratios and paired t-tests.

use serde::Serialize;
use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    statistics::Statistics as _,
};

/// The ratio of two geometric means.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Ratio {
    pub ratio: f64,
    /// Welch's 95% interval, worked out on the logarithms. Absent if a side has one value.
    pub ci95_low: Option<f64>,
    pub ci95_high: Option<f64>,
}

impl Ratio {
    /// Returns `b` over `a`, or None unless both have values, and all are above zero.
    pub fn of(a: &[f64], b: &[f64]) -> Option<Self> {
        let (a, b) = (logarithms(a)?, logarithms(b)?);
        let difference = (&b).mean() - (&a).mean();
        let margin = (a.len() > 1 && b.len() > 1).then(|| welch_margin(&a, &b));
        let edge = |side: f64| margin.map(|margin| (difference + side * margin).exp());
        Some(Self { ratio: difference.exp(), ci95_low: edge(-1.0), ci95_high: edge(1.0) })
    }
}

fn logarithms(values: &[f64]) -> Option<Vec<f64>> {
    let are_positive = !values.is_empty() && values.iter().all(|&value| value > 0.0);
    are_positive.then(|| values.iter().map(|value| value.ln()).collect())
}

fn welch_margin(a: &[f64], b: &[f64]) -> f64 {
    let sides = [a, b].map(|values| (variance(values) / values.len() as f64, values.len() as f64));
    let variance: f64 = sides.iter().map(|(part, _)| part).sum();
    let freedom =
        variance.powi(2) / sides.iter().map(|(part, n)| part.powi(2) / (n - 1.0)).sum::<f64>();
    // With no spread on either side, that is 0/0.
    StudentsT::new(0.0, 1.0, freedom).map_or(0.0, |t| t.inverse_cdf(0.975) * variance.sqrt())
}

/// The variance is exactly zero if all values are the same.
fn variance(values: &[f64]) -> f64 {
    values.iter().map(|value| value - values[0]).variance()
}

/// A two-tailed paired Student's t-test.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PairedTest {
    pub t: f64,
    pub p: f64,
}

impl PairedTest {
    /// Tests each pair's second value less its first. Returns None unless those differences vary.
    pub fn of(pairs: &[(f64, f64)]) -> Option<Self> {
        let differences = Vec::from_iter(pairs.iter().map(|(a, b)| b - a));
        let n = differences.len() as f64;
        let students = StudentsT::new(0.0, 1.0, n - 1.0).ok()?;
        let t = (&differences).mean() / (variance(&differences) / n).sqrt();
        t.is_finite().then(|| Self { t, p: 2.0 * students.sf(t.abs()) })
    }

    pub fn of_logarithms(pairs: &[(f64, f64)]) -> Option<Self> {
        Self::of(&Vec::from_iter(pairs.iter().map(|(a, b)| (a.ln(), b.ln()))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_little_invents_nothing() {
        let exact = Ratio::of(&[2.0; 3], &[2.0; 4]).unwrap();
        assert_eq!((exact.ratio, exact.ci95_low, exact.ci95_high), (1.0, Some(1.0), Some(1.0)));
        assert_eq!(Ratio::of(&[1.0], &[1.0, 2.0]).unwrap().ci95_low, None);
        assert_eq!([Ratio::of(&[0.0, 1.0], &[1.0]), Ratio::of(&[], &[1.0])], [None; 2]);
        for pairs in [&[][..], &[(1.0, 2.0)], &[(1.0, 2.0), (3.0, 4.0)]] {
            assert_eq!(PairedTest::of(pairs), None);
        }
        assert_eq!(PairedTest::of_logarithms(&[(0.0, 2.0), (3.0, 4.0)]), None);
    }
}
