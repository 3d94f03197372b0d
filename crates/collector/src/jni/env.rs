//! Strings and exceptions, across JNI.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use jni_sys::{JNIEnv, jstring};

/// Calls a function of a `JNIEnv` or a `JavaVM`. None if the JVM lacks it.
macro_rules! call {
    ($table:expr, $function:ident $(, $argument:expr)*) => {
        (**$table).$function.map(|function| function($table $(, $argument)*))
    };
}
pub(super) use call;

/// The calling thread's way into the JVM.
#[derive(Clone, Copy)]
pub struct Env {
    pub raw: *mut JNIEnv,
}

impl Env {
    /// # Safety
    /// `raw` is the calling thread's, and the thread stays attached while the result is used.
    pub unsafe fn new(raw: *mut JNIEnv) -> Self {
        Self { raw }
    }

    /// # Safety
    /// `string` is null or a live reference to a `String`.
    pub unsafe fn text(self, string: jstring) -> Option<String> {
        if string.is_null() {
            return None;
        }
        // SAFETY: `units` has room for the whole string.
        unsafe {
            let length = call!(self.raw, GetStringLength, string)?;
            let mut units = vec![0; usize::try_from(length).ok()?];
            call!(self.raw, GetStringRegion, string, 0, length, units.as_mut_ptr())?;
            Some(String::from_utf16_lossy(&units))
        }
    }

    /// Null, with an exception pending, if the JVM has no memory.
    pub fn string(self, text: &str) -> jstring {
        // SAFETY: the text is encoded as JNI wants it.
        unsafe { call!(self.raw, NewStringUTF, modified_utf8(text).as_ptr()) }.unwrap_or(null_mut())
    }

    /// An exception that is pending already goes first.
    pub fn throw(self, class: &CStr, message: &str) {
        // SAFETY: no exception is pending at either call, and the text is encoded as JNI wants it.
        unsafe {
            if call!(self.raw, ExceptionCheck) == Some(0)
                && let Some(class) = call!(self.raw, FindClass, class.as_ptr()).filter(|class| !class.is_null())
            {
                call!(self.raw, ThrowNew, class, modified_utf8(message).as_ptr());
            }
        }
    }

    /// Prints and clears the pending exception, if there is one.
    pub fn caught_exception(self) -> bool {
        // SAFETY: both may be called with an exception pending.
        unsafe { call!(self.raw, ExceptionCheck) != Some(0) && call!(self.raw, ExceptionDescribe).is_some() }
    }
}

/// JNI's encoding: each UTF-16 unit on its own, and zero as two bytes.
fn modified_utf8(text: &str) -> CString {
    let mut bytes = Vec::with_capacity(text.len() + 1);
    for unit in text.encode_utf16() {
        let tail = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
        match unit {
            1..0x80 => bytes.push(unit as u8),
            0 | 0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }
    CString::new(bytes).unwrap_or_default()
}
