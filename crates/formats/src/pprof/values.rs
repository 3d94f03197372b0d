//! What the values of samples measure, and their sums by stack.

use std::collections::BTreeMap;

use steplens_model::profile::{Amount, Series, StackId};
use steplens_model::{Diagnostics, PS_PER_MS, PS_PER_NS, PS_PER_S, PS_PER_US};

use super::frames::Texts;
use super::proto::{Profile, Sample};
use crate::limits::MAX_SERIES;
use crate::stacks::{self, Meaning};

/// A label with more values than this tells samples apart, not parts of the whole.
const MOST_PARTS: usize = 16;

/// No sum of values within this can overflow.
const LARGEST: i128 = 1 << 80;

/// What a unit measures, and how many picoseconds or bytes it is.
fn scale(unit: &str) -> (Amount, i64) {
    let unit = unit.to_ascii_lowercase();
    match unit.strip_suffix('s').filter(|rest| rest.len() > 1).unwrap_or(&unit) {
        "nanosecond" | "ns" => (Amount::Time, PS_PER_NS),
        "microsecond" | "us" | "µ" => (Amount::Time, PS_PER_US),
        "millisecond" | "ms" => (Amount::Time, PS_PER_MS),
        "second" | "sec" | "s" => (Amount::Time, PS_PER_S),
        "minute" => (Amount::Time, 60 * PS_PER_S),
        "hour" => (Amount::Time, 3600 * PS_PER_S),
        "byte" | "b" => (Amount::Bytes, 1),
        "kilobyte" | "kb" => (Amount::Bytes, 1 << 10),
        "megabyte" | "mb" => (Amount::Bytes, 1 << 20),
        "gigabyte" | "gb" => (Amount::Bytes, 1 << 30),
        _ => (Amount::Count, 1),
    }
}

fn meaning(name: &str, amount: Amount) -> Option<Meaning> {
    let has = |words: &[&str]| words.iter().any(|word| name.to_ascii_lowercase().contains(word));
    Some(match amount {
        Amount::Time if has(&["device", "accelerator", "gpu"]) => Meaning::Device,
        Amount::Time if has(&["delay", "wait", "off_cpu", "off-cpu"]) => Meaning::Waiting,
        Amount::Time if has(&["cpu"]) => Meaning::Cpu,
        Amount::Time => Meaning::Wall,
        Amount::Bytes if has(&["alloc"]) => Meaning::Allocated,
        Amount::Bytes => Meaning::Live,
        Amount::Count if has(&["sample"]) => Meaning::Samples,
        Amount::Count => return None,
    })
}

/// The profile's default first, then its other values, and then the default's parts by label. `stacks` has the stack
/// of each sample.
pub fn series(
    profile: &Profile,
    stacks: &[Option<StackId>],
    texts: &Texts,
    diagnostics: &mut Diagnostics,
) -> Vec<(Series, Option<Meaning>)> {
    let types = &profile.sample_types[..profile.sample_types.len().min(MAX_SERIES)];
    let wanted = texts.get(profile.default_sample_type);
    let named = types.iter().position(|it| wanted.is_some() && texts.get(it.name) == wanted);
    let Some(main) = named.or(types.len().checked_sub(1)) else { return Vec::new() };
    let mut sum = |position: usize, suffix: &str, is_taken: &dyn Fn(&Sample) -> bool| {
        let name =
            texts.get(types[position].name).map_or_else(|| format!("value {}", position + 1), ToString::to_string);
        let (amount, factor) = scale(texts.get(types[position].unit).map_or("", |unit| unit));
        let value = |(sample, &stack): (&Sample, _)| {
            let value = *sample.values.get(position).filter(|&&value| value != 0 && is_taken(sample))?;
            Some((stack, (i128::from(value) * i128::from(factor)).clamp(-LARGEST, LARGEST)))
        };
        let values = profile.samples.iter().zip(stacks).filter_map(value).collect();
        let meaning = meaning(&name, amount).filter(|_| suffix.is_empty());
        (stacks::series(name + suffix, amount, values, diagnostics), meaning)
    };
    let order = [main].into_iter().chain((0..types.len()).filter(|&position| position != main));
    let mut all: Vec<_> = order.map(|position| sum(position, "", &|_| true)).collect();

    // Each value of each key, with how many samples have it.
    let mut parts: BTreeMap<i64, BTreeMap<i64, usize>> = BTreeMap::new();
    for label in profile.samples.iter().flat_map(|sample| &sample.labels).filter(|label| label.text != 0) {
        *parts.entry(label.key).or_default().entry(label.text).or_default() += 1;
    }
    parts.retain(|_, values| values.len() <= MOST_PARTS);
    let pairs = parts.iter().flat_map(|(&key, values)| values.iter().map(move |(&text, &count)| (key, text, count)));
    for (key, text, _) in pairs.filter(|&(.., count)| count < profile.samples.len()).take(MAX_SERIES) {
        let Some((name, value)) = texts.get(key).zip(texts.get(text)) else { continue };
        let has_it = |sample: &Sample| sample.labels.iter().any(|label| (label.key, label.text) == (key, text));
        let part = sum(main, &format!(" ({name}={value})"), &has_it);
        all.extend((!part.0.values.is_empty() && part.0.values != all[0].0.values).then_some(part));
    }
    all
}
