//! Writes small Perfetto traces and pprof profiles.

use crate::support::space::{Message, message};

pub fn packets(packets: impl IntoIterator<Item = Message>) -> Message {
    packets.into_iter().fold(message(), |all, packet| all.bytes(1, packet.number(10, 1)))
}

pub fn track(uuid: i64, parent: i64, name: &str) -> Message {
    message().bytes(60, message().number(1, uuid).bytes(2, name).number(5, parent))
}

/// A begin and an end, in nanoseconds.
pub fn slice(track: i64, name: &str, start: i64, end: i64) -> [Message; 2] {
    let argument = message().bytes(10, "start").always(4, start);
    let begin = message().number(9, 1).number(11, track).bytes(23, name).bytes(4, argument);
    [(start, begin), (end, message().number(9, 2).number(11, track))]
        .map(|(time, event)| message().always(8, time).bytes(11, event))
}

/// A profile whose measures are called `m0`, `m1` and so on. Its one location has `inlined` calls of distinct functions.
/// Text 1 is the unit, and text `n + 2` is `m<n>`.
pub fn pprof(measures: i64, inlined: i64, samples: impl IntoIterator<Item = Message>) -> Message {
    let mut profile = (0..measures).fold(message(), |it, n| it.bytes(1, message().number(1, n + 2).number(2, 1)));
    profile = samples.into_iter().fold(profile, |it, sample| it.bytes(2, sample.number(1, 1)));
    let location = (1..=inlined).fold(message().number(1, 1), |it, id| it.bytes(4, message().number(1, id)));
    profile =
        (1..=inlined).fold(profile.bytes(4, location), |it, id| it.bytes(5, message().number(1, id).number(2, id + 1)));
    (0..100).fold(profile.bytes(6, "").bytes(6, "nanoseconds"), |it, n| it.bytes(6, format!("m{n}")))
}
