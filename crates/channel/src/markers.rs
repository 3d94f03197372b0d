//! Turns NVTX's entries into a stream's records.

use steplens_activity::{FrameEncoder, Marker, MarkerData, MarkerFlags, Name, NameKind, ObjectId, PayloadKind};

use crate::{Attributes, Entry};

/// Adds an entry of the given process and thread to the open frame. Tells whether it was one of NVTX's.
#[inline]
pub fn transcribe(entry: &Entry<'_>, pid: u32, tid: u32, encoder: &mut FrameEncoder) -> bool {
    let object_id = Some(ObjectId::thread(pid, tid));
    let unless_default = |domain| Some(domain).filter(|domain: &&[u8]| !domain.is_empty());
    match *entry {
        Entry::Begin { id, time, is_mark, attributes, domain } => {
            let Attributes { name, category, color, payload_kind, payload } = attributes;
            let (id, flags) = (id as i32, if is_mark { MarkerFlags::INSTANTANEOUS } else { MarkerFlags::START });
            let domain = unless_default(domain);
            encoder.push(&Marker { flags, timestamp: time, id, object_id, name: Some(name), domain });
            if category != 0 || color.is_some() || payload_kind != 0 {
                let flags = if color.is_some() { MarkerFlags::COLOR } else { MarkerFlags::NO_COLOR };
                let (color, payload_kind) = (color.unwrap_or(0), PayloadKind(payload_kind));
                encoder.push(&MarkerData { flags, id, color, category, payload_kind, payload });
            }
        }
        Entry::End { id, time } => {
            let (flags, id) = (MarkerFlags::END, id as i32);
            encoder.push(&Marker { flags, timestamp: time, id, object_id, name: None, domain: None });
        }
        Entry::CategoryName { category, name, domain } => {
            let domain = unless_default(domain);
            encoder.push(&Name { kind: NameKind::CATEGORY, id: category, name: Some(name), domain });
        }
        Entry::ThreadName { tid, name } => {
            encoder.push(&Name { kind: NameKind::THREAD, id: tid, name: Some(name), domain: None });
        }
        _ => return false,
    }
    true
}
