//! Puts the embedded libraries where the loader can find them, and names them to it.
//!
//! The job's children load them long after it has started, perhaps after the recorder has gone. So they stay in a
//! cache, under names that change with their content.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;
use sha2::{Digest, Sha256};

use crate::shared::check_loadable;

/// Of the paths in `LD_PRELOAD`.
fn is_separator(byte: &u8) -> bool {
    matches!(byte, b' ' | b':')
}

/// The paths in a value of `LD_PRELOAD`, but for our own that begin with `prefix`, which an outer recorder put there.
pub fn preloaded_except<'a>(list: &'a OsStr, prefix: &str) -> Vec<&'a Path> {
    let paths = list.as_bytes().split(is_separator).map(|path| Path::new(OsStr::from_bytes(path)));
    paths.filter(|path| path.file_name().is_some() && !is_named(path, &[prefix])).collect()
}

/// A value for `LD_PRELOAD`.
pub fn preload_list<'a>(paths: impl IntoIterator<Item = &'a Path>) -> OsString {
    Vec::from_iter(paths.into_iter().map(Path::as_os_str)).join(OsStr::new(":"))
}

pub fn is_named(path: &Path, prefixes: &[&str]) -> bool {
    path.file_name().is_some_and(|name| prefixes.iter().any(|prefix| name.as_bytes().starts_with(prefix.as_bytes())))
}

/// The file is named `steplens-WHAT-DIGEST.so`.
pub fn unpack(what: &str, content: &[u8]) -> Result<PathBuf, String> {
    if content.is_empty() {
        return Err(format!("this build has no {what} library, which needs glibc on x86-64 or 64-bit Arm"));
    }
    let digest: String = Sha256::digest(content).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    let name = format!("steplens-{what}-{digest}.so");
    let mut refusals = Vec::new();
    for folder in folders() {
        match write(&folder, &name, content) {
            Ok(path) => return Ok(path),
            Err(error) => refusals.push(format!("{}: {error}", folder.display())),
        }
    }
    Err(format!("the {what} could not be unpacked ({}); set XDG_CACHE_HOME to a folder of yours", refusals.join("; ")))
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
