//! Moves back on a thread: it runs on by itself unless it waited for a device or a thread, or was handed its work.

use steplens_model::{Interval, Kind, PS_PER_US, Ps, SpanRef};

use super::rank::{Piece, Rank};
use super::{Class, Move, Place};

/// A thread that is silent for less than this was not asleep.
const SLEEP: Ps = 100 * PS_PER_US;

/// Parts of the names of calls that wait for other threads, in lower case.
const WAITS: [&str; 6] = ["run_backward", "wait", "block_until_ready", "blockhost", "blockuntilready", "synchronize"];

pub fn back(rank: &Rank<'_>, track: u32, now: Ps) -> Move {
    let (span, time) = stretch(rank, track, now);
    let stay =
        |class| Move { since: time.start, track, span: span.map(|it| it.span), class, next: Place::Thread(track) };
    if rank.waits_for_input(track, now) {
        return stay(Class::Input);
    }
    let awaited = match span {
        Some(span) if rank.joined.contains_key(&span) => None,
        Some(span) if matches!(rank.trace.label(span).kind, Kind::Runtime) => awaited_device(rank, span, time, now),
        None if Some(track) != rank.main => return idle_worker(rank, track, time, now),
        _ => awaited_thread(rank, track, span, time, now),
    };
    match awaited {
        Some(work) => Move { since: work.time.end.min(now), next: rank.place_of(work.span), ..stay(Class::Sync) },
        None => stay(span.map_or(Class::Host, |span| rank.class_of(span))),
    }
}

/// The piece just before `now`, or the gap between two.
fn stretch(rank: &Rank<'_>, track: u32, now: Ps) -> (Option<SpanRef>, Interval) {
    let pieces = &rank.pieces(track).0;
    let (ended, rest) = pieces.split_at(pieces.partition_point(|piece| piece.time.end < now));
    match rest.first() {
        Some(piece) if piece.time.start < now => (Some(piece.span), piece.time),
        next => {
            let start = ended.last().map_or(rank.window.start, |piece| piece.time.end);
            (None, Interval { start, end: next.map_or(rank.window.end, |piece| piece.time.start) })
        }
    }
}

/// The device work whose end let a blocking call return.
fn awaited_device(rank: &Rank<'_>, call: SpanRef, time: Interval, now: Ps) -> Option<Piece> {
    let (trace, name) = (rank.trace, rank.trace.name(call));
    let id = trace.track_of(call).spans.launch_id(call.span as usize);
    let is_sync = name.contains("Synchronize") || matches!(name, "cudaFree" | "hipFree");
    let is_cause = |work: &Piece| match rank.calls.launch_of(work.span) {
        // A copy that ends within its own call has held that call up.
        Some(launch) if launch == call => name.contains("Memcpy"),
        Some(launch) if trace.interval(launch).start > time.start => false,
        _ => is_sync && rank.syncs.call_can_wait(id, work.span.track),
    };
    rank.device_work.ended(now).take_while(|work| work.time.end > time.start).find(is_cause)
}

/// The work of another thread, or of XLA, that a thread slept through. No link records this, so it takes a call
/// that is named as a wait, or else a silence that ends soon after all such work does.
fn awaited_thread(rank: &Rank<'_>, track: u32, span: Option<SpanRef>, time: Interval, now: Ps) -> Option<Piece> {
    let name = span.map(|span| rank.trace.name(span).to_ascii_lowercase());
    let is_wait = name.is_some_and(|name| WAITS.iter().any(|word| name.contains(word)));
    let is_work = span.is_some_and(|span| matches!(rank.trace.label(span).kind, Kind::Op | Kind::HloOp | Kind::Launch));
    if !is_wait && (is_work || time.duration() < SLEEP) {
        return None;
    }
    let is_foreign = |work: &Piece| work.span.track != track;
    // A worker can close a collective's span well after it has woken the thread that waits.
    let is_closing = |work: &Piece| {
        let is_complete =
            rank.joined.get(&work.span).is_some_and(|&joined| joined < now && time.start - joined < time.duration());
        is_complete && rank.trace.track_of(work.span).device.is_none() && work.time.end - now < time.duration()
    };
    let running = || rank.handed_over.running(now).filter(is_foreign).filter(|work| work.time.end > now);
    running().filter(is_closing).last().or_else(|| {
        let last = rank.handed_over.ended(now).take_while(|work| work.time.end > time.start).find(is_foreign)?;
        let is_over = running().all(|work| rank.trace.label(work.span).kind == Kind::Other);
        let is_prompt = is_over && time.end - last.time.end <= time.duration() / 2;
        (is_wait || is_prompt).then_some(last)
    })
}

/// A thread that works for the program had nothing to do until `now`.
fn idle_worker(rank: &Rank<'_>, track: u32, gap: Interval, now: Ps) -> Move {
    let from = |sender: SpanRef, by: Ps| {
        Move::between(track, Class::Queue, rank.trace.interval(sender).end.min(by), Place::Thread(sender.track))
    };
    let next = rank.pieces(track).running(now + 1).next().map(|piece| piece.span);
    let is_collective = next.is_some_and(|span| rank.joined.contains_key(&span));
    if let Some(dispatch) = rank.dispatches.before(now).filter(|_| is_collective) {
        let was_busy = gap.start > rank.trace.interval(dispatch).end.max(rank.window.start);
        return if was_busy {
            Move::between(track, Class::Queue, gap.start, Place::Thread(track))
        } else {
            from(dispatch, now)
        };
    }
    let awaited = rank.handed_over.ended(now).next().filter(|work| work.time.end > gap.start);
    let received = rank.received.get(&track).map_or(&[][..], Vec::as_slice);
    let sent = received[..received.partition_point(|&(began, _)| began <= now)].last();
    if let Some(&(began, sender)) = sent.filter(|&&(began, _)| began >= gap.start) {
        // TensorFlow links all work of a graph to the call that began it, not to the op that it follows.
        let is_latest = |since: Ps| since >= gap.start && awaited.is_none_or(|work| work.time.end <= since);
        let made = from(sender, began);
        if is_latest(made.since) {
            return made;
        }
    }
    let since = awaited.map_or(gap.start, |work| work.time.end);
    match (rank.main, awaited) {
        // The program did something since, so it is what started this work.
        (Some(main), _) if stretch(rank, main, now).1.start >= since => {
            Move::between(track, Class::Queue, now, Place::Thread(main))
        }
        (_, Some(work)) => Move::between(track, Class::Queue, since, rank.place_of(work.span)),
        (_, None) => Move::between(track, Class::Host, since, Place::Thread(track)),
    }
}
