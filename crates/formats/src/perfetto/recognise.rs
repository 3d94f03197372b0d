//! Tells a Perfetto trace from other protobuf. It has no signature, and many messages begin with a repeated field 1.

use crate::wire::{self, Value};

/// Whether `head` is a series of packets, one of them with a field that only a packet has.
pub fn recognises(mut head: &[u8]) -> bool {
    let mut has_sign = false;
    // A later fault is damage.
    for _ in 0..8 {
        match wire::header(&mut head) {
            Ok((1, Value::Payload(len))) => {
                let is_whole = len <= head.len() as u64;
                let packet;
                (packet, head) = head.split_at(if is_whole { len as usize } else { head.len() });
                let Some(is_sign) = judge(packet, is_whole) else { return false };
                has_sign |= is_sign;
            }
            _ => return has_sign && head.len() < wire::MAX_HEADER,
        }
        if has_sign && head.first().is_none_or(|&next| next == 0x0a) {
            return true;
        }
    }
    false
}

/// None if it cannot be a packet, else whether it can be nothing else.
pub fn judge(mut packet: &[u8], is_whole: bool) -> Option<bool> {
    let mut has_sign = false;
    while !packet.is_empty() {
        let Ok((number, value)) = wire::header(&mut packet) else {
            return (!is_whole && packet.len() < wire::MAX_HEADER).then_some(has_sign);
        };
        let Value::Payload(len) = value else {
            has_sign |= matches!(number, 8 | 10);
            if matches!(number, 1 | 2 | 4..=7 | 9 | 11 | 12 | 50 | 59 | 60) {
                return None;
            }
            continue;
        };
        let payload;
        (payload, packet) = match packet.split_at_checked(usize::try_from(len).ok()?) {
            None if !is_whole => (packet, &[][..]),
            parts => parts?,
        };
        match number {
            3 | 8 | 10 | 13 | 41 | 42 | 58 => return None,
            6 => has_sign |= is_snapshot(payload),
            11 | 12 | 33 | 36 | 43 | 44 | 50 | 60 | 133 | 9900 => has_sign = true,
            _ => {}
        }
    }
    Some(has_sign)
}

fn is_snapshot(bytes: &[u8]) -> bool {
    let is_clock = |clock| wire::fields(clock).filter(|field| matches!(field, (1 | 2, Value::Number(_)))).count() == 2;
    wire::fields(bytes).any(|field| matches!(field, (1, Value::Payload(clock)) if is_clock(clock)))
}
