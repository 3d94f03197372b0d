//! Finds a steady climb in a line's floor: the bytes under which its live allocations never fall again.
//!
//! What is freed before the end never raises the floor, however large it was.

use steplens_model::profile::Allocation;
use steplens_model::{Interval, PS_PER_S, Ps};

use super::leaks::Leak;
use super::levels::{Level, levels};

const FEWEST_RISES: usize = 6;
pub const FEWEST_BYTES: i128 = 1 << 20;
const SHORTEST: Ps = PS_PER_S / 2;

pub struct Climb {
    pub leak: Leak,
    /// A longer time without a rise is no chance.
    pub patience: Ps,
}

/// The steady climb of a line's floor, if there is one.
pub fn climb(records: &[&Allocation]) -> Option<Climb> {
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
    let bytes_per_s = steady_rate(&levels, time).filter(|_| !has_climbed_before(&levels, time))?;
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

/// A buffer that is emptied now and then ends in the middle of a climb, but has been as high before.
fn has_climbed_before(levels: &[Level], time: Interval) -> bool {
    const WINDOWS_BACK: usize = 512;
    let (earlier, width) = (&levels[..levels.partition_point(|level| level.time < time.start)], time.duration() / 8);
    let (base, top) = (earlier.last().map_or(0, |level| level.live), levels.last().map_or(0, |level| level.live));
    let age = |level: &Level| (time.start - level.time) / width;
    let windows = earlier.chunk_by(|a, b| age(a) == age(b)).rev().take(WINDOWS_BACK).filter(|window| window.len() > 1);
    let mut lows = windows.filter_map(|window| window.iter().map(|level| level.live).min());
    lows.any(|low| low > base + (top - base) / 4 && low <= top)
}
