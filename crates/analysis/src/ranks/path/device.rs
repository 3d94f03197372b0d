//! Moves back on a device: work starts once it is launched, its stream is free, and the streams it awaits are done.

use steplens_model::{Kind, PS_PER_US, Ps, SpanRef};

use super::rank::{Piece, Rank};
use super::{Class, Move, Place};

/// Work that starts this long after it could have was held back by something.
const HELD_BACK: Ps = 10 * PS_PER_US;

pub fn within(rank: &Rank<'_>, work: SpanRef, now: Ps) -> Move {
    let piece = rank.pieces(work.track).running(now).find(|piece| piece.span == work);
    match piece {
        Some(piece) => Move::within(work, rank.class_of(work), piece.time.start, Place::Before(work)),
        None if rank.trace.interval(work).end < now => {
            Move::between(work.track, Class::Idle, rank.trace.interval(work).end, Place::Work(work))
        }
        None => Move::within(work, rank.class_of(work), rank.trace.interval(work).start, Place::Before(work)),
    }
}

pub fn before(rank: &Rank<'_>, work: SpanRef, now: Ps) -> Move {
    let (trace, own) = (rank.trace, rank.pieces(work.track));
    // Neighbours on a stream can overlap a little.
    let ahead = own.running(now).find(|piece| piece.span != work).or_else(|| own.ended(now).next());
    let launch = launch_of(rank, work);
    // A graph's first kernels run while its launch is still under way.
    let launched = launch.map(|launch| trace.interval(launch)).map(|it| if it.end <= now { it.end } else { it.start });
    let ready = ahead.map(|piece| piece.time.end).max(launched).unwrap_or(rank.window.start);

    let is_awaited = |other: &Piece| {
        let is_older = || {
            launch_of(rank, other.span)
                .zip(launch)
                .is_none_or(|(a, b)| trace.interval(a).start <= trace.interval(b).start)
        };
        let is_related = match rank.syncs.stream_waits(work.track, other.span.track) {
            Some(waits) => waits,
            None => trace.track_of(other.span).device == trace.track_of(work).device && now - ready > HELD_BACK,
        };
        is_related && is_older()
    };
    let awaited = rank.device_work.ended(now).take_while(|other| other.time.end > ready).find(is_awaited);
    let earlier = awaited.or(ahead.filter(|piece| Some(piece.time.end) >= launched));
    match (earlier, launch) {
        (Some(piece), _) => {
            let class = if launch.is_some() || now - piece.time.end <= HELD_BACK { Class::Queue } else { Class::Idle };
            Move::between(work.track, class, piece.time.end.min(now), Place::Work(piece.span))
        }
        (None, Some(launch)) => {
            let end = trace.interval(launch).end.min(now);
            let class = if end < rank.window.start { Class::Queue } else { Class::Launch };
            Move::between(work.track, class, end, Place::Thread(launch.track))
        }
        (None, None) => match rank.main {
            Some(main) => Move::between(work.track, Class::Idle, now, Place::Thread(main)),
            None => Move::between(work.track, Class::Idle, rank.window.start, Place::Before(work)),
        },
    }
}

/// On a TPU it is the program that is launched, not its ops.
fn launch_of(rank: &Rank<'_>, work: SpanRef) -> Option<SpanRef> {
    rank.calls.launch_of(work).or_else(|| {
        let (trace, start) = (rank.trace, rank.trace.interval(work).start);
        let &position = rank.programs.get(&trace.track_of(work).device?)?;
        let span = trace.tracks[position as usize].spans.start.partition_point(|&it| it <= start).checked_sub(1)?;
        let program = SpanRef { track: position, span: span as u32 };
        let holds = trace.label(program).kind == Kind::Module && trace.interval(program).contains(start);
        rank.calls.launch_of(program).filter(|_| holds)
    })
}
