//! Makes a trace of amounts by stack, which is all that pprof profiles and folded stacks hold.

use std::collections::BTreeMap;
use std::sync::Arc;

use steplens_model::code::is_library;
use steplens_model::profile::{
    Amount, Code, Function, FunctionId, LineTotal, Measures, Process, Profile, Recorder, Series, StackId, StackTotal,
    Totals,
};
use steplens_model::{Diagnostics, Interval, Trace, clamp_time};

use crate::Cause;
use crate::limits::MAX_STACKS;

/// What a series is to the columns of `lines`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    Cpu,
    Wall,
    Waiting,
    Device,
    Allocated,
    Live,
    Samples,
}

/// A function without a file is nobody's. `is_standard` tells that it is of its language's own library.
pub fn function(file: Arc<str>, name: Arc<str>, first_line: u32, is_standard: bool) -> Function {
    const INSTALLED: [&str; 6] = ["/pkg/mod/", "@v", "/usr/include/", "/rustc/", "/.cargo/registry/", "node_modules/"];
    let is_installed = INSTALLED.iter().any(|part| file.contains(part)) || is_standard;
    Function { is_user: !file.is_empty() && !is_installed && !is_library(&file), file, name, first_line }
}

/// The stack of a line that is called from `parent`.
#[inline]
pub fn call(code: &mut Code, parent: Option<StackId>, line: (FunctionId, u32)) -> Result<Option<StackId>, Cause> {
    call_within(MAX_STACKS, code, parent, line).map(Some)
}

#[inline]
fn call_within(
    most: usize,
    code: &mut Code,
    parent: Option<StackId>,
    (function, line): (FunctionId, u32),
) -> Result<StackId, Cause> {
    let stack = code.stack(parent, function, line);
    if code.stacks().len() > most {
        return Err(Cause::Unusable(format!("it has more than {most} distinct stacks")));
    }
    Ok(stack)
}

/// Sums what `values` has of each stack. Differences of profiles have negative sums, which no share can be made of.
pub fn series(
    name: String,
    amount: Amount,
    mut values: Vec<(Option<StackId>, i128)>,
    diagnostics: &mut Diagnostics,
) -> Series {
    values.sort_unstable_by_key(|&(stack, _)| stack);
    let sums = values.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|it| it.1).sum::<i128>()));
    let mut values: Vec<_> = sums.collect();
    diagnostics.dropped += values.iter().filter(|&&(_, value)| value < 0).count() as u64;
    values.retain(|&(_, value)| value > 0);
    Series { name, amount, values }
}

/// The first of `all` is the one to show, and the first with each meaning fills that column.
pub fn trace(code: Code, all: Vec<(Series, Option<Meaning>)>, recorder: Recorder) -> Trace {
    let mut meant: BTreeMap<Meaning, &Series> = BTreeMap::new();
    all.iter().rev().for_each(|(series, meaning)| meant.extend(meaning.map(|meaning| (meaning, series))));
    let mut by_stack: BTreeMap<Option<StackId>, [i128; 7]> = BTreeMap::new();
    for (&meaning, series) in &meant {
        series.values.iter().for_each(|&(stack, value)| by_stack.entry(stack).or_default()[meaning as usize] = value);
    }
    let (mut totals, mut lines) = (Totals::default(), BTreeMap::<_, Measures>::new());
    for (stack, values) in by_stack {
        let value = |meaning: Meaning| meant.contains_key(&meaning).then_some(values[meaning as usize]);
        let (cpu, wall) = (value(Meaning::Cpu), value(Meaning::Wall));
        let measures = Measures {
            undivided: cpu.or(wall),
            wait: wall.zip(cpu).map(|(wall, cpu)| (wall - cpu).max(0)).or(value(Meaning::Waiting)),
            device: value(Meaning::Device),
            alloc_bytes: value(Meaning::Allocated),
            live_bytes: value(Meaning::Live),
            samples: value(Meaning::Samples),
            ..Measures::default()
        };
        match stack.and_then(|stack| code[stack].user) {
            Some(statement) => {
                lines.entry((code[statement].function, code[statement].line)).or_default().add(&measures)
            }
            None => totals.unplaced.add(&measures),
        }
        totals.stacks.extend(stack.map(|stack| StackTotal {
            stack,
            wall: measures.wall().map(clamp_time),
            cpu: cpu.map(clamp_time),
            alloc_bytes: measures.alloc_bytes.or(measures.live_bytes).map(|it| it.try_into().unwrap_or(u64::MAX)),
        }));
    }
    let line = |((function, line), measures)| LineTotal { function, line, measures, memory: Vec::new() };
    totals.lines = lines.into_iter().map(line).collect();
    totals.series = all.into_iter().map(|(series, _)| series).collect();

    let extent = Some(Interval { start: 0, end: recorder.duration.unwrap_or(0) });
    let processes = vec![Process::default()];
    let profile = Profile { code: Arc::new(code), recorder: Arc::new(recorder), processes, totals: Some(totals) };
    Trace { extent, profile: Some(Arc::new(profile)), ..Trace::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_stack_is_past_the_limit() {
        let mut code = Code::default();
        let main = code.function(function("a.py".into(), "main".into(), 1, false));
        let fit = [1, 2, 1, 3].map(|line| call_within(2, &mut code, None, (main, line)).is_ok());
        assert_eq!(fit, [true, true, true, false]);
    }
}
