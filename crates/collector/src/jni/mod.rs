//! The native methods of the Java class `steplens.Collector`.
//!
//! Every function here is called by the JVM, on a thread of its own and with that thread's `JNIEnv`. Whatever could
//! panic is contained, and becomes an exception.

#![allow(unsafe_code)]

mod env;
mod sink;

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use jni_sys::{JNIEnv, JNINativeMethod, jboolean, jclass, jint, jlong, jobject, jstring};

use self::env::{Env, call};
use self::sink::JavaSink;
use crate::{Config, Cuda, Error, system};

type Register = unsafe extern "system" fn(*mut JNIEnv, jclass) -> jboolean;

/// Binds the class to the copy of this library at `path`, which may be this one.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_steplens_Collector_bind(raw: *mut JNIEnv, class: jclass, path: jstring) -> jboolean {
    // SAFETY: the JVM passes what the method declares. `RTLD_NOLOAD` finds only a library that is loaded already, and
    // only copies of this one export that name. The handle is kept, so the copy outlives its class loader.
    unsafe {
        answer(raw, 0, |env| {
            let Some(path) = env.text(path).and_then(|path| CString::new(path).ok()) else { return Ok(0) };
            let copy = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let register = if copy.is_null() { copy } else { libc::dlsym(copy, c"steplens_java_register".as_ptr()) };
            Ok(std::mem::transmute::<*mut c_void, Option<Register>>(register).map_or(0, |it| it(raw, class)))
        })
    }
}

/// Copies from other releases call this. If their class has other methods, the JVM throws `NoSuchMethodError`.
#[unsafe(no_mangle)]
unsafe extern "system" fn steplens_java_register(raw: *mut JNIEnv, class: jclass) -> jboolean {
    let method = |name: &CStr, signature: &CStr, function: *mut c_void| JNINativeMethod {
        name: name.as_ptr().cast_mut(),
        signature: signature.as_ptr().cast_mut(),
        fnPtr: function,
    };
    let methods = [
        method(c"init", c"(Lsteplens/Session;JIZILjava/lang/String;)Ljava/lang/String;", init as _),
        method(c"start", c"()V", start as _),
        method(c"stop", c"()V", stop as _),
        method(c"shutdown", c"()V", shutdown as _),
    ];
    // SAFETY: each function takes what its signature says, and the JVM only reads the names.
    unsafe { (call!(raw, RegisterNatives, class, methods.as_ptr(), methods.len() as jint) == Some(0)).into() }
}

unsafe extern "system" fn init(
    raw: *mut JNIEnv,
    _: jclass,
    session: jobject,
    buffer_bytes: jlong,
    flush_millis: jint,
    async_allocations: jboolean,
    cuda: jint,
    cupti_path: jstring,
) -> jstring {
    // SAFETY: the JVM passes what the method declares.
    unsafe {
        answer(raw, null_mut(), |env| {
            let config = Config {
                buffer_bytes: usize::try_from(buffer_bytes).unwrap_or(1),
                flush_period: (flush_millis > 0).then(|| Duration::from_millis(flush_millis as u64)),
                async_allocations: async_allocations != 0,
                // The order of `Profiler.Cuda`.
                cuda: match cuda {
                    1 => Cuda::Required,
                    2 => Cuda::Off,
                    _ => Cuda::IfAvailable,
                },
                cupti_path: env.text(cupti_path).map(Into::into),
            };
            let sink = JavaSink::new(env, session).ok_or_else(|| Error::System("the JVM refused its writer".into()))?;
            let notes = crate::init(Box::new(sink), &config)?;
            let notes = env.string(&notes.join("\n"));
            if notes.is_null() {
                // The caller gets an OutOfMemoryError, and so takes it that nothing has begun.
                crate::shutdown()?;
            }
            Ok(notes)
        })
    }
}

unsafe extern "system" fn start(raw: *mut JNIEnv, _: jclass) {
    // SAFETY: the JVM passes this thread's environment.
    unsafe { answer(raw, (), |_| crate::start()) }
}

unsafe extern "system" fn stop(raw: *mut JNIEnv, _: jclass) {
    // SAFETY: the JVM passes this thread's environment.
    unsafe { answer(raw, (), |_| crate::stop()) }
}

unsafe extern "system" fn shutdown(raw: *mut JNIEnv, _: jclass) {
    // SAFETY: the JVM passes this thread's environment.
    unsafe { answer(raw, (), |_| crate::shutdown()) }
}

/// What `work` gives, or else `ignored` with an exception pending.
///
/// # Safety
/// `raw` is the calling thread's environment.
unsafe fn answer<T>(raw: *mut JNIEnv, ignored: T, work: impl FnOnce(Env) -> Result<T, Error>) -> T {
    // SAFETY: the caller's promise.
    let env = unsafe { Env::new(raw) };
    let result = system::contained(Err(Error::System("it has a fault".into())), || work(env));
    result.unwrap_or_else(|error| {
        let class = match error {
            Error::AlreadyInitialized | Error::NotInitialized | Error::CalledFromSink => {
                c"java/lang/IllegalStateException"
            }
            _ => c"java/lang/RuntimeException",
        };
        env.throw(class, &error.to_string());
        ignored
    })
}
