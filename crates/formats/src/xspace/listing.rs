//! Lists all stats of events, with no tree and no copy.

use foldhash::HashMap;
use steplens_model::{Argument, ArgumentSink};

use super::metadata::{EventMetadata, Metadata, StatValue, decode_stat};
use crate::wire::{self, Value, field};

/// With more own or shared stats than this, looking for one that comes twice would be slow.
const MOST_STATS: usize = 32;

const LONG_NAME: &str = "long_name";

/// For the events of one plane.
pub struct Lister<'a> {
    metadata: &'a Metadata,
    /// The ids of the stats that each kind of event shares; none if one comes twice.
    shared_ids: HashMap<u64, Option<Vec<u64>>>,
}

impl<'a> Lister<'a> {
    pub fn new(metadata: &'a Metadata) -> Self {
        Self { metadata, shared_ids: HashMap::default() }
    }

    /// Adds the arguments of an encoded event. It adds none and gives false for a rare one, such as a sum of events or
    /// one whose own stat overrides a shared one.
    pub fn list(&mut self, mut event: &[u8], sink: &mut dyn ArgumentSink) -> bool {
        let (metadata, mut id) = (self.metadata, 0);
        let (mut own, mut count) = ([None; MOST_STATS], 0);
        // A bit for each id modulo 64 that has been seen, which spares most searches.
        let mut seen = 0_u64;
        while let Ok(field) = field(&mut event) {
            match field {
                (1, Value::Number(number)) => id = number,
                (4, Value::Payload(stat)) if let Ok(stat) = decode_stat(stat) => {
                    let bit = 1 << (stat.0 % 64);
                    let candidates = if seen & bit == 0 { &[] } else { &own[..count] };
                    let earlier = candidates.iter().flatten().position(|&(other, _)| other == stat.0);
                    seen |= bit;
                    let Some(slot) = own.get_mut(earlier.unwrap_or(count)) else { return false };
                    *slot = Some(stat);
                    count += usize::from(earlier.is_none());
                }
                (5, Value::Number(_)) => return false,
                _ => {}
            }
        }
        let own = own[..count].iter().flatten();
        if let Some(shared) = metadata.events.get(&id) {
            if !shared.stats.is_empty() {
                let Some(ids) = self.shared_ids.entry(id).or_insert_with(|| distinct_ids(shared)) else { return false };
                if own.clone().any(|(id, _)| ids.contains(id)) {
                    return false;
                }
            }
            list_shared(metadata, shared, sink);
        }
        for (name, value) in own.filter_map(|&(id, value)| Some((metadata.stat_names.get(&id)?, value))) {
            add(metadata, name, value, sink);
        }
        true
    }
}

fn distinct_ids(shared: &EventMetadata) -> Option<Vec<u64>> {
    let ids: Vec<u64> = shared.stats.iter().filter_map(|stat| Some(decode_stat(stat).ok()?.0)).collect();
    (ids.len() <= MOST_STATS && (1..ids.len()).all(|at| !ids[..at].contains(&ids[at]))).then_some(ids)
}

fn list_shared(metadata: &Metadata, shared: &EventMetadata, sink: &mut dyn ArgumentSink) {
    // Ids are local to a plane, but an address tells it from all others.
    let key = std::ptr::from_ref(shared).addr() as u64;
    if (shared.stats.is_empty() && shared.display_name.is_empty()) || sink.recall(key) {
        return;
    }
    if !shared.display_name.is_empty() && metadata.named(&shared.stats).all(|(name, _)| name != LONG_NAME) {
        sink.add(LONG_NAME, Argument::Text(&shared.name));
    }
    metadata.named(&shared.stats).for_each(|(name, value)| add(metadata, name, value, sink));
    sink.remember(key);
}

#[inline(always)]
fn add(metadata: &Metadata, name: &str, value: StatValue<'_>, sink: &mut dyn ArgumentSink) {
    match value {
        StatValue::Missing => sink.add(name, Argument::Null),
        StatValue::Double(number) => sink.add(name, Argument::Real(number)),
        StatValue::Unsigned(number) => sink.add(name, Argument::Integer(number.into())),
        StatValue::Signed(number) => sink.add(name, Argument::Integer(number.into())),
        StatValue::Text(text) => match str::from_utf8(text) {
            Ok(text) => sink.add(name, Argument::Text(text)),
            Err(_) => sink.add(name, Argument::Text(&wire::text(text))),
        },
        StatValue::Bytes(bytes) => sink.add(name, Argument::Text(&format!("({} bytes)", bytes.len()))),
        StatValue::Reference(id) => {
            sink.add(name, metadata.stat_names.get(&id).map_or(Argument::Null, |text| Argument::Text(text)));
        }
    }
}
