//! Places a TPU's own clock on the host's.
//!
//! A TPU's events carry two sets of times. Those on the host's clock are a piecewise fit that can stretch one op by
//! 100 ms and squeeze another, so the device's own are used, moved as a whole to where its first op began.

use steplens_model::Ps;

use super::metadata::decode_stat;
use super::outline::{Line, Plane};
use crate::Cause;
use crate::input::Seekable;
use crate::wire::{Value, Walker, fields};
use crate::xla::{PlaneKind, Role, Stat};

/// The host's time at which the plane's device clock read 0, given when each line's offsets begin.
pub fn device_zero(file: &Seekable, plane: &Plane, base: impl Fn(&Line) -> Ps) -> Result<Option<Ps>, Cause> {
    let mut ops =
        plane.lines.iter().filter(|line| Role::of(PlaneKind::of(&plane.name), line.id, &line.name) == Role::TpuOps);
    let Some((line, block)) = ops.find_map(|line| Some((line, line.blocks.first()?))) else { return Ok(None) };
    let mut walker = Walker::new(file, block.bytes.clone(), 512);
    let Some((_, Value::Payload(event))) = walker.next()? else { return Ok(None) };

    let is_device_offset = |id| {
        plane
            .metadata
            .stat_names
            .get(&id)
            .is_some_and(|name| Stat::from_name(name.as_bytes()) == Some(Stat::DeviceOffset))
    };
    let (mut on_host, mut on_device) = (0, None);
    for field in fields(walker.bytes(event)?) {
        match field {
            (2, Value::Number(offset)) => on_host = offset as i64,
            (4, Value::Payload(stat)) => {
                if let Some((_, value)) = decode_stat(stat).ok().filter(|&(id, _)| is_device_offset(id)) {
                    on_device = plane.metadata.integer(value);
                }
            }
            _ => {}
        }
    }
    Ok(Some(base(line).saturating_add(on_device.map_or(0, |on_device| on_host.saturating_sub(on_device as i64)))))
}
