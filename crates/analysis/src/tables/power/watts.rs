//! The power that each meter read.

use steplens_model::{Counter, Interval, PS_PER_MS, PS_PER_S, PS_PER_US, Ps};

use super::{DEVICE, device_names};
use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "power",
    about: "Each power meter: its maximum, its mean and its highest moving means",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "no power was recorded; on a TPU, set `tpu_power_trace_level` in the profiler's advanced configuration",
    rows: |query, _, sink| send(query.summarize(of_rank)?.into_iter().flatten(), sink),
};

const COLUMNS: [Column; 11] = [
    RANK,
    DEVICE,
    Column::new("component", Unit::Text, "The meter's name. Meters may measure the same rail, so do not add them up"),
    Column::new("max_watts", Unit::Watts, "Its highest reading"),
    Column::new("mean_watts", Unit::Watts, "Its mean over time; a reading holds until the next"),
    Column::new("peak_100us_watts", Unit::Watts, "Its highest mean over any 100 µs; null if it ran for less"),
    Column::new("peak_1ms_watts", Unit::Watts, "The same over 1 ms"),
    Column::new("peak_10ms_watts", Unit::Watts, "The same over 10 ms"),
    Column::new("peak_1s_watts", Unit::Watts, "The same over 1 s"),
    Column::new("energy_joules", Unit::Joules, "Its mean times its duration"),
    Column::detail("duration_us", Unit::Time, "The time from its first reading to its last"),
];

const WINDOWS: [Ps; 4] = [100 * PS_PER_US, PS_PER_MS, 10 * PS_PER_MS, PS_PER_S];

fn of_rank(view: &View<'_>) -> Vec<[Value<'static>; COLUMNS.len()]> {
    let devices = device_names(view.trace);
    let row = |counter: &Counter| {
        let (scale, curve) = (watts_per_unit(&counter.name, view)?, Curve::new(&counter.samples));
        let parts = view.selected(Interval { start: counter.samples.first()?.0, end: counter.samples.last()?.0 });
        let parts = parts.intervals();
        let highest = |of_part: &dyn Fn(Interval) -> Option<f64>| {
            parts.iter().filter_map(|&part| of_part(part)).reduce(f64::max).map(|value| value * scale)
        };
        let duration: Ps = parts.iter().map(|part| part.duration()).sum();
        let area = (duration > 0).then(|| parts.iter().map(|&part| curve.area(part)).sum::<f64>() * scale);
        let [a, b, c, d] = WINDOWS.map(|window| Value::real(highest(&|part| curve.moving_peak(part, window))));
        Some([
            Value::Integer(view.rank.into()),
            Value::Text(devices[counter.process].to_owned().into()),
            Value::Text(counter.name.clone().into()),
            Value::real(Some(highest(&|part| curve.max(part))?)),
            Value::real(area.map(|area| area / duration as f64)),
            a,
            b,
            c,
            d,
            Value::real(area.map(|area| area / PS_PER_S as f64)),
            Value::Time(duration.into()),
        ])
    };
    view.trace.counters.iter().filter_map(row).collect()
}

/// None unless the name plainly says that the series is power.
fn watts_per_unit(name: &str, view: &View<'_>) -> Option<f64> {
    let lower = name.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_power =
        has(&["power", "watt", "watts"]) || ["(w)", "[w]", "(mw)", "[mw]"].iter().any(|&w| lower.contains(w));
    match words.last() {
        _ if !is_power || has(&["limit", "cap", "budget", "throttle", "per"]) || lower.contains('%') => None,
        _ if has(&["w", "watt", "watts"]) => Some(1.0),
        _ if has(&["mw", "milliwatts"]) => Some(1e-3),
        _ if has(&["uw", "µw", "microwatts"]) => Some(1e-6),
        _ if has(&["kw"]) => Some(1e3),
        Some(&"power") => {
            view.remarks.note(format!("`{name}` names no unit, and is taken to be in watts"));
            Some(1.0)
        }
        _ => None,
    }
}

/// Samples as steps, each of which lasts until the next.
struct Curve<'a> {
    samples: &'a [(Ps, f64)],
    /// Up to each sample.
    areas: Vec<f64>,
}

impl<'a> Curve<'a> {
    fn new(samples: &'a [(Ps, f64)]) -> Self {
        let areas = samples.array_windows().scan(0.0, |area, [(start, value), (end, _)]| {
            *area += value * (end - start) as f64;
            Some(*area)
        });
        Self { samples, areas: std::iter::once(0.0).chain(areas).collect() }
    }

    /// The position of the sample that holds at `time`.
    fn holding(&self, time: Ps) -> usize {
        self.samples.partition_point(|&(start, _)| start <= time).saturating_sub(1)
    }

    fn area(&self, part: Interval) -> f64 {
        let until = |time: Ps| {
            let position = self.holding(time);
            self.areas[position] + self.samples[position].1 * (time - self.samples[position].0) as f64
        };
        until(part.end) - until(part.start)
    }

    /// The samples that hold at some time of `part`. The last of all counts although it lasts no time.
    fn during(&self, part: Interval) -> &[(Ps, f64)] {
        let reaches_end = self.samples.last().is_some_and(|&(time, _)| time == part.end);
        let first = self.holding(part.start);
        &self.samples[first..=self.holding(part.end - Ps::from(!reaches_end)).max(first)]
    }

    fn max(&self, part: Interval) -> Option<f64> {
        self.during(part).iter().map(|&(_, value)| value).reduce(f64::max)
    }

    /// The mean changes linearly until an end of the window meets a sample, so it is highest at such a place.
    fn moving_peak(&self, part: Interval, window: Ps) -> Option<f64> {
        let latest = Some(part.end - window).filter(|&latest| latest >= part.start)?;
        let starts = self.during(part).iter().flat_map(|&(time, _)| [time, time - window]).chain([latest]);
        let windows = starts.map(|start| start.clamp(part.start, latest));
        windows.map(|start| self.area(Interval { start, end: start + window }) / window as f64).reduce(f64::max)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn moving_peaks_agree_with_trying_every_window(
            steps in prop::collection::vec((1..6_usize, 0..100_u8), 1..12),
            skipped in 0..5_usize,
            window in 1..20_usize,
        ) {
            let (mut samples, mut ticks) = (Vec::new(), Vec::new());
            for (length, value) in steps {
                samples.push((ticks.len() as Ps, f64::from(value)));
                ticks.extend(vec![f64::from(value); length]);
            }
            samples.push((ticks.len() as Ps, 0.0));
            let range = skipped.min(ticks.len() / 2)..ticks.len() - (skipped / 2).min(ticks.len() / 2);
            let part = Interval { start: range.start as Ps, end: range.end as Ps };
            let want = ticks[range].windows(window).map(|ticks| ticks.iter().sum::<f64>() / window as f64);
            prop_assert_eq!(Curve::new(&samples).moving_peak(part, window as Ps), want.reduce(f64::max));
        }
    }
}
