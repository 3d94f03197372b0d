//! Lists the probe's libraries for `LD_PRELOAD`.

use std::ffi::{OsStr, OsString};
use std::iter;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::library::{is_separator, unpack};

const PROBE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));
const OPERATORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/operators.so"));
pub const PREFIX: &str = "steplens-probe-";
/// These define C++'s `new` as well as `malloc`, and do not mind which of the two a block came from.
const WITH_OPERATORS: [&str; 3] = ["libjemalloc", "libtcmalloc", "libmimalloc"];
/// These abort the program unless they come first.
const SANITIZERS: [&str; 4] = ["libasan", "libtsan", "liblsan", "libclang_rt."];

/// The value of `LD_PRELOAD` that puts the probe before `theirs`.
pub fn preload(theirs: &OsStr) -> Result<OsString, String> {
    if PROBE.is_empty() {
        return Err("this build has no probe, which needs glibc on x86-64 or 64-bit Arm".into());
    }
    let theirs = theirs.as_bytes().split(is_separator).map(|path| Path::new(OsStr::from_bytes(path)));
    let theirs: Vec<_> = theirs.filter(|path| path.file_name().is_some() && !is_named(path, &[PREFIX])).collect();
    if let Some(sanitizer) = theirs.iter().find(|path| is_named(path, &SANITIZERS)) {
        return Err(format!("{} is in LD_PRELOAD and allows nothing before it", sanitizer.display()));
    }
    let operators = theirs.iter().any(|path| is_named(path, &WITH_OPERATORS)).then_some(OPERATORS);
    let ours: Vec<_> =
        iter::once(PROBE).chain(operators).map(|content| unpack("probe", content)).collect::<Result<_, _>>()?;
    let paths: Vec<_> = ours.iter().map(PathBuf::as_path).chain(theirs).map(Path::as_os_str).collect();
    Ok(paths.join(OsStr::new(":")))
}

fn is_named(path: &Path, prefixes: &[&str]) -> bool {
    path.file_name().is_some_and(|name| prefixes.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes())))
}
