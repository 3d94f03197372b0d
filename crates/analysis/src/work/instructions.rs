//! XLA's instructions as items, on a TPU, a GPU or a CPU.

use std::io;

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::{Attribute, DataPath, Datum, HloOp, Kind, LabelId, Layout, SpanRef, Track, WidePs};

use super::load::Each;
use super::{Item, Key, Work, is_remat, repeats_cost};
use crate::cost::peaks::Peaks;
use crate::cost::{self, Cost};
use crate::merge::{Heaviest, Merge, merge_by_key};
use crate::totals::{Totals, by_label};
use crate::view::View;

/// What the spans of one label add up to.
struct Timed {
    label: LabelId,
    hlo: HloOp,
    totals: Totals,
    executions: u64,
    whole: WidePs,
}

/// What tells a label's executions from its selected spans.
#[derive(Clone, Copy, Default)]
struct Correction {
    /// The spans that only carry an execution on.
    carried: u64,
    /// The time that a range cuts off.
    cut_off: WidePs,
}

impl Merge for Correction {
    fn merge(&mut self, other: Self) {
        (self.carried, self.cut_off) = (self.carried + other.carried, self.cut_off + other.cut_off);
    }
}

/// A track's selected spans of instructions, each with whether it begins an execution. On a stream, one ends when
/// another instruction runs or its first kernel comes again.
fn executions<'a>(view: &'a View<'_>, track: &'a Track) -> impl Iterator<Item = (usize, LabelId, bool)> {
    let (catalog, mut first) = (&*view.trace.catalog, None::<LabelId>);
    view.spans(track).filter_map(move |(index, label, _)| {
        let goes_on = track.layout == Layout::Stream
            && first.is_some_and(|first| first != label && catalog[first].hlo == catalog[label].hlo);
        first = if goes_on { first } else { Some(label) };
        catalog[label].hlo.map(|_| (index, label, !goes_on))
    })
}

fn time(view: &View<'_>) -> Vec<Timed> {
    let catalog = &*view.trace.catalog;
    if catalog.labels().iter().all(|label| label.hlo.is_none()) {
        return Vec::new();
    }
    let corrections = |track: &Track| {
        let mut found: HashMap<LabelId, Correction> = HashMap::default();
        for (index, label, begins) in executions(view, track) {
            let cut = track.spans.duration[index] - view.clipped(track.spans.interval(index)).duration();
            if !begins || cut > 0 {
                found.entry(label).or_default().merge(Correction { carried: u64::from(!begins), cut_off: cut.into() });
            }
        }
        found
    };
    let tracks = view.trace.tracks.par_iter().filter(|track| track.has_work());
    let tracks = tracks.filter(|track| track.layout == Layout::Stream || view.has_range());
    let corrections = merge_by_key(tracks.flat_map_iter(corrections).collect::<Vec<_>>());
    let timed = |(label, totals): (LabelId, Totals)| {
        let Correction { carried, cut_off } = corrections.get(&label).copied().unwrap_or_default();
        let (executions, whole) = (totals.count - carried, totals.total().unwrap_or(0) + cut_off);
        Some(Timed { label, hlo: catalog[catalog[label].hlo?], totals, executions, whole })
    };
    by_label(view, Track::has_work, |label| label.hlo.is_some()).into_iter().filter_map(timed).collect()
}

fn recorded(hlo: &HloOp) -> Each {
    Each { cost: Cost { flops: hlo.flops, bytes: hlo.bytes, ..Cost::default() }, ..Each::default() }
}

fn item(view: &View<'_>, timed: &Timed, each: &Each, peaks: &Peaks) -> (Key, Item) {
    let (catalog, Timed { hlo, totals, .. }) = (&*view.trace.catalog, timed);
    let (label, text) = (catalog[timed.label], |text| catalog.optional(text).map(str::to_owned));
    let module = text(hlo.module.filter(|_| hlo.program_id.is_none()));
    let item = Item {
        count: timed.executions,
        kernels: (label.kind != Kind::HloOp).then_some(totals.count),
        total: totals.total(),
        own: totals.own(),
        load: each.load(timed.executions, timed.whole, peaks),
        precision: each.cost.precision,
        module: text(hlo.module),
        category: text(hlo.category),
        op: text(label.op),
        source: Heaviest::new(text(hlo.source), totals.own()),
        ..Item::default()
    };
    (Key { name: catalog[hlo.name].to_owned(), program_id: hlo.program_id, module, ..Key::default() }, item)
}

pub fn as_recorded(view: &View<'_>) -> Vec<(Key, Item)> {
    time(view).iter().map(|timed| item(view, timed, &recorded(&timed.hlo), &Peaks::default())).collect()
}

pub fn add(view: &View<'_>, work: &mut Work) -> io::Result<()> {
    let (trace, mut all) = (view.trace, time(view));
    let catalog = &*trace.catalog;
    all.sort_unstable_by_key(|timed| timed.hlo.program_id);
    let programs = trace.programs_by_id();
    let program = |timed: &Timed| programs.get(&timed.hlo.program_id?).copied();
    let estimate = |of_program: &[Timed]| {
        let names: Vec<&str> = of_program.iter().map(|timed| &catalog[timed.hlo.name]).collect();
        let Some(program) = program(&of_program[0]) else { return vec![(Cost::default(), None); names.len()] };
        program.module().err().into_iter().for_each(|warning| view.remarks.warn(warning));
        cost::hlo::costs(program, &names).into_iter().map(|cost| (cost, Some(program))).collect()
    };
    let estimates: Vec<_> =
        all.par_chunk_by(|a, b| a.hlo.program_id == b.hlo.program_id).flat_map_iter(estimate).collect();

    let mut by_label: HashMap<LabelId, Each> = HashMap::default();
    for ((timed, (estimate, program)), shared) in all.iter().zip(estimates).zip(shared_facts(view, &all)?) {
        let (name, category) = (&catalog[timed.hlo.name], catalog.optional(timed.hlo.category));
        let is_estimate = timed.hlo.flops.is_none() && timed.hlo.bytes.is_none();
        let is_matrix = estimate.is_matrix || category.is_some_and(|category| category.contains("convolution"));
        let each = Each {
            cost: if is_estimate {
                estimate
            } else {
                Cost { is_matrix, precision: estimate.precision, ..recorded(&timed.hlo).cost }
            },
            traffic: shared.traffic,
            is_estimate,
            in_background: category.is_some_and(|category| category.ends_with("-done")),
            is_remat: is_remat(name, catalog.optional(catalog[timed.label].op)),
        };
        let (key, item) = item(view, timed, &each, &work.peaks);
        let group = shared.group.or_else(|| program?.instructions.get(name)?.deduplicated_name.clone());
        work.items.push((key, Item { group, program_holder: program.map(|_| view.rank), ..item }));
        by_label.extend((!repeats_cost(category, is_estimate)).then_some((timed.label, each)));
    }
    for track in trace.tracks.iter().filter(|track| track.has_work() && !work.steps.is_empty()).collect::<Vec<_>>() {
        let mut found: HashMap<_, (u64, WidePs)> = HashMap::default();
        for (index, label, begins) in executions(view, track) {
            let (count, time) = found.entry((view.step_index.step_of(track, index), label)).or_default();
            (*count, *time) = (*count + u64::from(begins), *time + WidePs::from(track.spans.duration[index]));
        }
        for ((step, label), (count, time)) in found {
            if let Some((step, each)) = step.zip(by_label.get(&label)) {
                work.steps[step.position()].merge(each.load(count, time, &work.peaks));
            }
        }
    }
    Ok(())
}

#[derive(Clone, Default)]
struct Shared {
    traffic: super::load::Traffic,
    group: Option<String>,
}

/// What a TPU records alike on every event of an op, read from one of them.
fn shared_facts(view: &View<'_>, all: &[Timed]) -> io::Result<Vec<Shared>> {
    let mut wanted = vec![None; view.trace.catalog.labels().len()];
    let recorded = all.iter().enumerate().filter(|(_, timed)| timed.hlo.bytes.is_some());
    let mut missing = recorded.map(|(position, timed)| wanted[timed.label as usize] = Some(position)).count();
    let (mut positions, mut spans) = (Vec::new(), Vec::new());
    for (line, track) in view.trace.tracks.iter().zip(0..).filter(|(line, _)| line.has_work()) {
        for (&label, span) in line.spans.label.iter().zip(0..) {
            if missing == 0 {
                break;
            } else if let Some(position) = wanted[label as usize].take() {
                positions.push(position);
                spans.push(SpanRef { track, span });
                missing -= 1;
            }
        }
    }
    let attributes = [&DataPath::ALL.map(Attribute::Traffic)[..], &[Attribute::DeduplicatedName]].concat();
    let read = view.trace.map_attributes(&spans, &attributes, |_, values| Shared {
        traffic: std::array::from_fn(|path| values[path].unsigned()),
        group: values.last().and_then(Datum::text).map(Into::into),
    })?;
    let mut facts = vec![Shared::default(); all.len()];
    positions.into_iter().zip(read).for_each(|(position, shared)| facts[position] = shared);
    Ok(facts)
}
