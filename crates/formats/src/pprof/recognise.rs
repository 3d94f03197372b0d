//! Tells a pprof profile from other protobuf, by the shapes of its first fields. Writers differ in their order.

use crate::wire::{self, Value};

pub fn recognises(mut head: &[u8]) -> bool {
    let (mut types, mut parts, mut texts) = (0, 0, 0);
    while !head.is_empty() {
        let mut rest = head;
        let field = match (wire::field(&mut head), wire::header(&mut rest)) {
            (Ok(field), _) => field,
            // The head ends within this one.
            (Err(_), Ok((1..=6 | 11 | 13, Value::Payload(_)))) => break,
            (Err(_), _) if rest.is_empty() => break,
            (Err(_), _) => return false,
        };
        let is_sound = match field {
            (1 | 11, Value::Payload(it)) => has_shape(it, &[1, 2], &[]),
            (2, Value::Payload(it)) => has_shape(it, &[1, 2], &[1, 2, 3]),
            (3, Value::Payload(it)) => has_shape(it, &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10], &[]),
            (4, Value::Payload(it)) => has_shape(it, &[1, 2, 3, 5], &[4]),
            (5, Value::Payload(it)) => has_shape(it, &[1, 2, 3, 4, 5], &[]),
            (6, Value::Payload(text)) => texts > 0 || text.is_empty(),
            (7..=10 | 12..=15, Value::Number(_)) | (13, Value::Payload(_)) => true,
            _ => false,
        };
        if !is_sound {
            // A later fault is damage.
            return types > 0 && parts >= 8;
        }
        types += u32::from(matches!(field, (1 | 11, Value::Payload([_, ..]))));
        parts += u32::from(matches!(field, (2..=5, Value::Payload([_, ..]))));
        texts += u32::from(field.0 == 6);
    }
    types > 0 && parts + texts > 0 || parts >= 8 || texts >= 8
}

/// Whether a message has only fields of these numbers and those payloads.
fn has_shape(mut message: &[u8], numbers: &[u64], payloads: &[u64]) -> bool {
    while !message.is_empty() {
        match wire::field(&mut message) {
            Ok((field, Value::Number(_))) if numbers.contains(&field) => {}
            Ok((field, Value::Payload(_))) if payloads.contains(&field) => {}
            _ => return false,
        }
    }
    true
}
