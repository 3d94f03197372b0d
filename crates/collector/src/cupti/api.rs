//! The functions of libcupti that are used. They are the same from CUDA 12.1 to 13.5.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null;

use libloading::Library;

use crate::system;

pub type Status = u32;
pub const SUCCESS: Status = 0;
pub const NOT_INITIALIZED: Status = 15;
pub const HAS_SUBSCRIBER: Status = 39;
pub const UNKNOWN: Status = 999;

pub type Subscriber = usize;
pub type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const u8);
pub type Request = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type Complete = unsafe extern "C" fn(*mut c_void, u32, *mut u8, usize, usize);

/// Those that take no pointers, or references, are safe to call at any time: they answer with a status.
pub struct Api {
    pub path: PathBuf,
    pub get_version: extern "C" fn(&mut u32) -> Status,
    get_result_string: extern "C" fn(Status, &mut *const c_char) -> Status,
    get_callback_name: extern "C" fn(u32, u32, &mut *const c_char) -> Status,
    pub get_timestamp: extern "C" fn(&mut u64) -> Status,
    pub register_clock: extern "C" fn(extern "C" fn() -> u64) -> Status,
    pub set_thread_id_type: extern "C" fn(u32) -> Status,
    pub subscribe: extern "C" fn(&mut Subscriber, Callback, &'static Api) -> Status,
    pub unsubscribe: extern "C" fn(Subscriber) -> Status,
    pub enable_callback: extern "C" fn(u32, Subscriber, u32, u32) -> Status,
    pub register_buffers: extern "C" fn(Request, Complete) -> Status,
    pub enable: extern "C" fn(u32) -> Status,
    pub enable_and_dump: extern "C" fn(u32) -> Status,
    pub disable: extern "C" fn(u32) -> Status,
    pub flush_all: extern "C" fn(u32) -> Status,
    pub get_dropped: extern "C" fn(usize, u32, &mut usize) -> Status,
    pub next_record: unsafe extern "C" fn(*const u8, usize, &mut *const u8) -> Status,
}

impl Api {
    /// Opens the first of `paths` that can be opened, for good.
    pub fn open(paths: &[PathBuf]) -> Result<&'static Self, String> {
        let mut refusal = None;
        for path in paths {
            // SAFETY: it is CUPTI, whose constructors may run at any time.
            match unsafe { Library::new(path.as_os_str()) } {
                Ok(library) => {
                    let api = Self::bind(Box::leak(Box::new(library)), path);
                    return api.map(|api| &*Box::leak(Box::new(api)));
                }
                Err(error) if path.is_absolute() || paths.len() == 1 => {
                    let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
                    refusal.get_or_insert(format!("{} cannot be loaded ({cause})", path.display()));
                }
                Err(_) => {}
            }
        }
        Err(refusal.unwrap_or_else(|| {
            "no libcupti of CUDA 12 or 13 was found; install the package nvidia-cuda-cupti, or set STEPLENS_CUPTI"
                .into()
        }))
    }

    fn bind(library: &'static Library, path: &Path) -> Result<Self, String> {
        macro_rules! function {
            ($name:literal) => {
                // SAFETY: the field has the function's type, and the library is never closed.
                *unsafe { library.get($name) }.map_err(|_| format!("{} has no {}", path.display(), $name))?
            };
        }
        Ok(Self {
            path: path.to_owned(),
            get_version: function!("cuptiGetVersion"),
            get_result_string: function!("cuptiGetResultString"),
            get_callback_name: function!("cuptiGetCallbackName"),
            get_timestamp: function!("cuptiGetTimestamp"),
            register_clock: function!("cuptiActivityRegisterTimestampCallback"),
            set_thread_id_type: function!("cuptiSetThreadIdType"),
            subscribe: function!("cuptiSubscribe"),
            unsubscribe: function!("cuptiUnsubscribe"),
            enable_callback: function!("cuptiEnableCallback"),
            register_buffers: function!("cuptiActivityRegisterCallbacks"),
            enable: function!("cuptiActivityEnable"),
            enable_and_dump: function!("cuptiActivityEnableAndDump"),
            disable: function!("cuptiActivityDisable"),
            flush_all: function!("cuptiActivityFlushAll"),
            get_dropped: function!("cuptiActivityGetNumDroppedRecords"),
            next_record: function!("cuptiActivityGetNextRecord"),
        })
    }

    pub fn callback_name(&self, domain: u32, cbid: u32) -> Option<&'static str> {
        text(|name| (self.get_callback_name)(domain, cbid, name))
    }

    /// Turns a status into a reason for the user.
    pub fn check(&self, status: Status) -> Result<(), String> {
        let path = self.path.display();
        match status {
            SUCCESS => Ok(()),
            HAS_SUBSCRIBER => Err("another tool holds CUPTI, such as Nsight, torch.profiler or JAX's profiler".into()),
            NOT_INITIALIZED | UNKNOWN => {
                Err(format!("{path} found no NVIDIA driver that it can use (CUPTI error {status})"))
            }
            _ => {
                let name = text(|name| (self.get_result_string)(status, name)).unwrap_or("no name");
                Err(format!("{path} gave CUPTI error {status} ({name})"))
            }
        }
    }
}

fn text(ask: impl FnOnce(&mut *const c_char) -> Status) -> Option<&'static str> {
    let mut pointer = null();
    (ask(&mut pointer) == SUCCESS).then_some(())?;
    // SAFETY: CUPTI's names are constants.
    std::str::from_utf8(unsafe { system::text(pointer) }?).ok()
}
