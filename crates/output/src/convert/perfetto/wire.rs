//! Spells out the packets that there are millions of. The numbers of the fields are those of [`proto`].

use prost::Message;
use steplens_formats::perfetto::{own, proto};

const FIXED: u32 = 1;
const DELIMITED: u32 = 2;

/// No branch could predict how many bytes a value takes, so up to eight are spelled without one.
#[inline(always)]
fn push_varint(out: &mut Vec<u8>, value: u64) {
    match value {
        ..0x80 => out.push(value as u8),
        0x80..0x0100_0000_0000_0000 => {
            let fours = value & 0x0fff_ffff | (value >> 28) << 32;
            let pairs = fours & 0x0000_3fff_0000_3fff | (fours & 0x0fff_c000_0fff_c000) << 2;
            let sevens = pairs & 0x007f_007f_007f_007f | (pairs & 0x3f80_3f80_3f80_3f80) << 1;
            let unused = sevens.leading_zeros() / 8;
            out.extend_from_slice(&(sevens | 0x0080_8080_8080_8080 >> (8 * unused)).to_le_bytes());
            out.truncate(out.len() - unused as usize);
        }
        _ => prost::encoding::encode_varint(value, out),
    }
}

#[inline(always)]
pub fn push_number(out: &mut Vec<u8>, field: u32, value: u64) {
    push_varint(out, (field << 3).into());
    push_varint(out, value);
}

#[inline(always)]
pub fn push_fixed(out: &mut Vec<u8>, field: u32, bits: u64) {
    push_varint(out, (field << 3 | FIXED).into());
    out.extend_from_slice(&bits.to_le_bytes());
}

#[inline(always)]
fn push_header(out: &mut Vec<u8>, field: u32, len: usize) {
    push_varint(out, (field << 3 | DELIMITED).into());
    push_varint(out, len as u64);
}

#[inline(always)]
pub fn push_bytes(out: &mut Vec<u8>, field: u32, bytes: &[u8]) {
    push_header(out, field, bytes.len());
    out.extend_from_slice(bytes);
}

/// Adds what `fill` appends as a message. One of 128 bytes or more has to be moved, to make room for its length.
#[inline(always)]
pub fn push_message(out: &mut Vec<u8>, field: u32, fill: impl FnOnce(&mut Vec<u8>)) {
    push_header(out, field, 0);
    let start = out.len();
    fill(out);
    match out.len() - start {
        len @ ..0x80 => out[start - 1] = len as u8,
        len => widen(out, start, len),
    }
}

fn widen(out: &mut Vec<u8>, start: usize, len: usize) {
    push_varint(out, len as u64);
    let (mut header, width) = ([0; 10], out.len() - start - len);
    header[..width].copy_from_slice(&out[start + len..]);
    out.copy_within(start..start + len, start - 1 + width);
    out[start - 1..][..width].copy_from_slice(&header[..width]);
    out.pop();
}

pub fn push_packet(out: &mut Vec<u8>, packet: &proto::TracePacket) {
    push_bytes(out, proto::PACKET, &packet.encode_to_vec());
}

/// Adds a packet with the fields of an [`proto::InternedData`], if there are any.
pub fn push_interned(out: &mut Vec<u8>, sequence: u32, interned: &[u8]) {
    if !interned.is_empty() {
        push_message(out, proto::PACKET, |out| {
            push_number(out, 10, sequence.into());
            push_number(out, 13, proto::NEEDS_STATE.into());
            push_bytes(out, 12, interned);
        });
    }
}

/// What every event has.
pub struct Event {
    pub sequence: u32,
    pub time_ns: u64,
    pub phase: i32,
    pub track: u64,
    pub own: own::Span,
}

impl Event {
    /// `more` appends further fields of the [`proto::TrackEvent`].
    #[inline(always)]
    pub fn push(&self, out: &mut Vec<u8>, more: impl FnOnce(&mut Vec<u8>)) {
        push_message(out, proto::PACKET, |out| {
            push_number(out, 8, self.time_ns);
            push_number(out, 10, self.sequence.into());
            if matches!(self.phase, proto::BEGIN | proto::INSTANT) {
                push_number(out, 13, proto::NEEDS_STATE.into());
            }
            push_message(out, 11, |out| {
                push_number(out, 9, self.phase as u64);
                push_number(out, 11, self.track);
                more(out);
                if self.own != own::Span::default() {
                    push_message(out, 9900, |out| push_own(out, &self.own));
                }
            });
        });
    }
}

#[inline(always)]
fn push_own(out: &mut Vec<u8>, &own::Span { extra_ps, mark, step, launch, launch_flows }: &own::Span) {
    let push_unless_0 = |out: &mut Vec<u8>, field, value: u32| {
        if value != 0 {
            push_number(out, field, value.into());
        }
    };
    push_unless_0(out, 1, extra_ps);
    push_unless_0(out, 2, mark);
    push_unless_0(out, 3, step);
    launch.into_iter().for_each(|launch| push_number(out, 4, launch));
    push_unless_0(out, 5, launch_flows);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_varint_agrees_with_the_plain_one() {
        let (mut fast, mut plain) = (Vec::new(), Vec::new());
        for value in (0..64).flat_map(|bits| [1 << bits, (1 << bits) - 1, 0x9e37_79b9_7f4a_7c15 >> bits]) {
            push_varint(&mut fast, value);
            prost::encoding::encode_varint(value, &mut plain);
        }
        assert_eq!(fast, plain);
    }

    #[test]
    fn an_event_of_any_length_decodes_as_the_message_that_it_stands_for() {
        for len in (90..140).chain(16_340..16_400) {
            let (name, mut bytes) = ("x".repeat(len), Vec::new());
            let own = own::Span { extra_ps: 999, mark: 1, step: 2, launch: Some(0), launch_flows: 3 };
            let event = Event { sequence: 2, time_ns: u64::MAX, phase: proto::BEGIN, track: 300, own };
            event.push(&mut bytes, |out| push_bytes(out, 23, name.as_bytes()));
            let packet = proto::TracePacket::decode_length_delimited(&bytes[1..]).ok();
            let (phase, track_uuid) = (Some(proto::BEGIN), Some(300));
            let want = proto::TrackEvent { phase, track_uuid, name: Some(name), span: Some(own), ..Default::default() };
            assert_eq!(packet.map(|it| (it.timestamp, it.track_event)), Some((Some(u64::MAX), Some(want))));
        }
    }
}
