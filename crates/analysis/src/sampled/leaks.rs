//! Finds the lines whose memory keeps growing and is never given back.
//!
//! A floor that climbs steadily is a leak, unless the samples show a cache that has filled up, or a phase whose job is
//! to build something. How large the process has been plays no part.

use foldhash::{HashMap, HashSet};
use steplens_model::profile::{Allocation, Code, FunctionId, Process, Purpose, Sample, StackId, State, Thread};
use steplens_model::{Interval, PS_PER_S, Ps};

use super::climb::{Climb, FEWEST_BYTES, climb};
use super::levels::{by_spot, levels};
use super::spots::{By, Spots};

/// Growth that lasts this long needs no share of the process's life to be believed.
const LONG: Ps = 60 * PS_PER_S;

/// Where there is no line, many causes add up to what looks like one.
const SHORTEST_WITHOUT_LINE: Ps = 10 * PS_PER_S;

/// What is done once keeps its memory by design.
const SET_UP: Purpose = Purpose::IMPORT.with(Purpose::COMPILE);

#[derive(Clone, Copy, Debug)]
pub struct Leak {
    /// One of the line's stacks.
    pub stack: Option<StackId>,
    /// From the first rise to the last.
    pub time: Interval,
    /// What it still holds at the end.
    pub bytes: i128,
    pub bytes_per_s: f64,
}

pub fn of_process(code: &Code, process: &Process) -> Vec<Leak> {
    let mut spots = Spots::new(code, By::Line);
    let is_set_up = |stack: Option<StackId>| stack.is_some_and(|stack| code[stack].purpose.has(SET_UP));
    let lines = by_spot(process.allocations.iter().filter(|record| !is_set_up(record.stack)), &mut spots);
    let climbs: Vec<Climb> = lines.values().filter_map(|records| climb(records)).collect();
    let Some(life) = process.extent().filter(|_| !climbs.is_empty()) else { return Vec::new() };
    // Shutting a framework down takes seconds, in which nothing is freed or leaked.
    let last_own = |thread: &Thread| {
        thread.samples.iter().rfind(|it| it.stack.is_some_and(|stack| code[stack].user.is_some())).map(|it| it.time.end)
    };
    let life = Interval { end: process.threads.iter().filter_map(last_own).max().unwrap_or(life.end), ..life };
    let samples = process.main_thread().into_iter().flat_map(|thread| thread.within(life));
    let setting_up: Ps = samples.filter(|it| is_set_up(it.stack)).map(|it| it.time.duration()).sum();
    let keepers = lines.iter().filter(|(_, records)| keeps_much(records)).map(|(&spot, _)| spot).collect();
    let mut scene = Surroundings { code, spots, keepers, end: life.end, working: life.duration() - setting_up };
    let threads = threads_by_function(code, process);
    let thread = |climb: &Climb| {
        let function = climb.leak.stack.and_then(|stack| code[stack].user).map(|statement| code[statement].function);
        function.and_then(|function| threads.get(&function).copied()).or_else(|| process.main_thread())
    };
    climbs.into_iter().filter(|climb| scene.is_leak(climb, thread(climb))).map(|climb| climb.leak).collect()
}

/// Whether a good part of what a line allocates stays.
fn keeps_much(records: &[&Allocation]) -> bool {
    let allocated: i128 = records.iter().map(|record| i128::from(record.allocated)).sum();
    levels(records).last().is_some_and(|level| level.live >= FEWEST_BYTES && level.live * 4 >= allocated)
}

/// Allocations do not tell their thread, but a function is mostly run by one.
fn threads_by_function<'a>(code: &Code, process: &'a Process) -> HashMap<FunctionId, &'a Thread> {
    let mut best = HashMap::default();
    for thread in &process.threads {
        let mut times: HashMap<_, Ps> = HashMap::default();
        for (statement, time) in thread.samples.iter().filter_map(|it| Some((code[it.stack?].user?, it.time))) {
            *times.entry(code[statement].function).or_default() += time.duration();
        }
        for (function, time) in times {
            let so_far = best.entry(function).or_insert((time, thread));
            *so_far = if time > so_far.0 { (time, thread) } else { *so_far };
        }
    }
    best.into_iter().map(|(function, (_, thread))| (function, thread)).collect()
}

/// What the process did while a floor climbed, and afterwards.
struct Surroundings<'a> {
    code: &'a Code,
    spots: Spots<'a>,
    keepers: HashSet<usize>,
    /// That of the user's code.
    end: Ps,
    /// Its life without importing and compiling.
    working: Ps,
}

impl Surroundings<'_> {
    fn is_leak(&mut self, Climb { leak, patience }: &Climb, thread: Option<&Thread>) -> bool {
        let (code, lasted) = (self.code, leak.time.duration());
        let statement = |look: &Option<Sample>| code[(*look)?.stack?].user;
        if leak.stack.is_none_or(|stack| code[stack].user.is_none()) && lasted < SHORTEST_WITHOUT_LINE {
            return false;
        }
        let after = Interval { start: leak.time.end, end: self.end.max(leak.time.end) };
        let (during, afterwards) = (looks(thread, leak.time), looks(thread, after));
        let time_after = |is_counted: &dyn Fn(&Option<Sample>) -> bool| {
            after.duration() / afterwards.len() as Ps * afterwards.iter().filter(|look| is_counted(look)).count() as Ps
        };
        // Page faults and the wait for a core stretch with the machine's load, which tells nothing of the program.
        let other_work = time_after(&|look| look.is_none_or(|it| !matches!(it.state, State::System | State::Runnable)));

        // A loop that trains builds no table for later, whatever follows it.
        let trains = during
            .iter()
            .any(|look| look.and_then(|it| it.stack).is_some_and(|it| code[it].purpose.has(Purpose::BACKWARD)));
        // If making what stays is most of what the thread does, that is its job, unless it never does another.
        let is_building = |&it: &StackId| self.keepers.contains(&self.spots.of(Some(it)));
        if !trains && during.iter().filter_map(statement).filter(is_building).count() * 2 > during.len() {
            return lasted >= self.working / 2 && other_work <= (*patience).max(lasted / 10);
        }
        // An allocation is dated at the end of its window, by when the next phase may have begun.
        let in_loop: HashSet<_> =
            during[during.len() * 4 / 10..during.len() * 9 / 10].iter().filter_map(statement).collect();
        let has_levelled_off = time_after(&|look| statement(look).is_some_and(|it| in_loop.contains(&it))) > *patience;
        let is_late_enough = trains || other_work <= (*patience).max(lasted / 4 * 3);
        lasted >= (self.working / 5).min(LONG) && is_late_enough && !has_levelled_off
    }
}

/// A thread's samples at moments spread over `time`.
fn looks(thread: Option<&Thread>, time: Interval) -> Vec<Option<Sample>> {
    const MOMENTS: i128 = 256;
    // Each is moved within its share by the golden ratio, so that no period of the job keeps step with them.
    let offset = |moment: i128| i128::from(time.duration()) * (moment * 1000 + moment * 618 % 1000) / (MOMENTS * 1000);
    (0..MOMENTS).map(|moment| thread?.at(time.start + offset(moment) as Ps).copied()).collect()
}
