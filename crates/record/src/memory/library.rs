//! Puts the embedded libraries where the loader can find them, and lists them for `LD_PRELOAD`.
//!
//! The job's children load them long after it has started, perhaps after the recorder has gone. So they stay in a
//! cache, under names that change with their content.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, iter};

use nix::unistd::geteuid;
use sha2::{Digest, Sha256};

use super::shared::check_loadable;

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
    let ours: Vec<_> = iter::once(PROBE).chain(operators).map(unpack).collect::<Result<_, _>>()?;
    let paths: Vec<_> = ours.iter().map(PathBuf::as_path).chain(theirs).map(Path::as_os_str).collect();
    Ok(paths.join(OsStr::new(":")))
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b' ' | b':')
}

fn is_named(path: &Path, prefixes: &[&str]) -> bool {
    path.file_name().is_some_and(|name| prefixes.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes())))
}

fn unpack(content: &[u8]) -> Result<PathBuf, String> {
    let digest: String = Sha256::digest(content).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    let name = format!("{PREFIX}{digest}.so");
    let mut refusals = Vec::new();
    for folder in folders() {
        match write(&folder, &name, content) {
            Ok(path) => return Ok(path),
            Err(error) => refusals.push(format!("{}: {error}", folder.display())),
        }
    }
    Err(format!("the probe could not be unpacked ({}); set XDG_CACHE_HOME to a folder of yours", refusals.join("; ")))
}

fn folders() -> impl Iterator<Item = PathBuf> {
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")));
    let temporary = named("TMPDIR").unwrap_or_else(|| "/tmp".into()).join(format!("steplens-{}", geteuid().as_raw()));
    cache.map(|cache| cache.join("steplens")).into_iter().chain([temporary])
}

fn write(folder: &Path, name: &str, content: &[u8]) -> io::Result<PathBuf> {
    if folder.as_os_str().as_bytes().iter().any(|byte| is_separator(byte) || *byte == b'$') {
        return Err(io::Error::other("LD_PRELOAD cannot hold a space, a colon or a dollar sign"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let facts = fs::symlink_metadata(folder)?;
    if !facts.is_dir() || facts.uid() != geteuid().as_raw() || facts.mode() & 0o022 != 0 {
        return Err(io::Error::other("it is not a folder that only you can write to"));
    }
    let path = folder.join(name);
    if fs::read(&path).ok().as_deref() != Some(content) {
        // Another job may have the old file mapped, or be about to load the new one.
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        draft.persist(&path)?;
    }
    check_loadable(&fs::File::open(&path)?).map(|()| path)
}
