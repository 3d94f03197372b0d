//! The functions of `include/steplens.h`, which documents them.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::{Config, Cuda, Error, Sink, system};

const OK: c_int = 0;
const ERROR_ARGUMENT: c_int = 5;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Writer {
    write: Option<unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> c_int>,
    close: Option<unsafe extern "C" fn(*mut c_void) -> c_int>,
    context: *mut c_void,
}

// SAFETY: the header says that it is called on our thread.
unsafe impl Send for Writer {}

impl Sink for Writer {
    fn write(&mut self, frame: &[u8]) -> Result<(), String> {
        // SAFETY: as the header says.
        check("write", self.write.map(|write| unsafe { write(self.context, frame.as_ptr().cast(), frame.len()) }))
    }

    fn close(&mut self) -> Result<(), String> {
        // SAFETY: as the header says.
        check("close", self.close.map(|close| unsafe { close(self.context) }))
    }
}

fn check(function: &str, status: Option<c_int>) -> Result<(), String> {
    status.filter(|&status| status != 0).map_or(Ok(()), |status| Err(format!("{function} returned {status}")))
}

#[repr(C)]
struct Settings {
    struct_size: usize,
    buffer_bytes: usize,
    flush_period_millis: u32,
    async_allocations: u32,
    cuda: u32,
    cupti_path: *const c_char,
}

/// # Safety
/// `settings` is null, or as large as it says.
unsafe fn config(settings: *const Settings) -> Result<Config, &'static str> {
    // SAFETY: the caller's promise. The size comes first, and the path is null or a C string.
    let (settings, path) = unsafe {
        match settings.cast::<usize>().as_ref() {
            None => return Ok(Config::default()),
            Some(&size) if size < size_of::<Settings>() => return Err("begin with STEPLENS_CONFIG_DEFAULT"),
            Some(_) => (&*settings, system::text((*settings).cupti_path)),
        }
    };
    let choices = [Cuda::IfAvailable, Cuda::Required, Cuda::Off];
    Ok(Config {
        buffer_bytes: Some(settings.buffer_bytes).filter(|&bytes| bytes != 0).ok_or("buffer_bytes is 0")?,
        flush_period: Some(Duration::from_millis(settings.flush_period_millis.into())),
        async_allocations: settings.async_allocations != 0,
        cuda: *choices.get(settings.cuda as usize).ok_or("cuda is no STEPLENS_CUDA_ value")?,
        cupti_path: path.map(|path| OsStr::from_bytes(path).into()),
    })
}

fn answer(status: c_int, message: String) -> c_int {
    let _ = MESSAGE.try_with(|slot| slot.replace(CString::new(message).unwrap_or_default()));
    status
}

fn report(result: Result<String, Error>) -> c_int {
    let status = match result {
        Ok(_) => OK,
        Err(Error::AlreadyInitialized | Error::NotInitialized | Error::CalledFromSink) => 1,
        Err(Error::NoCuda(_)) => 2,
        Err(Error::Sink(_)) => 3,
        Err(Error::System(_)) => 4,
    };
    answer(status, result.unwrap_or_else(|error| error.to_string()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn steplens_init(writer: Option<&Writer>, settings: *const Settings) -> c_int {
    static HAS_EXIT_HANDLER: AtomicBool = AtomicBool::new(false);
    let writer = writer.filter(|writer| writer.write.is_some()).ok_or("there is no write function");
    // SAFETY: as the header says.
    let (writer, config) = match writer.and_then(|writer| Ok((*writer, unsafe { config(settings) }?))) {
        Ok(arguments) => arguments,
        Err(reason) => return answer(ERROR_ARGUMENT, reason.to_owned()),
    };
    let notes = crate::init(Box::new(writer), &config);
    if notes.is_ok() && !HAS_EXIT_HANDLER.swap(true, Ordering::Relaxed) {
        system::at_exit(shut_down_at_exit);
    }
    report(notes.map(|notes| notes.join("; ")))
}

extern "C" fn shut_down_at_exit() {
    let _ = crate::shutdown();
}

#[unsafe(no_mangle)]
extern "C" fn steplens_start() -> c_int {
    report(crate::start().map(|()| String::new()))
}

#[unsafe(no_mangle)]
extern "C" fn steplens_stop() -> c_int {
    report(crate::stop().map(|()| String::new()))
}

#[unsafe(no_mangle)]
extern "C" fn steplens_shutdown() -> c_int {
    report(crate::shutdown().map(|()| String::new()))
}

#[unsafe(no_mangle)]
extern "C" fn steplens_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
