//! Tells a file's format from its first bytes.

use std::path::Path;

use steplens_model::Format;

use crate::memory::snapshot;
use crate::{Cause, chrome, folded, nsys, perfetto, pprof, rapids, recording, scalene, tfprof, xspace};

/// The format of a file whose first bytes, once unpacked, are `head`. The path, and whether the user named it,
/// matter only for folded stacks.
pub fn format(head: &[u8], path: &Path, is_named: bool) -> Result<Format, Cause> {
    if nsys::recognises(head) {
        return Ok(Format::Nsight);
    }
    if let Some(cause) = nsys::refusal(head, path) {
        return Err(cause);
    }
    if rapids::recognises(head) {
        return Ok(Format::Rapids);
    }
    if tfprof::recognises(head) {
        return Ok(Format::TfProf);
    }
    if recording::recognises(head) {
        return Ok(Format::Recording);
    }
    // These begin with a repeated field 1 as XSpace does, but tell more by it.
    if pprof::recognises(head) {
        return Ok(Format::Pprof);
    }
    if perfetto::recognises(head) {
        return Ok(Format::Perfetto);
    }
    // A stack may begin with a bracket, as in `[unknown]`.
    if folded::recognises(head, path, is_named) {
        return Ok(Format::Folded);
    }
    // XSpace goes before JSON: one whose first plane is 123 bytes long begins with a line break and a brace.
    if xspace::recognises(head) {
        return Ok(Format::XSpace);
    }
    if scalene::recognises(head) {
        return Ok(Format::Scalene);
    }
    if let Some(format) = crate::neuron::format(head) {
        return Ok(format);
    }
    if chrome::recognises(head) {
        return Ok(Format::Chrome);
    }
    if snapshot::recognises(head) {
        return Ok(Format::Snapshot);
    }
    Err(match head {
        [] => Cause::Empty,
        [0x80, 2..=5, ..] => Cause::NotATrace(snapshot::OTHER_PICKLE),
        _ if head.starts_with(b"version https://git-lfs") => Cause::LfsPointer,
        _ if head.starts_with(b"PK\x03\x04") || head.get(257..262) == Some(b"ustar") => {
            Cause::NotATrace("it is an archive; unpack it and give the folder")
        }
        _ if head.iter().all(|&byte| byte == 0) => Cause::NotATrace("it begins with nothing but zero bytes"),
        _ => Cause::NotATrace("its content is neither XSpace nor Chrome JSON, nor another format that steplens reads"),
    })
}
