//! Whether two sets of step times differ by more than their noise.

use steplens_model::{PS_PER_MS, WidePs};

/// With fewer steps than this in either run, their spread is unknown.
pub const FEWEST: usize = 3;

/// Two runs of one program differ by a few percent however steady their steps are.
const SMALLEST_CHANGE: f64 = 0.03;

/// How the new run compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Verdict {
    Same,
    Slower,
    Faster,
}

impl Verdict {
    /// The name that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Slower => "slower",
            Self::Faster => "faster",
        }
    }
}

/// A difference counts if either test finds it at about the 1% level: Welch's, which has power with few steps, or that
/// of Mann and Whitney, which a stalled step does not blind.
pub fn judge(base: &[WidePs], new: &[WidePs]) -> Option<Verdict> {
    if base.len().min(new.len()) < FEWEST {
        return None;
    }
    let [base, new] = [base, new].map(|steps| {
        let mut steps: Vec<f64> = steps.iter().map(|&step| step as f64).collect();
        steps.sort_by(f64::total_cmp);
        steps
    });
    let shift = |of: fn(&[f64]) -> f64| (of(&new) - of(&base)) / of(&base);
    let by_means = Some(shift(mean)).filter(|_| is_welch_significant(&base, &new));
    let agrees = |by_medians: &f64| by_medians * shift(mean) > 0.0;
    let by_ranks = Some(shift(median)).filter(|shift| shift.signum() * rank_score(&base, &new) > 2.58).filter(agrees);
    let by_outliers =
        Some(shift(mean)).filter(|&shift| if shift > 0.0 { is_beyond(&new, &base) } else { is_beyond(&base, &new) });
    Some(match by_means.into_iter().chain(by_ranks).chain(by_outliers).find(|shift| shift.abs() >= SMALLEST_CHANGE) {
        Some(shift) if shift > 0.0 => Verdict::Slower,
        Some(_) => Verdict::Faster,
        None => Verdict::Same,
    })
}

/// Of one run against one other, whose spread is unknown. Only a difference that a busy machine seldom makes counts.
pub fn judge_runs(base: WidePs, new: WidePs) -> Verdict {
    const SHORTEST: WidePs = 100 * PS_PER_MS as WidePs;
    judge_totals(base, new, SHORTEST)
}

/// The same of any amounts, which must differ by `least` as well.
pub fn judge_totals(base: WidePs, new: WidePs, least: WidePs) -> Verdict {
    match new - base {
        more if more >= least.max(base / 5) => Verdict::Slower,
        more if -more >= least.max(new / 5) => Verdict::Faster,
        _ => Verdict::Same,
    }
}

/// Whether steps that are far longer than any of the other run recur. They widen the spread that would show them.
fn is_beyond(steps: &[f64], others: &[f64]) -> bool {
    let far = steps.iter().filter(|&&step| step > 2.0 * others[others.len() - 1]).count();
    far >= 2 && far * others.len() >= 2 * steps.len()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn median(sorted: &[f64]) -> f64 {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

fn is_welch_significant(base: &[f64], new: &[f64]) -> bool {
    // The variance of a mean, and its degrees of freedom.
    let error = |values: &[f64]| {
        let (centre, freedom) = (mean(values), values.len() as f64 - 1.0);
        (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / freedom / values.len() as f64, freedom)
    };
    let ((a, of_a), (b, of_b)) = (error(base), error(new));
    let freedom = (a + b).powi(2) / (a * a / of_a + b * b / of_b);
    // Within 5% of Student's two-sided 1% point, from 2 degrees of freedom up.
    let critical = 2.576 + 4.92 / freedom + 8.8 / freedom.powi(2) + 21.0 / freedom.powi(3);
    a + b == 0.0 || (mean(new) - mean(base)).abs() > critical * (a + b).sqrt()
}

/// Mann and Whitney's statistic in standard deviations; positive if the new steps are longer.
fn rank_score(base: &[f64], new: &[f64]) -> f64 {
    let below =
        |step: f64| (base.partition_point(|&it| it < step) + base.partition_point(|&it| it <= step)) as f64 / 2.0;
    let (m, n) = (base.len() as f64, new.len() as f64);
    (new.iter().map(|&step| below(step)).sum::<f64>() - m * n / 2.0) / (m * n * (m + n + 1.0) / 12.0).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Steps of about `centre`, each off by up to a tenth.
    fn noisy(seed: &mut u64, count: usize, centre: i128) -> Vec<WidePs> {
        let mut next = || {
            *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            i128::from(*seed >> 33) % 201 - 100
        };
        (0..count).map(|_| centre + centre * next() / 1000).collect()
    }

    #[test]
    fn noise_is_seldom_a_change_and_a_change_is_seldom_missed() {
        let mut seed = 1;
        let mut called = |count, centre, verdict| {
            (0..1000)
                .filter(|_| judge(&noisy(&mut seed, count, 1000), &noisy(&mut seed, count, centre)) == Some(verdict))
                .count()
        };
        assert!([3, 10, 100].into_iter().all(|count| called(count, 1000, Verdict::Same) > 975));
        assert!(called(10, 1200, Verdict::Slower) > 990 && called(10, 830, Verdict::Faster) > 990);
        assert_eq!(judge(&[10; 10], &[10, 10, 10, 10, 50, 10, 10, 10, 10, 50]), Some(Verdict::Slower));
        assert_eq!(judge(&[1, 1], &[9, 9, 9]), None);
    }
}
