//! What NVTX and the CUDA driver call when a variable names this library.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::time::Duration;

use steplens_channel::Entry;

use crate::system::{self, contained};
use crate::target::Target;
use crate::{Config, Sink, fork, link, nvtx, session, thread};

/// What a kill or `_exit` loses of CUDA's records, besides the buffers that CUPTI still has work for.
const FLUSH_PERIOD: Duration = Duration::from_millis(200);
/// How long an exit waits for the last of them.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(5);

/// Called by each library that embeds NVTX, at its first use of it.
///
/// # Safety
/// Only NVTX calls this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn InitializeInjectionNvtx2(get_table: Option<nvtx::GetExportTable>) -> c_int {
    fork::prepare();
    // SAFETY: the caller's promise.
    get_table.and_then(|get_table| unsafe { nvtx::install(get_table) }).is_some().into()
}

/// Called by the driver as it starts, before the first call of CUDA is served. It always succeeds, for the job's sake.
#[unsafe(no_mangle)]
pub extern "C" fn InitializeInjection() -> c_int {
    contained((), || {
        let Some(target) = link::recorder().filter(|target| !target.is_over()) else { return };
        let config = Config { flush_period: Some(FLUSH_PERIOD), ..Config::default() };
        match session::inject(target, Box::new(ToRecorder(target)), &config) {
            // Handlers run in reverse, so this one comes before those of the driver and of CUPTI.
            Ok(()) => system::at_exit(leave),
            Err(error) => link::warn(&error.to_string()),
        }
    });
    1
}

extern "C" fn leave() {
    session::leave(PATIENCE);
}

struct ToRecorder(&'static Target);

impl Sink for ToRecorder {
    /// Only our own thread waits for room. CUPTI meanwhile runs out of buffers, and counts what it drops.
    fn write(&mut self, frame: &[u8]) -> Result<(), String> {
        let send = || thread::with(|thread| thread.outlet.to(self.0).try_send(&Entry::Frame(frame)));
        while !self.0.is_over() && send() == Some(false) {
            std::thread::sleep(RETRY);
            self.0.check_recorder();
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), String> {
        Ok(())
    }
}
