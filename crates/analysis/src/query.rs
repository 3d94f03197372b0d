//! A run as one question sees it, rank by rank.

use std::io;
use std::sync::Arc;

use steplens_model::words::readable_time;
use steplens_model::{Run, RunFile, Trace, WidePs};
use thiserror::Error;

use crate::messages::Remarks;
use crate::view::View;
use crate::{Cancel, NumberSet, Relay, Rules, Selection};

/// Why a question has no answer.
#[derive(Debug, Error)]
pub enum Error {
    /// It asks for something that is not there.
    #[error("{0}")]
    Request(String),
    /// An input could not be read again.
    #[error("{0}")]
    Input(io::Error),
    /// The rows could not be taken.
    #[error("{0}")]
    Output(io::Error),
    /// Nobody waits for it any more.
    #[error("the request was cancelled")]
    Cancelled,
    /// A [`Relay`] has done its task, and made this part if that was to make one.
    #[error("the question waits for other machines")]
    Handover(Option<Vec<u8>>),
}

/// A run, the part of it that is asked about, and the rules to judge it by.
#[derive(Debug)]
pub struct Query<'a> {
    /// The whole run.
    pub run: &'a Run,
    /// The part that is asked about.
    pub selection: &'a Selection,
    pub(crate) rules: &'a Rules,
    pub(crate) remarks: Remarks,
    pub(crate) relay: Option<&'a Relay<'a>>,
    pub(crate) cancel: Option<&'a Cancel>,
    start: WidePs,
}

impl<'a> Query<'a> {
    /// Fails if `selection` names only ranks, steps or times that the run does not have.
    pub fn new(run: &'a Run, selection: &'a Selection, rules: &'a Rules) -> Result<Self, Error> {
        let start = run.start().unwrap_or(0);
        let query = Self { run, selection, rules, remarks: Remarks::default(), relay: None, cancel: None, start };
        let refuse = |message: String| Err(Error::Request(format!("{}: {message}", run.name)));
        if let Some(ranks) = selection.ranks.as_ref().filter(|_| !run.ranks().iter().any(|&it| query.has_rank(it))) {
            return refuse(format!("no rank {ranks}; there are {}", NumberSet::of(&run.ranks())));
        }
        let most_steps =
            query.files().flat_map(|file| &file.info.ranks).map(|rank| rank.steps as u32).max().unwrap_or(0);
        if let Some(steps) = selection.steps.as_ref().filter(|steps| !(0..most_steps).any(|step| steps.contains(step)))
        {
            return refuse(match most_steps {
                0 => {
                    "no steps to choose from, since the trace has no step markers and nothing in it repeats".to_owned()
                }
                _ => format!("no step {steps}; they go by position, from 0 to {}", most_steps - 1),
            });
        }
        match (selection.from, selection.to) {
            (Some(from), Some(to)) if from >= to => refuse("the time range ends before it begins".to_owned()),
            (Some(from), _) if from > query.duration() => {
                refuse(format!("the run lasts only {}", readable_time(query.duration())))
            }
            _ => Ok(query),
        }
    }

    /// The same question, which is given up at the next file or row once `cancel` is set.
    pub fn until(self, cancel: &'a Cancel) -> Self {
        Self { cancel: Some(cancel), ..self }
    }

    /// The same question, with none of what analyses have had to say of it so far.
    pub fn afresh(&self) -> Self {
        Self { remarks: Remarks::default(), ..*self }
    }

    /// The same question, as one of several machines answers it.
    pub fn through(self, relay: &'a Relay<'a>) -> Self {
        Self { relay: Some(relay), ..self }
    }

    /// First start to last end over all ranks.
    pub fn duration(&self) -> WidePs {
        self.run.files.iter().filter_map(|file| file.info.time()).map(|time| time.end - self.start).max().unwrap_or(0)
    }

    /// A time on the files' clock as tables give it.
    pub(crate) fn since_start(&self, time: WidePs) -> WidePs {
        time - self.start
    }

    pub(crate) fn has_rank(&self, rank: u32) -> bool {
        self.selection.ranks.as_ref().is_none_or(|ranks| ranks.contains(rank))
    }

    /// The files with a selected rank, and the recordings whose ranks have moved into those.
    pub(crate) fn files(&self) -> impl Iterator<Item = &'a RunFile> {
        self.run.files.iter().filter(|file| self.has_file(file))
    }

    pub(crate) fn has_file(&self, file: &RunFile) -> bool {
        file.ranks.len() < file.info.ranks.len() || file.ranks.iter().any(|&rank| self.has_rank(rank))
    }

    /// A file's traces, unless the question was cancelled.
    pub(crate) fn traces(&self, file: &RunFile) -> Result<Arc<Vec<Trace>>, Error> {
        self.cancel.map_or(Ok(()), Cancel::check)?;
        file.contents.traces().map_err(Error::Input)
    }

    pub(crate) fn views<'t>(&'t self, file: &'t RunFile, traces: &'t [Trace]) -> impl Iterator<Item = View<'t>> {
        let selected = traces.iter().zip(&file.ranks).filter(|&(_, &rank)| self.has_rank(rank));
        selected.map(|(trace, &rank)| View::new(self, &file.info, trace, rank))
    }
}
