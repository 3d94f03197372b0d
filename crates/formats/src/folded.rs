//! Reads folded stacks: lines of frames with `;` between, outermost first, and then a space and a count.

use std::path::Path;

use foldhash::HashMap;
use steplens_model::Diagnostics;
use steplens_model::profile::{Amount, Code, FunctionId, Recorder, StackId};
use steplens_model::words::counted;

use crate::Cause;
use crate::discover::plain_name;
use crate::limits::MAX_FOLDED_LINE;
use crate::read::Decoded;
use crate::stacks::{self, Meaning};
use crate::text::{code_text, without_mark};

pub fn is_named_so(path: &Path) -> bool {
    plain_name(path).to_lowercase().ends_with(".folded")
}

/// Whether `head` is such lines. So are many logs, which is why the user must have vouched for the file: by its name,
/// or by naming it. In that case it must have a caller somewhere too.
pub fn recognises(head: &[u8], path: &Path, is_named: bool) -> bool {
    let (head, is_sure) = (without_mark(head), is_named_so(path));
    if !(is_sure || is_named && head.contains(&b';') && !is_json(head)) || head.iter().any(|&byte| byte < b'\t') {
        return false;
    }
    let mut lines: Vec<_> = head.split(ends_line).filter(|line| !is_blank(line)).collect();
    let last = lines.pop_if(|last| split(last).is_none());
    let sound = lines.iter().filter(|line| split(line).is_some()).count();
    match last {
        // One deep stack can fill all that is looked at.
        Some(line) if lines.is_empty() => line.len() > 2048,
        _ => sound > 0 && sound * 4 >= lines.len() * if is_sure { 2 } else { 3 },
    }
}

/// JSON on one line may have a `;`, and break off after a space and a number. A frame may be `[unknown]`.
fn is_json(head: &[u8]) -> bool {
    let mut solid = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!([solid.next(), solid.next()], [Some(b'{'), Some(b'"')] | [Some(b'['), Some(b'{' | b'[' | b'"')])
}

/// CRLF makes a blank line more, which counts for nothing.
fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_blank(line: &[u8]) -> bool {
    matches!(without_mark(line).trim_ascii(), [] | [b'#'] | [b'#', b' ', ..])
}

/// The frames and the count of a line. Samples without a stack have no frames.
fn split(line: &[u8]) -> Option<(&[u8], u64)> {
    let line = without_mark(line).trim_ascii_end();
    let (frames, count) = line.split_at(memchr::memrchr2(b' ', b'\t', line)?);
    let count = str::from_utf8(&count[1..]).ok().filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))?;
    Some((frames.trim_ascii(), count.parse().ok().or_else(|| Some(count.parse::<f64>().ok()?.round() as u64))?))
}

/// The function, the file and the line of a frame, in the forms that have them.
fn place(frame: &str) -> (&str, &str, u32) {
    let is_file = |(_, file, _): &(&str, &str, u32)| file.contains(['.', '/', '\\', '<']);
    let numbered = |text| str::rsplit_once(text, ':').and_then(|(rest, line)| Some((rest, line.parse().ok()?)));
    // `work (train.py:12)`, and without the line `work (train.py)`
    let py_spy = || {
        let (name, place) = frame.strip_suffix(')')?.split_once(" (")?;
        let (file, line) = numbered(place).or(place.ends_with(".py").then_some((place, 0)))?;
        Some((name, file, line))
    };
    // `train.py(12): work`, where PyTorch writes `_` for a space
    let torch = || {
        let (place, name) = frame.rsplit_once("):_").or(frame.rsplit_once("): "))?;
        let (file, line) = place.rsplit_once('(')?;
        Some((name, file, line.parse().ok()?))
    };
    // `train.py:work:12`
    let austin = || {
        let (rest, line) = numbered(frame)?;
        let (file, name) = rest.rsplit_once(':').filter(|(file, _)| !file.ends_with(':'))?;
        Some((name, file, line))
    };
    py_spy().or_else(torch).or_else(austin).filter(is_file).unwrap_or((frame, "", 0))
}

#[derive(Default)]
struct Folder {
    code: Code,
    frames: HashMap<Box<[u8]>, (FunctionId, u32)>,
    counts: HashMap<Option<StackId>, i128>,
    lines: u64,
    bad: u64,
}

impl Folder {
    fn add(&mut self, line: &[u8]) -> Result<(), Cause> {
        if is_blank(line) {
            return Ok(());
        }
        self.lines += 1;
        let Some((frames, count)) = split(line) else {
            self.bad += 1;
            return Ok(());
        };
        let mut stack = None;
        for frame in frames.split(|&byte| byte == b';').filter(|frame| !frame.is_empty()) {
            let known = self.frames.get(frame).copied().unwrap_or_else(|| {
                let text = code_text(frame);
                let (name, file, line) = place(&text);
                let known = (self.code.function(stacks::function(file.into(), name.into(), 0, false)), line);
                *self.frames.entry(frame.into()).or_insert(known)
            });
            stack = stacks::call(&mut self.code, stack, known)?;
        }
        *self.counts.entry(stack).or_default() += i128::from(count);
        Ok(())
    }
}

/// `fill` makes its argument the next bytes, or empty at the end.
pub fn read(mut fill: impl FnMut(&mut Vec<u8>) -> Result<(), Cause>) -> Result<Decoded, Cause> {
    let (mut folder, mut line, mut block) = (Folder::default(), Vec::new(), vec![0]);
    while !block.is_empty() {
        fill(&mut block)?;
        for part in block.split_inclusive(ends_line) {
            line.extend_from_slice(part);
            if line.len() > MAX_FOLDED_LINE {
                return Err(Cause::NotATrace("it begins like folded stacks, but has a line of more than 64 MiB"));
            }
            if line.last().is_some_and(ends_line) {
                folder.add(&line)?;
                line.clear();
            }
        }
    }
    folder.add(&line)?;
    let Folder { code, counts, lines, bad, .. } = folder;
    if bad == lines {
        return Err(Cause::NotATrace("no line of it is a stack and a count"));
    }
    let mut diagnostics = Diagnostics { dropped: bad, ..Diagnostics::default() };
    diagnostics.warnings.extend((bad > 0).then(|| format!("dropped {} without a count", counted(bad, "line"))));
    diagnostics.notes.push("folded stacks do not say what they count, so the figures are no times".to_owned());
    let series = stacks::series("samples".to_owned(), Amount::Count, counts.into_iter().collect(), &mut diagnostics);
    let recorder = Recorder { name: "folded stacks".to_owned(), ..Recorder::default() };
    let traces = vec![stacks::trace(code, vec![(series, Some(Meaning::Samples))], recorder)];
    Ok(Decoded { traces, records: lines, diagnostics, ..Decoded::default() })
}

#[cfg(test)]
mod tests {
    #[test]
    fn frames_tell_their_places() {
        let cases = [
            ("work (lib/a (old).py:12)", ("work", "lib/a (old).py", 12)),
            ("<module> (a.py)", ("<module>", "a.py", 0)),
            ("torch/nn/module.py(7):__call_impl", ("_call_impl", "torch/nn/module.py", 7)),
            (r"C:\a.py:Net.forward:3", ("Net.forward", r"C:\a.py", 3)),
        ];
        cases.into_iter().for_each(|(frame, place)| assert_eq!(super::place(frame), place));
        for frame in ["thread (0x7F1)", "std::vector<a.b>::at:3", "f(int) (inlined)", "T0:1:2", "main_[k]"] {
            assert_eq!(super::place(frame), (frame, "", 0));
        }
    }
}
