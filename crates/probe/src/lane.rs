//! Finds the recorder's file and takes a lane in it.
//!
//! The file is open only for a moment, so the job may close or reuse any descriptor.

#![allow(unsafe_code)]

use core::ffi::CStr;

use crate::system::{self, File};
use crate::wire::{Content, DIRECTORY_BYTES, Directory};

/// Mapped for the rest of the process's life.
pub struct Lane<T: Content> {
    /// Of all lanes.
    pub directory: &'static Directory,
    /// This process's own.
    pub content: &'static T,
}

impl<T: Content> Lane<T> {
    /// `path` is one of the recorder's descriptors, under `/proc`.
    pub fn claim(path: &CStr) -> Option<Self> {
        let (pid, mut buffer) = (system::pid(), [0; 64]);
        // In a namespace of its own, our pid would name another process to the recorder.
        let seen_as = core::str::from_utf8(system::link_target(c"/proc/self", &mut buffer)?).ok()?;
        (seen_as.parse() == Ok(pid)).then_some(())?;
        // The recorder may be gone, and its pid another's.
        let name = system::link_target(path, &mut buffer)?.strip_prefix(b"/memfd:")?;
        (name.split(|&byte| byte == b' ').next()? == T::FILE_NAME.to_bytes()).then_some(())?;

        let file = File::open(path)?;
        // SAFETY: the file's size is sealed, it begins with a directory, and any bytes are valid for that.
        let directory: &Directory = unsafe { system::map(DIRECTORY_BYTES, Some((&file, 0)))?.cast().as_ref() };
        let lane = directory.claim(pid)?;
        let Some(content) = system::map(T::BYTES, Some((&file, T::offset(lane)))) else {
            directory.release(lane);
            return None;
        };
        // SAFETY: likewise for the content of a lane that the directory gave.
        Some(Self { directory, content: unsafe { content.cast().as_ref() } })
    }
}
