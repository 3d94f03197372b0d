//! Finds the steps of a sampled PyTorch training loop, by its backward passes.
//!
//! Samples can miss what is short, and a missed pass would make one step of two. So there are steps only if nearly
//! every pass, and nearly every stretch between two, lasts several periods. Nothing in the samples of other loops tells
//! a step from an epoch of fast steps, so those have none.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use steplens_model::profile::{Code, Profile, Purpose, Sample, StackId};
use steplens_model::{Interval, Ps, Step};

const FEWEST_PASSES: usize = 5;

/// `pauses` are in order.
pub fn infer(profile: &Profile, pauses: &[Interval]) -> Vec<Step> {
    let of_threads = profile.main_processes().filter_map(|process| {
        let (code, samples) = (&*profile.code, &process.main_thread()?.samples[..]);
        let anchor = heaviest_backward(code, samples)?;
        let passes = passes(code, samples, anchor);
        are_resolved(samples, &passes, profile.recorder.period()?).then(|| windows(code, samples, anchor, &passes))
    });
    let is_whole = |window: &Interval| {
        pauses.get(pauses.partition_point(|pause| pause.end <= window.start)).is_none_or(|it| it.start >= window.end)
    };
    let step = |(position, window)| Step {
        name: format!("step {position}"),
        kind: None,
        window,
        host: Some(window),
        device_duration: None,
        is_whole: true,
        inferred: true,
    };
    of_threads.max_by_key(Vec::len).into_iter().flatten().filter(is_whole).enumerate().map(step).collect()
}

/// The statement that a sample's backward pass was called from.
fn backward_call(code: &Code, sample: &Sample, known: &mut HashMap<StackId, Option<StackId>>) -> Option<StackId> {
    let stack = sample.stack.filter(|&stack| code[stack].purpose.has(Purpose::BACKWARD))?;
    let mut path = Vec::new();
    let call = code.callers(stack).find_map(|stack| match known.get(&stack) {
        _ if !code[stack].purpose.has(Purpose::BACKWARD) => Some(Some(stack)),
        None => {
            path.push(stack);
            None
        }
        call => call.copied(),
    });
    known.extend(path.into_iter().map(|stack| (stack, call.flatten())));
    call.flatten()
}

fn heaviest_backward(code: &Code, samples: &[Sample]) -> Option<StackId> {
    let (mut known, mut times) = (HashMap::default(), HashMap::<StackId, Ps>::default());
    for sample in samples {
        if let Some(call) = backward_call(code, sample, &mut known) {
            *times.entry(call).or_default() += sample.time.duration();
        }
    }
    times.into_iter().max_by_key(|&(call, time)| (time, call)).map(|(call, _)| call)
}

/// The positions of the samples of each pass.
fn passes(code: &Code, samples: &[Sample], anchor: StackId) -> Vec<std::ops::Range<usize>> {
    let (mut known, mut passes) = (HashMap::default(), Vec::<std::ops::Range<usize>>::new());
    for (position, sample) in samples.iter().enumerate() {
        match passes.last_mut() {
            _ if backward_call(code, sample, &mut known) != Some(anchor) => {}
            Some(last) if last.end == position => last.end += 1,
            _ => passes.push(position..position + 1),
        }
    }
    passes
}

/// Looks that fall at random into a fast loop give many passes, or many stretches between them, of a single period.
fn are_resolved(samples: &[Sample], passes: &[std::ops::Range<usize>], period: Ps) -> bool {
    let is_long = |part: &[Sample]| part[part.len() - 1].time.end - part[0].time.start > period + period / 2;
    let long_passes = passes.iter().filter(|&pass| is_long(&samples[pass.clone()])).count();
    let long_rests = passes.windows(2).filter(|pair| is_long(&samples[pair[0].end..pair[1].start])).count();
    passes.len() >= FEWEST_PASSES && long_passes * 10 >= passes.len() * 9 && long_rests * 10 >= (passes.len() - 1) * 9
}

/// Tells where a stack is in the program's text, compared with the call of the backward pass.
struct Order<'a> {
    code: &'a Code,
    /// For the anchor's callers, and for none, the next frame on the way to it.
    towards: HashMap<Option<StackId>, StackId>,
    known: HashMap<StackId, Option<(StackId, Ordering)>>,
}

impl Order<'_> {
    /// The statement at which `stack` leaves the way to the anchor, and whether that is above or below the way.
    fn of(&mut self, stack: StackId) -> Option<(StackId, Ordering)> {
        let (code, mut path) = (self.code, Vec::new());
        let place = code.callers(stack).find_map(|stack| {
            path.push(stack);
            self.known.get(&stack).copied().or_else(|| {
                let (own, way) = (code[stack], code[*self.towards.get(&code[stack].parent)?]);
                Some((own.function == way.function).then(|| (stack, own.line.cmp(&way.line))))
            })
        });
        self.known.extend(path.into_iter().map(|stack| (stack, place.flatten())));
        place.flatten()
    }
}

/// A step begins where the loop jumps back: at the first statement above the call after the last one below it.
fn windows(code: &Code, samples: &[Sample], anchor: StackId, passes: &[std::ops::Range<usize>]) -> Vec<Interval> {
    let towards = code.callers(anchor).map(|stack| (code[stack].parent, stack)).collect();
    let mut order = Order { code, towards, known: HashMap::default() };
    let mut place = |sample: &Sample| order.of(sample.stack?);
    let (mut starts, mut in_loop) = (Vec::new(), HashSet::default());
    for pair in passes.windows(2) {
        let between = &samples[pair[0].end..=pair[1].start];
        in_loop.extend(between.iter().filter_map(|sample| Some(place(sample)?.0)));
        let below = between.iter().rposition(|sample| matches!(place(sample), Some((_, Ordering::Greater))));
        starts.push(between[below.map_or(0, |last| last + 1).min(between.len() - 1)].time.start);
    }
    // The set-up and the clearing-up are at statements that never come between two passes.
    let mut continues =
        |sample: &&Sample, side| place(sample).is_some_and(|it| it.1 == side && in_loop.contains(&it.0));
    let (first, last) = (passes[0].start, passes[passes.len() - 1].end - 1);
    let lead = samples[..first].iter().rev().take_while(|sample| continues(sample, Ordering::Less)).last();
    let trail = samples[last + 1..].iter().take_while(|sample| continues(sample, Ordering::Greater)).last();
    starts.insert(0, lead.unwrap_or(&samples[first]).time.start);
    starts.push(trail.unwrap_or(&samples[last]).time.end);
    starts.windows(2).map(|pair| Interval { start: pair[0], end: pair[1] }).collect()
}
