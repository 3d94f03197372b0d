//! What the texts and the times of NVTX ranges tell: PyTorch's ops, steps, and which ranges are no callers.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_model::{Catalog, Kind, Label, LabelId, Spans, WidePs};

use super::collect::{Lanes, is_thread};
use super::tables::IS_FREE_RANGE;
use crate::rapids::{Lane, NVTX, Place};
use crate::split::take_spans;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Mark,
    /// Pushed and popped.
    Nested,
    /// Started and ended.
    Free,
    ThreadName,
    DomainName,
    CategoryName,
    Other,
}

impl Event {
    /// The second number of each is for ranges that were imported from NVTXT.
    pub fn of(event_type: Option<i64>, has_end: bool) -> Self {
        match event_type {
            Some(34 | 65) => Self::Mark,
            Some(59 | 70 | 35 | 66) => Self::Nested,
            Some(60 | 71 | 37 | 68) => Self::Free,
            Some(39 | 72) => Self::ThreadName,
            Some(33 | 64) => Self::CategoryName,
            Some(75) => Self::DomainName,
            Some(_) => Self::Other,
            None if has_end => Self::Nested,
            None => Self::Mark,
        }
    }
}

/// The name and the facts in `aten::mm, seq = 7, op_id = 90, sizes = [[8, 4], [4, 2]]`, as PyTorch's `emit_nvtx` writes.
pub fn split_torch(text: &str) -> Option<(&str, &str)> {
    let is_fact =
        |&comma: &usize| [", seq = ", ", op_id = ", ", sizes = "].iter().any(|it| text[comma..].starts_with(it));
    memchr::memchr_iter(b',', text.as_bytes()).find(is_fact).map(|comma| text.split_at(comma))
}

/// The value of one of the facts that [`split_torch`] gives.
pub fn torch_fact<'a>(facts: &'a str, name: &str) -> Option<&'a str> {
    let rest = facts.split_once(&format!(", {name} = "))?.1;
    Some(rest.split_once(" = ").and_then(|(value, _)| value.rsplit_once(", ")).map_or(rest, |(value, _)| value))
}

/// The name, the kind and the category of a range.
pub fn describe(text: &str) -> (&str, Kind, &'static str) {
    let Some((name, facts)) = split_torch(text) else { return (text, Kind::Annotation, NVTX) };
    // Ops and `record_function` look alike. Only ops have a namespace in lower case or take part in autograd.
    let has_namespace =
        name.split_once("::").is_some_and(|(space, _)| !space.contains(|c: char| c.is_uppercase() || c == ' '));
    if has_namespace || facts.starts_with(", seq = ") && !facts.starts_with(", seq = -") {
        (name, Kind::Op, "cpu_op")
    } else {
        (name, Kind::Annotation, "user_annotation")
    }
}

fn threads(lanes: &mut Lanes) -> impl Iterator<Item = (Place, &mut Spans)> {
    lanes.iter_mut().filter(|(key, _)| is_thread(key)).map(|(&(place, _), spans)| (place, spans))
}

/// The words of a name such as `step 12`, `train_iter_3` or `ProfilerStep#4`.
fn step_words(name: &str) -> Option<&str> {
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let words = Some(unnumbered.trim_end_matches([' ', '#', '_', '-', ':', '='])).filter(|_| unnumbered != name)?;
    let lower = words.to_ascii_lowercase();
    ["step", "iter", "iteration", "batch"].iter().any(|word| lower.ends_with(word)).then_some(words)
}

/// Makes markers of the numbered ranges that take most time. Others, such as a step's microbatches, stay ranges.
pub fn mark_steps(processes: &mut BTreeMap<u32, Lanes>, catalog: &mut Catalog) {
    let words_of =
        |label: &Label| step_words(&catalog[label.name]).filter(|_| label.kind == Kind::Annotation).map(str::to_owned);
    let words: Vec<Option<String>> = catalog.labels().iter().map(words_of).collect();
    let mut times: HashMap<&String, WidePs> = HashMap::default();
    for (_, spans) in processes.values_mut().flat_map(threads) {
        for (_, label, time) in spans.sound_where(|label| words[label as usize].is_some()) {
            words[label as usize].iter().for_each(|it| *times.entry(it).or_default() += WidePs::from(time.duration()));
        }
    }
    let Some((chosen, _)) = times.into_iter().max_by_key(|&(words, time)| (time, words)) else { return };
    let marker = |(id, words): (LabelId, &Option<String>)| match words.as_ref() == Some(chosen) {
        true => catalog.label(Label { kind: Kind::Step, ..catalog[id] }),
        false => id,
    };
    let markers: Vec<LabelId> = (0..).zip(&words).map(marker).collect();
    let labels = processes.values_mut().flat_map(threads).flat_map(|(_, spans)| &mut spans.label);
    labels.for_each(|label| *label = markers[*label as usize]);
}

/// Moves the ranges that overlap others of their thread to a track of their own. Each domain has its own stack, and a
/// range that is started need not nest at all.
pub fn set_overlaps_aside(lanes: &mut Lanes, catalog: &Catalog) {
    let mut moved = Vec::new();
    for (place, spans) in threads(lanes) {
        spans.sort();
        let (mut open, mut is_aside) = (Vec::<usize>::new(), vec![false; spans.len()]);
        for (index, label, time) in spans.sound() {
            while open.pop_if(|&mut top| spans.interval(top).end <= time.start).is_some() {}
            let crosses = |top: usize| spans.interval(top).end < time.end;
            let is_free = |span: usize| spans.source.get(span) & IS_FREE_RANGE != 0;
            while let Some(top) = open.pop_if(|&mut top| crosses(top) && is_free(top) && !is_free(index)) {
                is_aside[top] = true;
            }
            is_aside[index] = open.last().is_some_and(|&top| crosses(top)) && catalog[label].kind == Kind::Annotation;
            open.extend((!is_aside[index]).then_some(index));
        }
        if is_aside.contains(&true) {
            moved.push((place, take_spans(spans, |index, _| is_aside[index])));
        }
    }
    moved.into_iter().for_each(|(place, spans)| lanes.entry((place, Lane::Ranges)).or_default().append(spans));
}
