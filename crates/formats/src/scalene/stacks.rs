//! The profile's stacks, weighted by time and by bytes. Frames of native code are left out.

use serde_json::Value;
use steplens_model::profile::{StackId, StackTotal};
use steplens_model::{Ps, clamp_time};

use super::fields::{amount, bytes, line_number, list, time};
use super::files::Files;

/// A file, a line and a function's name.
type Frame<'a> = (&'a str, u32, &'a str);

/// The stack of a list of frames as objects, from the outside in.
pub fn stack_of(files: &mut Files, frames: &Value) -> Option<StackId> {
    let in_python = list(frames).iter().filter(|frame| frame["kind"] != "native");
    intern(
        files,
        in_python.filter_map(|frame| {
            let line = line_number(&frame["line"]).unwrap_or(0);
            Some((frame["filename_or_module"].as_str()?, line, frame["display_name"].as_str()?))
        }),
    )
}

fn intern<'a>(files: &mut Files, frames: impl Iterator<Item = Frame<'a>>) -> Option<StackId> {
    frames.fold(None, |parent, (file, line, name)| {
        let function = files.function_at(file, line, name);
        Some(files.code.stack(parent, function, line))
    })
}

/// A frame as `path function:line;`.
fn parse(frame: &Value) -> Option<Frame<'_>> {
    let (place, line) = frame.as_str()?.trim_end_matches(';').rsplit_once(':')?;
    let (file, name) = place.rsplit_once(' ')?;
    Some((file, line.parse().unwrap_or(0), name))
}

/// Without stacks of a kind, as after `--no-stacks`, each line stands for one.
pub fn totals(files: &mut Files, document: &Value, seconds: Option<f64>) -> Vec<StackTotal> {
    let timed = |stack, wall: Ps| StackTotal { stack, wall: Some(wall), cpu: None, alloc_bytes: None };
    let sized = |stack, bytes: u64| StackTotal { stack, wall: None, cpu: None, alloc_bytes: Some(bytes) };
    let of_time = |entry: &Value| {
        let wall = time(amount(&entry[1]["cpu_samples"])?.min(1.0) * seconds?);
        Some(timed(intern(files, list(&entry[0]).iter().filter_map(parse))?, wall))
    };
    let mut times: Vec<_> = list(&document["stacks"]).iter().filter_map(of_time).collect();
    let of_bytes = |entry: &Value| Some(sized(stack_of(files, &entry[0])?, bytes(amount(&entry[1])?)));
    let mut sizes: Vec<_> = list(&document["memory_stacks"]).iter().filter_map(of_bytes).collect();

    let (lacks_times, lacks_sizes) = (times.is_empty(), sizes.is_empty());
    for line in files.totals.lines.iter().filter(|_| lacks_times || lacks_sizes) {
        let stack = files.code.stack(None, line.function, line.line);
        times.extend(line.measures.wall().filter(|_| lacks_times).map(|wall| timed(stack, clamp_time(wall))));
        sizes.extend(line.measures.alloc_bytes.filter(|_| lacks_sizes).map(|bytes| sized(stack, bytes as u64)));
    }
    times.append(&mut sizes);
    times
}
