//! Finds the lines whose memory keeps growing and is never given back.
//!
//! The evidence is a line's floor: the bytes under which it never falls again. What is freed before the end never
//! raises that, however large it was, and nor does it matter how large the process has been. A floor that climbs
//! steadily is a leak unless the samples show a cache that has filled up, or a phase whose job is to build something.

use foldhash::{HashMap, HashSet};
use steplens_model::profile::{Allocation, Code, FunctionId, Process, Purpose, StackId, Thread};
use steplens_model::{Interval, PS_PER_S, Ps};

use super::levels::{Level, by_spot, levels};
use super::spots::{By, Spots};

const FEWEST_RISES: usize = 6;
const FEWEST_BYTES: i128 = 1 << 20;
const SHORTEST: Ps = PS_PER_S / 2;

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

struct Climb {
    leak: Leak,
    /// A longer time without a rise is no chance.
    patience: Ps,
}

pub fn of_process(code: &Code, process: &Process) -> Vec<Leak> {
    let mut spots = Spots::new(code, By::Line);
    let is_set_up = |stack: Option<StackId>| stack.is_some_and(|stack| code[stack].purpose.has(SET_UP));
    let lines = by_spot(process.allocations.iter().filter(|record| !is_set_up(record.stack)), &mut spots);
    let climbs: Vec<Climb> = lines.values().filter_map(|records| climb(records)).collect();
    let Some(life) = process.extent().filter(|_| !climbs.is_empty()) else { return Vec::new() };
    let samples = process.main_thread().into_iter().flat_map(|thread| &thread.samples);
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

/// The steady climb of a line's floor, if there is one.
fn climb(records: &[&Allocation]) -> Option<Climb> {
    let levels: Vec<Level> = levels(records).collect();
    let (mut rises, mut floor) = (Vec::new(), levels.last()?.live);
    for (position, level) in levels.iter().enumerate().rev() {
        let before = position.checked_sub(1).map_or(0, |before| levels[before].live);
        rises.extend((before < floor).then_some(level.time));
        floor = floor.min(before);
    }
    rises.reverse();
    // The same line may have allocated something for good long before it began to leak.
    let last = *rises.last()?;
    let early = rises.windows(2).take_while(|pair| pair[1] - pair[0] > (last - pair[0]) / 3).count();
    let rises = Some(&rises[early..]).filter(|rises| rises.len() >= FEWEST_RISES)?;
    let time = Some(Interval { start: rises[0], end: last }).filter(|time| time.duration() >= SHORTEST)?;
    let bytes_per_s = steady_rate(&levels, time)?;
    let longest = rises.windows(2).map(|pair| pair[1] - pair[0]).max()?;
    let patience = (time.duration() / rises.len() as Ps * 6).max(longest + longest / 2).max(time.duration() / 20);
    let leak = Leak { stack: records.last()?.stack, time, bytes: levels.last()?.live, bytes_per_s };
    Some(Climb { leak, patience })
}

/// Bytes a second, if the lows of the live bytes climb all through `time`, by more than they wander, without slowing.
fn steady_rate(levels: &[Level], time: Interval) -> Option<f64> {
    const PARTS: usize = 5;
    const WINDOWS: usize = 8 * PARTS;
    let edge = |window: usize| time.start + (i128::from(time.duration()) * window as i128 / WINDOWS as i128) as Ps;
    let until = |time: Ps| levels.partition_point(|level| level.time <= time);
    let window = |window: usize| &levels[until(edge(window)) - 1..until(edge(window + 1))];
    let mut lows: Vec<i128> = (0..WINDOWS).filter_map(|it| window(it).iter().map(|level| level.live).min()).collect();
    // A job may end in the middle of a step, with memory that it would have freed.
    let is_settled = !window(WINDOWS - 1).iter().any(|level| level.has_freed);
    lows.push(if is_settled { levels.last()?.live } else { lows[WINDOWS - 1].min(levels.last()?.live) });
    let mut floors = lows.clone();
    (0..WINDOWS).rev().for_each(|window| floors[window] = floors[window].min(floors[window + 1]));

    let wander = lows.iter().zip(&floors).map(|(low, floor)| low - floor).max()?;
    let gains: [i128; PARTS] = std::array::from_fn(|part| floors[(part + 1) * 8] - floors[part * 8]);
    let (grown, later) = (floors[WINDOWS] - floors[0], floors[WINDOWS - 1] - floors[8]);
    let is_spread = gains.iter().filter(|&&gain| gain > 0).count() >= PARTS - 1;
    let keeps_pace = (gains[3] + gains[4]) * 5 >= gains[0].min(gains[1]) * 4;
    let seconds = (edge(WINDOWS - 1) - edge(1)) as f64 / PS_PER_S as f64;
    (grown >= FEWEST_BYTES && later > 3 * wander && is_spread && keeps_pace)
        .then(|| (floors[WINDOWS - 1] - floors[1]) as f64 / seconds)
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
    end: Ps,
    /// Its life without importing and compiling.
    working: Ps,
}

impl Surroundings<'_> {
    fn is_leak(&mut self, Climb { leak, patience }: &Climb, thread: Option<&Thread>) -> bool {
        let (lasted, after) = (leak.time.duration(), Interval { start: leak.time.end, end: self.end });
        let (during, afterwards) = (self.statements(thread, leak.time), self.statements(thread, after));
        let building = during.iter().filter(|&&it| it.is_some() && self.keepers.contains(&self.spots.of(it))).count();
        let has_line = leak.stack.is_some_and(|stack| self.code[stack].user.is_some());
        if !has_line && lasted < SHORTEST_WITHOUT_LINE {
            return false;
        }
        // If making what stays is most of what the thread does, that is its job, unless it never does another.
        if building * 2 > during.len() {
            return lasted >= self.working / 2 && after.duration() <= (*patience).max(lasted / 10);
        }
        // An allocation is dated at the end of its window, by when the next phase may have begun.
        let in_loop: HashSet<_> = during[during.len() * 4 / 10..during.len() * 9 / 10].iter().flatten().collect();
        let looping = afterwards.iter().flatten().filter(|statement| in_loop.contains(statement)).count();
        let has_levelled_off = after.duration() / afterwards.len() as Ps * looping as Ps > *patience;
        let is_late_enough = after.duration() <= (*patience).max(lasted / 5 * 3);
        lasted >= (self.working / 5).min(LONG) && is_late_enough && !has_levelled_off
    }

    /// The user's statement at moments spread over `time`.
    fn statements(&self, thread: Option<&Thread>, time: Interval) -> Vec<Option<StackId>> {
        const MOMENTS: i128 = 256;
        // Each is moved within its share by the golden ratio, so that no period of the job keeps step with them.
        let offset =
            |moment: i128| i128::from(time.duration()) * (moment * 1000 + moment * 618 % 1000) / (MOMENTS * 1000);
        (0..MOMENTS).map(|moment| self.code[thread?.at(time.start + offset(moment) as Ps)?.stack?].user).collect()
    }
}
