//! The programs of a run, the one that a table is about, and the times measured in it.

use std::cmp::Reverse;

use foldhash::HashMap;
use steplens_model::hlo::{Module, NodeId};
use steplens_model::{KindSet, Layout, Program, Track, WidePs};

use crate::query::View;
use crate::totals::{Merge, by_label, merge_by_key};
use crate::{Error, Options, Query, Setting, Takes};

pub const PROGRAM: Setting = Setting::new(
    "program",
    Takes::Text,
    "The program: its id, `name(id)`, or a name that only it has. By default the one with the most measured time, \
     else the largest",
);

/// What the trace tells of an instruction.
#[derive(Clone, Copy, Default)]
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
    pub measured: HashMap<NodeId, Measured>,
}

/// Each program of the selected ranks once, by id.
pub fn programs(query: &Query<'_>) -> Result<Vec<Program>, Error> {
    let mut programs = query.summarize(|view| view.trace.programs.clone())?.concat();
    programs.sort_by(|a, b| (a.id, &a.name).cmp(&(b.id, &b.name)));
    programs.dedup_by(|a, b| (a.id, &a.name) == (b.id, &b.name));
    Ok(programs)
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
    let mut programs = programs(query)?;
    if let Some(wanted) = options.text(PROGRAM) {
        programs = vec![named(programs, wanted)?];
    } else if programs.is_empty() {
        return Ok(());
    }
    let measured = query.summarize(|view| measure(view, &programs))?.into_iter().flatten();
    let mut by_program = vec![Vec::new(); programs.len()];
    measured.for_each(|(program, name, measured)| by_program[program].push((name, measured)));

    let mut candidates: Vec<_> = programs.iter().zip(by_program).collect();
    candidates.sort_by_cached_key(|(program, measured)| {
        Reverse((measured.iter().map(|(_, measured)| measured.own).sum::<WidePs>(), program.instructions.len()))
    });
    let chosen = candidates.into_iter().find_map(|(program, measured)| {
        let module = module_of(program, query)?;
        let measured = measured.into_iter().filter_map(|(name, measured)| Some((module.find(&name)?, measured)));
        Some(Chosen { program, module, measured: merge_by_key(measured) })
    });
    chosen.as_ref().map_or(Ok(()), rows)
}

fn named(mut programs: Vec<Program>, wanted: &str) -> Result<Program, Error> {
    programs.retain(|program| program.name == wanted || program.title() == wanted || wanted.parse() == Ok(program.id));
    match &programs[..] {
        [program] => Ok(program.clone()),
        [] => Err(Error::Request(format!("there is no program `{wanted}`; table `programs` lists them"))),
        several => {
            let titles: Vec<_> = several.iter().map(Program::title).collect();
            Err(Error::Request(format!("`{wanted}` is several programs; choose one of {}", titles.join(", "))))
        }
    }
}

/// For each instruction of `programs` that ran: the position of its program, its name and its times.
fn measure(view: &View<'_>, programs: &[Program]) -> Vec<(usize, String, Measured)> {
    let catalog = &*view.trace.catalog;
    // Two hosts can give one id to different programs.
    let position = |own: &Program| programs.binary_search_by_key(&(own.id, &own.name), |it| (it.id, &it.name)).ok();
    let positions: HashMap<u64, usize> =
        view.trace.programs.iter().filter_map(|own| Some((own.id, position(own)?))).collect();
    let has_work = |track: &Track| track.layout != Layout::Async && track.kinds.intersects(KindSet::DEVICE_WORK);

    let mut instructions: HashMap<_, Measured> = HashMap::default();
    for (label, totals) in by_label(view, has_work, |label| label.hlo.is_some()) {
        let Some(hlo) = catalog[label].hlo.map(|hlo| catalog[hlo]) else { continue };
        let Some(&program) = hlo.program_id.and_then(|id| positions.get(&id)) else { continue };
        let measured = instructions.entry((program, hlo.name)).or_default();
        // An instruction that launches several kernels has a label for each, and runs as often as the commonest.
        let count = totals.count.saturating_sub(measured.count);
        measured.merge(Measured { count, own: totals.own().unwrap_or(0), flops: hlo.flops, bytes: hlo.bytes });
    }
    instructions.into_iter().map(|((program, name), measured)| (program, catalog[name].to_owned(), measured)).collect()
}
