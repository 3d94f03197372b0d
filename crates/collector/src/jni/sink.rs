//! Gives frames to `steplens.Session.write`, from the collector's writer thread.

use std::ffi::c_void;
use std::ptr::null_mut;

use jni_sys::{JNI_OK, JNI_VERSION_1_6, JavaVM, JavaVMAttachArgs, jlong, jmethodID, jobject, jvalue};

use super::env::{Env, call};
use crate::Sink;

pub struct JavaSink {
    vm: *mut JavaVM,
    /// A global reference, which also keeps `write` valid.
    session: jobject,
    write: jmethodID,
    /// Whether it was we who attached the thread that calls and drops this.
    has_attached: bool,
}

// SAFETY: the VM, global references and method ids are good on any thread.
unsafe impl Send for JavaSink {}

impl JavaSink {
    /// # Safety
    /// `session` is a live reference to a `steplens.Session`.
    pub unsafe fn new(env: Env, session: jobject) -> Option<Self> {
        let (mut vm, signature) = (null_mut(), c"(Ljava/nio/ByteBuffer;)Ljava/lang/String;");
        // SAFETY: each result is checked before the next call, so none is made with an exception pending.
        unsafe {
            call!(env.raw, GetJavaVM, &mut vm).filter(|&status| status == JNI_OK)?;
            let class = call!(env.raw, GetObjectClass, session)?;
            let write = call!(env.raw, GetMethodID, class, c"write".as_ptr(), signature.as_ptr());
            let write = write.filter(|method| !method.is_null())?;
            let session = call!(env.raw, NewGlobalRef, session).filter(|session| !session.is_null())?;
            Some(Self { vm, session, write, has_attached: false })
        }
    }

    /// Attaches as a daemon, so that the JVM never waits for this thread in order to exit.
    fn env(&mut self) -> Option<Env> {
        let (mut raw, name) = (null_mut::<c_void>(), c"steplens-writer".as_ptr().cast_mut());
        let mut arguments = JavaVMAttachArgs { version: JNI_VERSION_1_6, name, group: null_mut() };
        // SAFETY: the JVM only reads the arguments, and the thread stays attached until this is dropped.
        unsafe {
            if call!(self.vm, GetEnv, &mut raw, JNI_VERSION_1_6)? != JNI_OK {
                let status = call!(self.vm, AttachCurrentThreadAsDaemon, &mut raw, (&raw mut arguments).cast());
                status.filter(|&status| status == JNI_OK)?;
                self.has_attached = true;
            }
            Some(Env::new(raw.cast()))
        }
    }
}

impl Sink for JavaSink {
    fn write(&mut self, frame: &[u8]) -> Result<(), String> {
        let env = self.env().ok_or("the JVM refused the writer's thread")?;
        let (bytes, size) = (frame.as_ptr().cast_mut().cast(), frame.len() as jlong);
        // SAFETY: `Session.write` only copies the buffer, and keeps no reference to it. This thread never returns to
        // Java, so it frees its local references itself.
        unsafe {
            let buffer = call!(env.raw, NewDirectByteBuffer, bytes, size).unwrap_or(null_mut());
            if env.caught_exception() || buffer.is_null() {
                return Err("the JVM has no memory for a frame".into());
            }
            let failure = call!(env.raw, CallObjectMethodA, self.session, self.write, &jvalue { l: buffer });
            let has_thrown = env.caught_exception();
            call!(env.raw, DeleteLocalRef, buffer);
            let failure = failure.filter(|_| !has_thrown).ok_or("the writer threw an exception")?;
            // The first failure is the last call, so its reference can wait until the thread is detached.
            env.text(failure).map_or(Ok(()), Err)
        }
    }

    /// Java closes the writer, on the thread that calls `shutdown`.
    fn close(&mut self) -> Result<(), String> {
        Ok(())
    }
}

impl Drop for JavaSink {
    fn drop(&mut self) {
        let Some(env) = self.env() else { return };
        // SAFETY: the reference is not used again, and a thread that we attached has no Java frames now.
        unsafe {
            call!(env.raw, DeleteGlobalRef, self.session);
            if self.has_attached {
                call!(self.vm, DetachCurrentThread);
            }
        }
    }
}
