//! The conventions of Kineto, PyTorch's profiler, from 2021 on: its categories and what it records of a job.

use serde_json::Value;
use steplens_model::{Datum, Diagnostics, Kind};

use super::document::Header;
use crate::json::{Form, Token, integer, parse_tree};

/// Members of an entry of `deviceProperties`, and the names that XSpace has for the same.
pub const DEVICE_PROPERTIES: [(&str, &str); 4] = [
    ("numSms", "core_count"),
    ("totalGlobalMem", "memory_size"),
    ("computeMajor", "compute_cap_major"),
    ("computeMinor", "compute_cap_minor"),
];

/// The kind of an event in one of Kineto's categories.
pub fn kind(category: Option<&str>, name: &str) -> Option<Kind> {
    let Some(category) = category else {
        return match name {
            "[memory]" | "[OutOfMemory]" => Some(Kind::Memory),
            _ if name == "Record Window End" || name.starts_with("Iteration Start: ") => Some(Kind::Profiler),
            _ => None,
        };
    };
    let lowered = category.bytes().any(|byte| byte.is_ascii_uppercase()).then(|| category.to_ascii_lowercase());
    Some(match lowered.as_deref().unwrap_or(category) {
        "cpu_op" | "operator" | "user_annotation" if name.starts_with("ProfilerStep#") => Kind::Step,
        "cpu_op" | "operator" | "hpu_op" => Kind::Op,
        "user_annotation" | "collective_comm" | crate::rapids::NVTX => Kind::Annotation,
        "python_function" => Kind::Frame,
        "kernel" => Kind::Kernel,
        "gpu_memcpy" | "memcpy" => Kind::Copy,
        "gpu_memset" | "memset" => Kind::Fill,
        "mtia_ccp_events" if name.starts_with("event_") => Kind::Sync,
        "mtia_ccp_events" if name.starts_with("dma") => Kind::Copy,
        "mtia_ccp_events" => Kind::Kernel,
        "cuda_sync" | "xpu_sync" | "cuda_event" => Kind::Sync,
        // The range profiler's events have kernels' names, but times that merely share out the recording.
        "gpu_user_annotation" | "cuda_profiler_range" | "xpu_scope_profiler" => Kind::Derived,
        "cpu_instant_event" if name.starts_with('[') => Kind::Memory,
        "trace" if name.ends_with(')') && name.to_ascii_lowercase().contains("profiler") => Kind::Profiler,
        "overhead" => Kind::Profiler,
        api if api == "runtime" || api.ends_with("_runtime") || api.ends_with("_driver") => {
            if name.to_ascii_lowercase().contains("launch") { Kind::Launch } else { Kind::Runtime }
        }
        _ => return None,
    })
}

/// Whether a category shows that Kineto wrote the file. Words such as `kernel` and `runtime` could be anyone's.
pub fn is_own_category(category: &str) -> bool {
    ["cpu_op", "Operator", "user_annotation", "python_function", "cuda_runtime", "gpu_memcpy"].contains(&category)
}

/// Whether a flow only repeats what the `correlation` arguments say.
#[inline]
pub fn repeats_launch(category: &[u8], name: &[u8]) -> bool {
    matches!((category, name), (b"ac2g" | b"async_cpu_to_gpu", _) | (b"async", b"launch"))
        || category == super::export::LINK_FLOW.as_bytes()
}

/// An event's own Python stack as frames, innermost first with `;` between. Old profilers wrote that form. What
/// `torch.compile` knows of a kernel is a traceback, or a list with one for each op that went into it; the last stands
/// for all.
pub fn stack(recorded: Token<'_>) -> Option<String> {
    let text = match recorded.form {
        Form::Container => parse_tree(recorded.bytes, true).ok()?.as_array()?.last()?.as_str()?.to_owned(),
        _ => recorded.text().into_owned(),
    };
    let frame = |line: &str| {
        let (file, rest) = line.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
        let (line, function) = rest.split_once(", in ")?;
        Some(format!("{file}({line}): {function}"))
    };
    let frames: Vec<_> = text.lines().rev().filter_map(frame).collect();
    if frames.is_empty() { text.contains("): ").then_some(text) } else { Some(frames.join(";")) }
}

/// A member of `distributedInfo`.
pub fn distributed(header: &Header, key: &str) -> Option<u32> {
    integer(header.get("distributedInfo")?.get(key)?)?.try_into().ok()
}

fn device_entry(header: &Header, ordinal: i64) -> Option<&Value> {
    let devices = header.get("deviceProperties").or(header.get("computeProperties"))?.as_array()?;
    devices.iter().find(|device| device.get("id").and_then(integer) == Some(ordinal.into()))
}

/// The product name of a device.
pub fn device_model(header: &Header, ordinal: i64) -> Option<String> {
    device_entry(header, ordinal)?.get("name")?.as_str().filter(|name| !name.is_empty()).map(str::to_owned)
}

/// What is recorded of a device, under the names that XSpace has for the same.
pub fn device_properties(header: &Header, ordinal: i64) -> Vec<(String, Datum<'static>)> {
    let property = |(key, name): (&str, &str)| {
        Some((name.to_owned(), Datum::Integer(integer(device_entry(header, ordinal)?.get(key)?)?)))
    };
    DEVICE_PROPERTIES.into_iter().filter_map(property).collect()
}

/// The versions of the software around the job, and how its ranks talk.
pub fn job_properties(header: &Header) -> Vec<(String, Datum<'static>)> {
    let distributed = header.get("distributedInfo").and_then(Value::as_object).into_iter().flatten();
    let is_wanted = |key: &str| key.ends_with("_version") || key == "backend" || key == "pg_count";
    let members = header.iter().chain(distributed).filter(|(key, _)| is_wanted(key));
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    members.map(|(key, value)| (key.clone(), Datum::Text(text(value).into()))).collect()
}

/// Passes on what Kineto logged into the file.
pub fn recorded_faults(header: &Header, diagnostics: &mut Diagnostics) {
    const MOST: usize = 10;
    let lines = |key| header.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    // Each line begins `LEVEL:date pid:tid file:line] `.
    let message = |line: &'_ str| line.split_once("] ").map_or(line, |(_, message)| message).trim().to_owned();
    for (key, verb) in [("ERROR", "recorded an error"), ("WARNING", "warned")] {
        let messages: indexmap::IndexSet<String> = lines(key).map(message).collect();
        diagnostics
            .warnings
            .extend(messages.iter().take(MOST).map(|message| format!("the profiler {verb}: {message}")));
        if messages.len() > MOST {
            diagnostics.warnings.push(format!("the file's `{key}` list has {} more messages", messages.len() - MOST));
        }
        let dropped =
            lines(key).filter_map(|line| line.split_once("Dropped ")?.1.split(' ').next()?.parse::<u32>().ok());
        diagnostics.dropped += dropped.map(u64::from).sum::<u64>();
    }
    if lines("INFO").any(|line| line.contains("stopped early? = 1")) {
        diagnostics.warnings.push("the profiler stopped GPU tracing early because its buffers were full".to_owned());
    }
}
