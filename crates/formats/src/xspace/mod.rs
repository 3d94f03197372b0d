//! Reads XSpace, the protobuf that the profiler of JAX, TensorFlow and PyTorch/XLA writes.
//!
//! Events are decoded by hand, since a tree of messages would take several times the file's size and most of the
//! time. Nothing is held whole, so there is no limit on a file's size.

mod arguments;
mod dictionary;
mod events;
mod hlo;
mod listing;
mod metadata;
mod outline;
mod tpu_clock;
mod tracks;

use std::ops::Range;
use std::sync::Arc;

use steplens_model::words::counted;
use steplens_model::{Diagnostics, Framework, Need, Process, Run, Trace, WidePs, clamp_time};

use self::outline::{Plane, Space};
use crate::input::Seekable;
use crate::read::Decoded;
use crate::wire::{self, Value};
use crate::xla::{self, Labeller, PlaneKind};
use crate::{Cause, ReadOptions, finish};

/// The format has no magic number, so this asks for a first plane with a name. A profiler that failed may write
/// errors and no plane.
pub fn recognises(mut head: &[u8]) -> bool {
    let is_text = |bytes: &[u8]| !bytes.is_empty() && str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0'));
    let mut errors = 0;
    loop {
        let mut rest = head;
        match (wire::header(&mut rest), wire::field(&mut head)) {
            (Ok((1, Value::Payload(_))), _) => {
                let mut fields = wire::fields(rest).skip_while(|field| matches!(field, (1, Value::Number(_))));
                return matches!(fields.next(), Some((2, Value::Payload(name))) if is_text(name) && !name.contains(&b'\n'));
            }
            (_, Ok((number @ 2..=4, Value::Payload(text)))) if is_text(text) => errors += u32::from(number == 2),
            _ => return false,
        }
        if head.is_empty() {
            return errors > 0;
        }
    }
}

pub fn read(file: Seekable, options: &ReadOptions) -> Result<Decoded, Cause> {
    let mut space = outline::outline(&file, options.block_bytes, u64::MAX)?;
    let (programs, malformed) = hlo::programs(&mut space.planes);
    let lines = || space.planes.iter().flat_map(|plane| &plane.lines);
    let records = lines().map(|line| line.events() as u64).sum();
    let is_known = |plane: &Plane| PlaneKind::of(&plane.name) != PlaneKind::Other || plane.name == ENVIRONMENT;
    if records == 0 && space.is_cut {
        return Err(Cause::Unusable("the XSpace is cut short or damaged before its first event".to_owned()));
    } else if records == 0 && space.errors.is_empty() && !space.planes.iter().any(is_known) {
        return Err(Cause::NotATrace("it is a protobuf, but no XSpace"));
    }
    let mut diagnostics = recorded_faults(&space);
    diagnostics.warnings.extend(
        malformed.iter().map(|name| format!("the HLO of module {name} is malformed; its ops have no category")),
    );

    // The busiest line is the least likely to have a stray timestamp.
    let origin = lines().max_by_key(|line| line.events()).map_or(0, |line| WidePs::from(line.timestamp_ns) * 1000);
    let has_work = |plane: &Plane| {
        matches!(PlaneKind::of(&plane.name), PlaneKind::Device(..)) && plane.lines.iter().any(|line| line.events() > 0)
    };
    let has_device = space.planes.iter().any(has_work);
    let need = if options.need == Need::Work && !has_device { Need::NoSteps } else { options.need };
    let is_wanted = |plane: &Plane| !need.is_partial() || (need == Need::Work && has_work(plane));
    let labeller = Labeller::new(&programs, has_device);
    let (decoded_lines, catalog) = tracks::decode(&file, &space.planes, is_wanted, &labeller, origin)?;
    diagnostics.notes.extend(labeller.note());

    let mut trace = Trace { catalog: Arc::new(catalog), programs, origin, ..Trace::default() };
    if !Run::is_since_epoch(origin) {
        trace.origin += profile_time(&space, "profile_start_time").unwrap_or(0);
    }
    let places: Vec<_> = space.planes.iter().map(|plane| add_plane(&mut trace, plane)).collect();
    let mut damaged = 0;
    for line in decoded_lines {
        let (process, device) = places[line.plane()];
        damaged += line.add_to(&mut trace, process, device);
    }
    if damaged > 0 {
        diagnostics.dropped += damaged;
        diagnostics.warnings.push(format!("{} could not be decoded and had to be dropped", counted(damaged, "event")));
    }
    let launches = finish::settle(&mut trace, clamp_time(-origin), &mut diagnostics);
    match need {
        Need::Everything => xla::find_steps(&mut trace, &launches, &mut diagnostics),
        Need::Work if !finish::is_timed_without_host(&trace, clamp_time(-origin)) => {
            drop(trace);
            return read(file, &ReadOptions { need: Need::NoSteps, ..options.clone() });
        }
        Need::NoSteps | Need::Work | Need::NoEvents => xla::leave_without_steps(&mut trace),
    }

    let is_jax = space.planes.iter().any(|plane| plane.metadata.plane_stat("jax_version").is_some());
    let framework = if is_jax { Framework::Jax } else { xla::framework(&trace.catalog) };
    let host = space.hostnames.first().cloned();
    // The file is at hand in any case, so its arguments are kept whether or not they were asked for.
    let first_event = |plane: &Plane| plane.lines.iter().find_map(|line| Some(line.blocks.first()?.bytes.start));
    let planes = space.planes.into_iter().filter_map(|plane| Some((first_event(&plane)?, plane.metadata))).collect();
    trace.arguments = Some(Arc::new(arguments::EventStats { file, planes }));
    Ok(Decoded { traces: vec![trace], framework: Some(framework), host, world_size: None, records, diagnostics })
}

const ENVIRONMENT: &str = "Task Environment";

/// When the profiler ran, from the small planes alone.
pub fn recorded_time(file: &Seekable) -> Option<Range<WidePs>> {
    const SMALL_PLANE: u64 = 64 << 10;
    let space = outline::outline(file, SMALL_PLANE as usize, SMALL_PLANE).ok()?;
    Some(profile_time(&space, "profile_start_time")?..profile_time(&space, "profile_stop_time")?)
}

/// Where the start is recorded, the lines' timestamps count from it.
fn profile_time(space: &Space, stat: &str) -> Option<WidePs> {
    let metadata = &space.planes.iter().find(|plane| plane.name == ENVIRONMENT)?.metadata;
    Some(WidePs::from(metadata.integer(metadata.plane_stat(stat)?)?) * 1000)
}

/// Gives the positions of the plane's process and of its device.
fn add_plane(trace: &mut Trace, plane: &Plane) -> (usize, Option<usize>) {
    let stat = |name| plane.metadata.text(plane.metadata.plane_stat(name)?);
    let by_capability = || {
        let (major, minor) = (stat("compute_cap_major")?, stat("compute_cap_minor")?);
        Some(match stat("device_vendor").as_deref() {
            Some("AMD") => format!("AMD GPU (gfx{major}{minor}x)"),
            _ => format!("NVIDIA GPU (compute capability {major}.{minor})"),
        })
    };
    let model = stat("gpu_device_name").or_else(|| stat("device_type_string")).or_else(by_capability);
    let device = PlaneKind::of(&plane.name).device(&plane.name, model).map(|device| {
        trace.devices.push(device);
        trace.devices.len() - 1
    });
    let stats = plane.metadata.named(&plane.metadata.plane_stats);
    let properties = stats.map(|(name, value)| (name.to_owned(), plane.metadata.datum(value).into_owned())).collect();
    trace.processes.push(Process { name: plane.name.clone(), sort_index: trace.processes.len() as i64, properties });
    (trace.processes.len() - 1, device)
}

/// What the outline and the producer tell of damage and loss.
fn recorded_faults(space: &Space) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    if space.is_cut {
        let unnamed = space.planes.iter().find(|plane| !plane.lines.is_empty() && plane.metadata.events.is_empty());
        let names =
            unnamed.map_or(String::new(), |plane| format!(", but those of {} have lost their names", plane.name));
        diagnostics.warnings.push(format!("the file is cut short or damaged; its whole events are kept{names}"));
        diagnostics.dropped += 1;
    }
    diagnostics.warnings.extend(space.errors.iter().map(|error| format!("the profiler recorded an error: {error}")));
    diagnostics.warnings.extend(space.warnings.iter().map(|warning| format!("the profiler warned: {warning}")));
    for Plane { name, metadata, .. } in &space.planes {
        let dropped = metadata.plane_stat("dropped_traces").and_then(|value| metadata.integer(value)).unwrap_or(0);
        if dropped > 0 {
            diagnostics.dropped = diagnostics.dropped.saturating_add(dropped.min(u64::MAX >> 16));
            diagnostics.warnings.push(format!("the profiler dropped {} of {name}", counted(dropped, "record")));
        } else if metadata.events.values().any(|event| event.name == "Trace Buffers Dropped") {
            diagnostics.warnings.push(format!("the profiler dropped trace buffers of {name}"));
        }
    }
    diagnostics
}
