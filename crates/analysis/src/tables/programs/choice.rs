//! The programs of a run, the one that a table is about, and the times measured in it.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::hlo::{Module, NodeId};
use steplens_model::{Program, Track, WidePs};

use crate::held::Held;
use crate::merge::{ByKey, Merge, merge_by_key};
use crate::totals::by_label;
use crate::view::View;
use crate::{Error, Options, Query, Setting, Takes};

pub const PROGRAM: Setting = Setting::new(
    "program",
    Takes::Text,
    "The program: its id, `name(id)`, or a name that only it has. By default the one with the most measured time, \
     else the largest",
);

/// What the trace tells of an instruction.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Measured {
    pub count: u64,
    pub own: WidePs,
    /// Of one execution, where recorded.
    pub flops: Option<u64>,
    pub bytes: Option<u64>,
}

impl Merge for Measured {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.own += other.own;
        (self.flops, self.bytes) = (self.flops.max(other.flops), self.bytes.max(other.bytes));
    }
}

/// A sound program, and those of its instructions that ran.
pub struct Chosen<'a> {
    pub program: &'a Program,
    pub module: &'a Module,
    pub measured: ByKey<NodeId, Measured>,
}

/// A program without its instructions, and the first rank that holds it.
#[derive(Serialize, Deserialize)]
struct Listed {
    holder: u32,
    instructions: usize,
    /// By the name of the instruction.
    measured: ByKey<String, Measured>,
}

impl Merge for Listed {
    fn merge(&mut self, other: Self) {
        (self.holder, self.instructions) = (self.holder, self.instructions).min((other.holder, other.instructions));
        self.measured.merge(other.measured);
    }
}

/// A program's id and name. Two hosts can give one id to different programs.
type Identity = (u64, String);

/// Each program of the selected ranks once, by id.
fn list(query: &Query<'_>, with_times: bool) -> Result<Vec<(Identity, Listed)>, Error> {
    let listed = query.sum(|view| {
        let mut times = if with_times { measure(view) } else { HashMap::default() };
        let listed = |program: &Program| {
            let (instructions, measured) = (program.instructions.len(), times.remove(&program.id).unwrap_or_default());
            ((program.id, program.name.clone()), Listed { holder: view.rank, instructions, measured })
        };
        Ok(view.trace.programs.iter().map(listed).collect::<Vec<_>>())
    })?;
    let mut listed = Vec::from_iter(listed);
    listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(listed)
}

fn read(query: &Query<'_>, listed: &[(Identity, Listed)]) -> Result<Vec<Program>, Error> {
    let held = Held::read(query, listed.iter().map(|((id, _), it)| (it.holder, *id)))?;
    let program =
        |((id, name), listed): &(Identity, Listed)| held.get((listed.holder, *id)).iter().find(|it| it.name == *name);
    Ok(listed.iter().filter_map(program).cloned().collect())
}

/// The same, whole.
pub fn programs(query: &Query<'_>) -> Result<Vec<Program>, Error> {
    read(query, &list(query, false)?)
}

/// Warns of a module that is malformed.
pub fn module_of<'a>(program: &'a Program, query: &Query<'_>) -> Option<&'a Module> {
    program.module().map_err(|warning| query.remarks.warn(warning)).ok()
}

/// Runs `rows` on the program that `options` ask for, unless there is none or it is malformed.
pub fn with_chosen(
    query: &Query<'_>,
    options: &Options,
    rows: impl FnOnce(&Chosen<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut candidates = list(query, true)?;
    if let Some(wanted) = options.text(PROGRAM) {
        keep_named(&mut candidates, wanted)?;
    }
    candidates.sort_by_cached_key(|(_, listed)| {
        Reverse((listed.measured.values().map(|measured| measured.own).sum::<WidePs>(), listed.instructions))
    });
    for candidate @ (_, listed) in &candidates {
        let Some(program) = &read(query, std::slice::from_ref(candidate))?.pop() else { continue };
        let Some(module) = module_of(program, query) else { continue };
        let measured = listed.measured.iter().filter_map(|(name, &measured)| Some((module.find(name)?, measured)));
        return rows(&Chosen { program, module, measured: merge_by_key(measured) });
    }
    Ok(())
}

fn keep_named(programs: &mut Vec<(Identity, Listed)>, wanted: &str) -> Result<(), Error> {
    let title = |(id, name): &Identity| format!("{name}({id})");
    programs.retain(|(it @ (id, name), _)| name == wanted || title(it) == wanted || wanted.parse() == Ok(*id));
    match &programs[..] {
        [_] => Ok(()),
        [] => Err(Error::Request(format!("there is no program `{wanted}`; table `programs` lists them"))),
        several => {
            let titles: Vec<_> = several.iter().map(|(it, _)| title(it)).collect();
            Err(Error::Request(format!("`{wanted}` is several programs; choose one of {}", titles.join(", "))))
        }
    }
}

/// The times of the instructions that ran, by the id of their program and their name.
fn measure(view: &View<'_>) -> HashMap<u64, ByKey<String, Measured>> {
    let (catalog, mut programs) = (&*view.trace.catalog, HashMap::<_, ByKey<_, Measured>>::default());
    if view.trace.programs.is_empty() {
        return programs;
    }
    for (label, totals) in by_label(view, Track::has_work, |label| label.hlo.is_some()) {
        let Some(hlo) = catalog[label].hlo.map(|hlo| catalog[hlo]) else { continue };
        let Some(id) = hlo.program_id else { continue };
        let measured = programs.entry(id).or_default().entry(catalog[hlo.name].to_owned()).or_default();
        // An instruction that launches several kernels has a label for each, and runs as often as the commonest.
        let count = totals.count.saturating_sub(measured.count);
        measured.merge(Measured { count, own: totals.own().unwrap_or(0), flops: hlo.flops, bytes: hlo.bytes });
    }
    programs
}
