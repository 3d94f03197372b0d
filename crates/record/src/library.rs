//! Puts the embedded libraries where the loader can find them.
//!
//! The job's children load them long after it has started, perhaps after the recorder has gone. So they stay in a
//! cache, under names that change with their content.

use std::env;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;
use sha2::{Digest, Sha256};

use crate::shared::check_loadable;

/// Of the paths in `LD_PRELOAD`.
pub fn is_separator(byte: &u8) -> bool {
    matches!(byte, b' ' | b':')
}

/// The file is named `steplens-WHAT-DIGEST.so`.
pub fn unpack(what: &str, content: &[u8]) -> Result<PathBuf, String> {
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
