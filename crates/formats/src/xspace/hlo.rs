//! Finds the HLO modules that an XSpace embeds.

use prost::bytes::Bytes;
use rayon::iter::Either;
use rayon::prelude::*;
use steplens_model::Program;

use super::metadata::{StatValue, decode_stat};
use super::outline::Plane;

/// The programs of a file, in id order, and the names of those that could not be decoded. Their bytes are taken out
/// of `planes`, which spares a copy of what can be most of the file.
pub fn programs(planes: &mut [Plane]) -> (Vec<Program>, Vec<String>) {
    let mut embedded = Vec::new();
    for metadata in planes.iter_mut().filter(|plane| plane.lines.is_empty()).map(|plane| &mut plane.metadata) {
        let is_module = |id| metadata.stat_names.get(&id).is_some_and(|name| name.eq_ignore_ascii_case("Hlo Proto"));
        for (&key, event) in &mut metadata.events {
            let holds_module =
                |stat: &[u8]| matches!(decode_stat(stat), Ok((id, StatValue::Bytes(_))) if is_module(id));
            let Some(position) = event.stats.iter().position(|stat| holds_module(stat)) else { continue };
            let stat = Bytes::from(event.stats.remove(position));
            if let Ok((_, StatValue::Bytes(bytes))) = decode_stat(&stat) {
                embedded.push((id_in_name(&event.name).unwrap_or(key), event.name.clone(), stat.slice_ref(bytes)));
            }
        }
    }
    embedded.sort_unstable();
    let decode = |(id, name, bytes)| crate::hlo::program(id, bytes).map_or(Either::Right(name), Either::Left);
    embedded.into_par_iter().partition_map(decode)
}

/// `<module>(<program id>)`
fn id_in_name(name: &str) -> Option<u64> {
    name.strip_suffix(')')?.rsplit_once('(')?.1.parse::<i128>().ok().map(|id| id as u64)
}
