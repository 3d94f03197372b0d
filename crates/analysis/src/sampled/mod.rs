//! A rank's profile under a selection, and the sums that tables, findings and the report make of it.

mod climb;
mod gpus;
pub mod leaks;
pub mod levels;
pub mod series;
pub mod spots;
pub mod summary;
pub mod tally;

use foldhash::HashMap;
use steplens_model::code::Frame;
use steplens_model::profile::{Code, LineTotal, Process, Profile, Sample, StackId, Thread, Totals};
use steplens_model::{Format, Interval, Kind, Ps, ThreadId};

use crate::Line;
use crate::intervals::IntervalSet;
use crate::view::View;

pub struct Sampled<'a> {
    pub view: &'a View<'a>,
    pub profile: &'a Profile,
    pub code: &'a Code,
    /// What is selected.
    pub time: IntervalSet,
}

impl<'a> Sampled<'a> {
    pub fn of(view: &'a View<'a>) -> Option<Self> {
        let profile = view.trace.profile.as_deref()?;
        Some(Self { view, profile, code: &profile.code, time: view.selected(Interval::ALWAYS) })
    }

    /// Whether the samples are all that there is of the rank, but for NVTX's ranges.
    pub fn is_alone(&self) -> bool {
        let trace = self.view.trace;
        trace.tracks.iter().all(|track| track.kinds.contains(Kind::Sample))
            || self.is_of_one_file() && !trace.has_device_work()
    }

    /// Whether the rank's spans come from the recording too, so that no framework tells what the host does between them.
    pub fn is_of_one_file(&self) -> bool {
        self.view.file.format == Format::Recording
    }

    /// A process of no rank is only kept with one, so it is not what was asked for by that rank's number.
    pub fn processes(&self) -> impl Iterator<Item = &'a Process> + use<'a> {
        let only_ranked = self.view.is_chosen_by_rank && self.has_rank();
        self.profile.processes.iter().filter(move |process| process.rank.is_some() || !only_ranked)
    }

    fn has_rank(&self) -> bool {
        self.profile.processes.iter().any(|process| process.rank.is_some())
    }

    /// Tells the rank that tables give a process.
    pub fn ranks(&self) -> impl Fn(&Process) -> Option<u32> + use<> {
        let (rank, has_rank) = (self.view.rank, self.has_rank());
        move |process| (process.rank.is_some() || !has_rank).then_some(rank)
    }

    pub fn totals(&self) -> Option<&'a Totals> {
        let totals = self.profile.totals.as_ref()?;
        if self.time.intervals() != [Interval::ALWAYS] {
            self.view.remarks.note("the profile holds only sums, so its lines and stacks are of the whole run");
        }
        Some(totals)
    }

    /// The threads whose time is the rank's wall time. There are several if its programs ran one after the other.
    pub fn main_threads(&self) -> Vec<&'a Thread> {
        self.profile.main_processes().filter_map(Process::main_thread).collect()
    }

    /// Tells whether a thread is one of [`Self::main_threads`].
    pub fn is_main(&self) -> impl Fn(&Thread) -> bool + use<> {
        let mains: foldhash::HashSet<usize> =
            self.main_threads().into_iter().map(|thread| std::ptr::from_ref(thread).addr()).collect();
        move |thread| mains.contains(&std::ptr::from_ref(thread).addr())
    }

    /// The thread that a framework traced under `id`; the main one if it records no id that the system knows.
    pub fn twin(&self, id: Option<ThreadId>) -> Option<&'a Thread> {
        let threads = self.profile.processes.iter().flat_map(|process| &process.threads);
        let same = threads.rev().find(|thread| thread.runs_python && id.is_some_and(|id| thread.tid == Some(id.tid)));
        let traced = |thread: &&Thread| self.view.trace.extent.map(|extent| thread.within(extent).len());
        same.or_else(|| self.main_threads().into_iter().max_by_key(traced))
    }

    /// The selected samples of a thread, clipped.
    pub fn samples<'t>(&'t self, thread: &'t Thread) -> impl Iterator<Item = Sample> {
        during(thread, &self.time)
    }

    pub fn has_time(&self, time: Ps) -> bool {
        self.time.contains(time)
    }

    /// The statement of the user's that a sample is charged to.
    #[inline]
    pub fn statement(&self, stack: Option<StackId>) -> Option<StackId> {
        self.code[stack?].user
    }

    pub fn line(&self, statement: StackId) -> Line {
        let frame = self.code.frame(spots::written_in(self.code, statement));
        Line::from(Frame { line: self.code[statement].line, ..frame })
    }

    pub fn summed_line(&self, total: &LineTotal) -> Line {
        let function = &self.code[total.function];
        Line::from(Frame { file: &function.file, line: total.line, function: &function.name })
    }

    /// A framework's path of a file as the samples have it, if only one of the user's files ends so.
    pub fn whole_path<'p>(&'p self, path: &'p str) -> &'p str {
        let ends_so = |whole: &&str| whole.strip_suffix(path).is_some_and(|folder| folder.ends_with('/'));
        let mut fitting = self.code.sources().map(|(whole, _)| whole).filter(ends_so);
        fitting.next().filter(|_| fitting.next().is_none()).unwrap_or(path)
    }

    /// The time of `samples` by line, the most first.
    pub fn by_line(&self, samples: impl Iterator<Item = Sample>) -> Vec<(Line, i128)> {
        let mut statements: HashMap<StackId, i128> = HashMap::default();
        for (statement, time) in samples.filter_map(|it| Some((self.statement(it.stack)?, it.time.duration()))) {
            *statements.entry(statement).or_default() += i128::from(time);
        }
        let mut lines: HashMap<Line, i128> = HashMap::default();
        statements.into_iter().for_each(|(statement, time)| *lines.entry(self.line(statement)).or_default() += time);
        let mut lines = Vec::from_iter(lines);
        lines.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        lines
    }

    pub fn text(&self, line: &Line) -> Option<String> {
        self.text_at(&line.file, line.line)
    }

    pub fn text_at(&self, file: &str, line: u32) -> Option<String> {
        const LONGEST: usize = 400;
        self.code.line_text(file, line).map(|text| text[..text.floor_char_boundary(LONGEST)].to_owned())
    }
}

/// The parts of a thread's samples that lie in `time`, in order.
pub fn during<'t>(thread: &'t Thread, time: &'t IntervalSet) -> impl Iterator<Item = Sample> {
    let life = thread.samples.first().zip(thread.samples.last()).map(|(first, last)| first.time.hull(last.time));
    let windows = life.into_iter().flat_map(|life| time.within(life)).filter(|window| window.duration() > 0);
    windows.flat_map(|window| {
        thread
            .within(window)
            .iter()
            .filter_map(move |sample| Some(Sample { time: sample.time.clip(window)?, ..*sample }))
    })
}
