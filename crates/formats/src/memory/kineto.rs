//! PyTorch's `[memory]` and `[OutOfMemory]` instants.

use std::fmt::Write;
use std::io;

use steplens_model::Trace;
use steplens_model::memory::{Action, Allocator, Block, Event, Level, Origin};

pub const EVENTS: [&str; 2] = ["[memory]", "[OutOfMemory]"];

const KEYS: [&str; 6] = ["Device Type", "Device Id", "Bytes", "Addr", "Total Allocated", "Total Reserved"];

/// Stands for a total that an event does not state, until it is worked out.
const UNSTATED: u64 = u64::MAX;

const WITHOUT_TOTALS: &str = "this PyTorch recorded neither totals nor addresses, so use counts from its lowest point \
                              and is a lower bound, and frees are paired with blocks by size";

pub fn allocators(trace: &Trace) -> io::Result<Vec<Allocator>> {
    let mut allocators = super::gather(trace, &EVENTS, &KEYS, |span, values, name| {
        let [kind, ordinal, change, address, allocated, reserved] = values else { return None };
        let (kind, change) = (kind.integer().unwrap_or(0), i64::try_from(change.integer()?).ok()?);
        match device_family(kind) {
            Some(family) => name.push_str(family),
            None => write!(name, "device type {kind},").ok()?,
        }
        if let Some(ordinal) = ordinal.unsigned().filter(|_| kind != CPU) {
            write!(name, " {ordinal}").ok()?;
        }
        let allocated = allocated.unsigned().unwrap_or(UNSTATED);
        Some(Event {
            time: Some(trace.interval(span).start),
            action: match change {
                _ if trace.name(span) == EVENTS[1] => Action::OutOfMemory,
                ..0 => Action::Free,
                _ => Action::Allocate,
            },
            block: Block {
                address: address.integer().map(|address| address as u64),
                bytes: Some(change.unsigned_abs()),
                requested: None,
                origin: Origin::Span(span),
            },
            // An allocator without a cache, as the CPU's is, writes 0.
            level: Level {
                used: allocated,
                allocated,
                reserved: reserved.unsigned().filter(|&reserved| reserved > 0),
                ..Level::default()
            },
        })
    })?;
    for allocator in &mut allocators {
        if allocator.events.iter().any(|event| event.level.allocated == UNSTATED) {
            add_up(&mut allocator.events);
            allocator.caveat = Some(WITHOUT_TOTALS);
        }
    }
    Ok(allocators)
}

const CPU: i128 = 0;

/// By the numbers of `c10::DeviceType`.
fn device_family(kind: i128) -> Option<&'static str> {
    Some(match kind {
        CPU => "CPU",
        1 | 6 => "GPU",
        12 => "XPU",
        13 => "MPS",
        15 => "HPU",
        19 => "MTIA",
        _ => return None,
    })
}

/// Sums the changes. Blocks older than the recording are freed too, so the sum is lifted to stay above zero.
fn add_up(events: &mut [Event]) {
    let running = events.iter().scan(0, |sum, event| {
        let bytes = i128::from(event.block.bytes.unwrap_or(0));
        *sum += match event.action {
            Action::Allocate => bytes,
            Action::Free => -bytes,
            _ => 0,
        };
        Some(*sum)
    });
    let sums: Vec<i128> = running.collect();
    let lowest = sums.iter().copied().fold(0, i128::min);
    for (event, sum) in events.iter_mut().zip(sums) {
        let used = u64::try_from(sum - lowest).unwrap_or(u64::MAX);
        event.level = Level { used, allocated: used, ..event.level };
    }
}

/// Whether an op only gets memory for the op that called it, which is then the one worth naming.
pub fn only_allocates(op: &str) -> bool {
    op.strip_prefix("aten::")
        .is_some_and(|name| ["empty", "new_empty", "resize_"].iter().any(|prefix| name.starts_with(prefix)))
}

/// Whether an op is a node of the backward pass.
pub fn is_backward(op: &str) -> bool {
    op.starts_with("autograd::engine::evaluate_function") || op.trim_end_matches(char::is_numeric).ends_with("Backward")
}

/// `[[8, 4], [], [4]]` as `[8,4], [4]`: the arguments that have dimensions.
pub fn input_shapes(dims: &str) -> Option<String> {
    let arguments: Vec<serde_json::Value> = serde_json::from_str(dims).ok()?;
    let shapes: Vec<_> = arguments.iter().map(ToString::to_string).filter(|shape| shape != "[]").collect();
    (!shapes.is_empty()).then(|| shapes.join(", "))
}
