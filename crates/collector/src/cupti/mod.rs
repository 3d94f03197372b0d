//! Holds CUPTI for a session: subscribes, turns the kinds of activity on and off, and reads its buffers.
//!
//! It is never finalized or unloaded, since either races with the program's own use of CUDA.

#![allow(unsafe_code)]

mod api;
mod buffers;
mod find;
mod records;

use std::ffi::c_void;
use std::ptr::null;
use std::sync::{Mutex, PoisonError};

pub use buffers::forked;
use steplens_activity::FrameEncoder;

use self::api::{Api, SUCCESS, Subscriber};
use self::records::kind;
use crate::{Config, link, system};

/// Those that come and go with `start` and `stop`, with what the user would miss.
const KINDS: [(u32, &str); 10] = [
    (kind::KERNEL, "kernels"),
    (kind::MEMCPY, "copies"),
    (kind::PEER_MEMCPY, "copies between devices"),
    (kind::MEMSET, "fills"),
    (kind::RUNTIME, "runtime calls"),
    (kind::DRIVER, "driver calls"),
    (kind::OVERHEAD, "overhead"),
    (kind::NAME, ""),
    (kind::MARKER, ""),
    (kind::MARKER_DATA, ""),
];
const DRIVER_DOMAIN: u32 = 1;
const RUNTIME_DOMAIN: u32 = 2;
/// The runtime's `cudaDeviceReset`, which throws away records that were not flushed.
const DEVICE_RESET: u32 = 164;
/// Well above the last id of CUDA 13.
const CALLBACK_IDS: u32 = 2048;
const INCOMPLETE_RECORD: api::Status = 21;
/// Where `CUpti_CallbackData` has the correlation id. It begins with 0 for a call's entry.
const CORRELATION_OFFSET: usize = 64;

pub struct Cupti {
    api: &'static Api,
    subscriber: Subscriber,
    /// The domain and id of each call whose Python stack is wanted.
    launches: Vec<(u32, u32)>,
    async_allocations: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_enabled: bool,
    has_devices: bool,
}

impl Cupti {
    /// `is_injected` means that the driver is just starting, under `steplens record`. An error is the reason why
    /// there will be no device data.
    pub fn attach(config: &Config, is_injected: bool) -> Result<Self, String> {
        let api = Api::open(&find::candidates(config.cupti_path.as_deref()))?;
        let (mut version, mut subscriber) = (0, 0);
        api.check((api.get_version)(&mut version))?;
        if !matches!(version, 18..100 | 130_000..140_000) {
            return Err(format!("{} has API version {version}, which is not CUDA 12 or 13", api.path.display()));
        }
        // This is how a rival shows. The rest is for the whole process, and would take the rival's records away.
        api.check((api.subscribe)(&mut subscriber, on_call, api))?;
        buffers::open(config.buffer_bytes);
        let launches = if is_injected { launches(api) } else { Vec::new() };
        let state = Mutex::new(State { has_devices: is_injected, ..State::default() });
        let cupti = Self { api, subscriber, launches, async_allocations: config.async_allocations, state };
        cupti.set_up(is_injected).inspect_err(|_| cupti.detach()).map(|()| cupti)
    }

    fn set_up(&self, is_injected: bool) -> Result<(), String> {
        let (api, mut time) = (self.api, 0);
        // The kernel's ids, as NVTX and the recorder have them. This fails where an earlier session has set it.
        (api.set_thread_id_type)(1);
        // On WSL its clock is another.
        if (api.get_timestamp)(&mut time) == SUCCESS && time.abs_diff(system::now()) > 1_000_000_000 {
            api.check((api.register_clock)(clock))?;
        }
        api.check((api.register_buffers)(buffers::request, buffers::complete))?;
        (api.enable_callback)(1, self.subscriber, RUNTIME_DOMAIN, DEVICE_RESET);
        if is_injected { api.check((api.enable)(kind::DEVICE)) } else { Ok(()) }
    }

    /// Collects or stops, as `is_wanted` says once it is our turn. An error names what CUPTI refused to collect.
    pub fn follow(&self, is_wanted: impl FnOnce() -> bool) -> Result<(), String> {
        let (api, mut state) = (self.api, self.state.lock().unwrap_or_else(PoisonError::into_inner));
        let is_on = is_wanted();
        if std::mem::replace(&mut state.is_enabled, is_on) == is_on {
            return Ok(());
        }
        // Devices are announced only as the driver starts, which may be long ago.
        if !std::mem::replace(&mut state.has_devices, true) && (api.enable_and_dump)(kind::DEVICE) != SUCCESS {
            (api.enable)(kind::DEVICE);
        }
        for &(domain, cbid) in &self.launches {
            (api.enable_callback)(is_on.into(), self.subscriber, domain, cbid);
        }
        let switch = if is_on { api.enable } else { api.disable };
        let results = KINDS.map(|(kind, what)| (what, switch(kind)));
        let refused = results.into_iter().filter(|&(what, status)| is_on && status != SUCCESS && !what.is_empty());
        let (missing, statuses): (Vec<_>, Vec<_>) = refused.unzip();
        let first = statuses.first().copied().unwrap_or(SUCCESS);
        api.check(first).map_err(|reason| format!("CUDA's {} are not recorded: {reason}", missing.join(", ")))
    }

    /// Asks for the buffers whose records are all complete, or by force for all.
    pub fn flush(&self, is_forced: bool) {
        (self.api.flush_all)(is_forced.into());
    }

    /// Adds the records of the filled buffers to the open frame, calling `added` after each. Gives the number lost.
    pub fn drain(&self, encoder: &mut FrameEncoder, mut added: impl FnMut(&mut FrameEncoder)) -> u64 {
        let mut lost = 0;
        buffers::drain(|buffer| {
            let (bytes, mut record) = (buffer.bytes(), null());
            let status = loop {
                let previous = record;
                // SAFETY: CUPTI filled the buffer, and `record` is null or what it gave last.
                let status = unsafe { (self.api.next_record)(bytes.as_ptr(), bytes.len(), &mut record) };
                let rest = bytes.get(record.addr().wrapping_sub(bytes.as_ptr().addr())..);
                let Some(rest) = rest.filter(|_| status == SUCCESS && record > previous) else { break status };
                // SAFETY: CUPTI wrote it, and we never finalize.
                lost += u64::from(unsafe { records::transcribe(rest, self.async_allocations, encoder) }.is_none());
                added(encoder);
            };
            lost += u64::from(status == INCOMPLETE_RECORD);
        });
        lost
    }

    /// The records that CUPTI has dropped since the last call.
    pub fn take_dropped(&self) -> u64 {
        let mut count = 0;
        if (self.api.get_dropped)(0, 0, &mut count) == SUCCESS { count as u64 } else { 0 }
    }

    /// Leaves CUPTI to the next tool. Buffers that still come are freed unread.
    pub fn detach(&self) {
        (self.api.disable)(kind::DEVICE);
        (self.api.unsubscribe)(self.subscriber);
        buffers::close();
    }
}

/// The calls that give a device work or wait for it, by their names, so that those of a later release are found too.
fn launches(api: &Api) -> Vec<(u32, u32)> {
    let is_wanted = |name: &str| {
        let action = name.trim_start_matches('_').trim_start_matches("cuda").trim_start_matches("cu");
        ["Launch", "GraphLaunch", "Memcpy", "Memset"].iter().any(|start| action.starts_with(start))
            || action.contains("Synchronize")
    };
    let calls =
        [DRIVER_DOMAIN, RUNTIME_DOMAIN].into_iter().flat_map(|domain| (1..CALLBACK_IDS).map(move |id| (domain, id)));
    calls.filter(|&(domain, cbid)| api.callback_name(domain, cbid).is_some_and(is_wanted)).collect()
}

extern "C" fn clock() -> u64 {
    system::now()
}

/// Runs on the program's thread, on entry to and exit from the calls that were asked for.
unsafe extern "C" fn on_call(api: *mut c_void, domain: u32, cbid: u32, data: *const u8) {
    // SAFETY: `api` is what was subscribed with, and in these domains `data` is a `CUpti_CallbackData`.
    unsafe {
        if !matches!(domain, DRIVER_DOMAIN | RUNTIME_DOMAIN) || data.is_null() || data.cast::<u32>().read() != 0 {
            return;
        }
        if (domain, cbid) == (RUNTIME_DOMAIN, DEVICE_RESET) {
            ((*api.cast::<Api>()).flush_all)(0);
        } else {
            let correlation = data.add(CORRELATION_OFFSET).cast::<u32>().read();
            system::contained((), || link::send_launch(correlation));
        }
    }
}
