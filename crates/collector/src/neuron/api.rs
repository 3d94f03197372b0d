//! The runtime's system trace, as its C API has it.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};

use crate::system;

/// Gives the runtime's own function of a name, or null. The library that it is in stays loaded.
pub type Find = unsafe extern "C" fn(*const c_char) -> *mut c_void;

type Config = *mut c_void;
/// 0 is success.
type Status = u32;

const WANTED: [&[u8]; 3] = [b"nc_exec_running", b"kbl_exec_pre", b"cc_running"];
/// Far more than come between two fetches, and far less memory than the million that is the default.
const EVENTS_PER_CORE: u64 = 1 << 16;

/// A trace that runs, until this is dropped.
pub struct SystemTrace {
    fetch: unsafe extern "C" fn(*mut *mut c_char, *mut usize, *const c_void) -> Status,
    free_buffer: unsafe extern "C" fn(*mut c_char),
    stop: unsafe extern "C" fn() -> Status,
}

/// # Safety
/// `F` is the type of a pointer to the function `nrt_sys_trace_NAME`.
unsafe fn function<F>(find: Find, name: &str) -> Result<F, String> {
    let name = format!("nrt_sys_trace_{name}\0");
    // SAFETY: the name ends with a zero, and the rest is the caller's promise.
    let found = unsafe { std::mem::transmute_copy::<_, Option<F>>(&find(name.as_ptr().cast())) };
    found.ok_or_else(|| format!("this libnrt has no {}", name.trim_end_matches('\0')))
}

impl SystemTrace {
    /// The runtime must have been initialised.
    pub fn start(find: Find) -> Result<Self, String> {
        // SAFETY: the types are those that AWS documents, and the configuration is used only while it is allocated.
        unsafe {
            let (fetch, free_buffer) = (function(find, "fetch_events")?, function(find, "buffer_free")?);
            let stop = function(find, "stop")?;
            let start: unsafe extern "C" fn(Config) -> Status = function(find, "start")?;
            let allocate: unsafe extern "C" fn(*mut Config) -> Status = function(find, "config_allocate")?;
            let free: unsafe extern "C" fn(Config) = function(find, "config_free")?;
            let mut config = null_mut();
            if allocate(&mut config) != 0 || config.is_null() {
                return Err("libnrt gave no configuration for its system trace".to_owned());
            }
            // Without the setters, the trace merely has more than is needed.
            let _ = narrow(find, config);
            let status = start(config);
            free(config);
            match status {
                0 => Ok(Self { fetch, free_buffer, stop }),
                _ => Err(format!("libnrt refused to start its system trace, with status {status}")),
            }
        }
    }

    /// Takes the events out of the runtime's rings, and gives what `read` makes of their JSON.
    pub fn fetch<T>(&mut self, read: impl FnOnce(&[u8]) -> T) -> Result<T, Status> {
        let (mut json, mut size) = (null_mut(), 0);
        // SAFETY: on success the runtime gives `size` bytes at `json`, which are ours until they are freed.
        unsafe {
            match (self.fetch)(&mut json, &mut size, null()) {
                0 if json.is_null() => Ok(read(&[])),
                0 => {
                    let made = read(std::slice::from_raw_parts(json.cast(), size));
                    (self.free_buffer)(json);
                    Ok(made)
                }
                status => Err(status),
            }
        }
    }
}

impl Drop for SystemTrace {
    fn drop(&mut self) {
        // SAFETY: it was started, and the runtime has not been closed.
        unsafe { (self.stop)() };
    }
}

/// Bounds the rings, and turns off all events but those of executions.
///
/// # Safety
/// `config` is from `config_allocate`.
unsafe fn narrow(find: Find, config: Config) -> Result<(), String> {
    // SAFETY: the types are those that AWS documents, and the runtime lists `count` names, which stay.
    unsafe {
        let bound: unsafe extern "C" fn(Config, u64) = function(find, "config_set_max_events_per_nc")?;
        bound(config, EVENTS_PER_CORE);
        let list: unsafe extern "C" fn(*mut *const *const c_char, *mut usize) -> Status =
            function(find, "get_event_types")?;
        let enable: unsafe extern "C" fn(Config, *const c_char, bool) =
            function(find, "config_set_capture_enabled_for_event_type")?;
        let (mut names, mut count) = (null(), 0);
        if list(&mut names, &mut count) == 0 && !names.is_null() {
            for &name in std::slice::from_raw_parts(names, count) {
                if let Some(text) = system::text(name) {
                    enable(config, name, WANTED.iter().any(|wanted| text.eq_ignore_ascii_case(wanted)));
                }
            }
        }
    }
    Ok(())
}
