//! Lists the probe's libraries for `LD_PRELOAD`.

use std::ffi::{OsStr, OsString};
use std::iter;
use std::path::PathBuf;

use crate::library::{is_named, preload_list, preloaded_except, unpack};

const PROBE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));
const OPERATORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/operators.so"));
pub const PREFIX: &str = "steplens-probe-";
/// These define C++'s `new` as well as `malloc`, and do not mind which of the two a block came from.
const WITH_OPERATORS: [&str; 3] = ["libjemalloc", "libtcmalloc", "libmimalloc"];
/// These abort the program unless they come first.
const SANITIZERS: [&str; 4] = ["libasan", "libtsan", "liblsan", "libclang_rt."];

/// The value of `LD_PRELOAD` that puts the probe before `theirs`.
pub fn preload(theirs: &OsStr) -> Result<OsString, String> {
    let theirs = preloaded_except(theirs, PREFIX);
    if let Some(sanitizer) = theirs.iter().find(|path| is_named(path, &SANITIZERS)) {
        return Err(format!("{} is in LD_PRELOAD and allows nothing before it", sanitizer.display()));
    }
    let operators = theirs.iter().any(|path| is_named(path, &WITH_OPERATORS)).then_some(OPERATORS);
    let ours: Vec<_> =
        iter::once(PROBE).chain(operators).map(|content| unpack("probe", content)).collect::<Result<_, _>>()?;
    Ok(preload_list(ours.iter().map(PathBuf::as_path).chain(theirs)))
}
