//! What is kept for each of the program's threads.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};

use steplens_channel::{Entry, Writer};

use crate::nvtx::Ranges;
use crate::python::Stacks;
use crate::system;
use crate::target::Target;

thread_local! {
    // Rust would drop the main thread's before the program's exit handlers, which may still use NVTX. A key of
    // pthread's frees the others.
    static OWN: Cell<*mut RefCell<Thread>> = const { Cell::new(null_mut()) };
}

#[derive(Default)]
pub struct Thread {
    pub ranges: Ranges,
    pub outlet: Outlet,
}

/// A thread's way to the target, and all that it has told that.
#[derive(Default)]
pub struct Outlet(Option<Connection>);

pub struct Connection {
    target: &'static Target,
    writer: Writer,
    stacks: Option<Stacks>,
    /// The correlation id of the last launch.
    pub last_launch: u32,
}

/// Gives `None` if the thread is in here already, as when a signal handler calls NVTX.
#[inline]
pub fn with<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    let own = Some(OWN.get()).filter(|own| !own.is_null()).unwrap_or_else(create);
    // SAFETY: it is this thread's, and `destroy` takes it out of `OWN` first.
    let mut thread = unsafe { &*own }.try_borrow_mut().ok()?;
    Some(work(&mut thread))
}

/// Sends an entry from the calling thread, or counts it as dropped.
pub fn send(target: &'static Target, entry: &Entry<'_>) -> bool {
    with(|thread| thread.outlet.to(target).send(entry)).unwrap_or(false)
}

#[cold]
fn create() -> *mut RefCell<Thread> {
    const NO_KEY: u64 = u64::MAX;
    static KEY: AtomicU64 = AtomicU64::new(NO_KEY);
    let (own, mut key) = (Box::into_raw(Box::default()), 0);
    OWN.set(own);
    // SAFETY: the library stays loaded, and `destroy` gets what is stored here. Threads that race each keep their key.
    unsafe {
        match KEY.load(Ordering::Acquire) {
            NO_KEY if libc::pthread_key_create(&mut key, Some(destroy)) != 0 => return own,
            NO_KEY => KEY.store(key.into(), Ordering::Release),
            known => key = known as libc::pthread_key_t,
        }
        libc::pthread_setspecific(key, own.cast());
    }
    own
}

unsafe extern "C" fn destroy(own: *mut c_void) {
    OWN.set(null_mut());
    // SAFETY: `create` made it, and the thread is past its last use.
    let thread = unsafe { Box::from_raw(own.cast::<RefCell<Thread>>()) }.into_inner();
    if let Some(connection) = thread.outlet.0 {
        system::contained((), || connection.close());
    }
}

impl Outlet {
    #[inline]
    pub fn to(&mut self, target: &'static Target) -> &mut Connection {
        if let Some(earlier) = self.0.take_if(|connection| connection.target.id != target.id) {
            earlier.close();
        }
        self.0.get_or_insert_with(|| Connection {
            target,
            writer: Writer::new(target.log, system::thread_id()),
            stacks: None,
            last_launch: 0,
        })
    }
}

impl Connection {
    /// Sends an entry, or counts it as dropped.
    #[inline]
    pub fn send(&mut self, entry: &Entry<'_>) -> bool {
        let is_sent = self.try_send(entry);
        if !is_sent {
            self.target.count_dropped();
        }
        is_sent
    }

    #[inline]
    pub fn try_send(&mut self, entry: &Entry<'_>) -> bool {
        self.writer.write(entry)
    }

    /// The id of the thread's Python stack, or 0.
    pub fn python_stack(&mut self) -> u32 {
        if self.stacks.is_none() {
            self.stacks = Stacks::for_this_thread();
        }
        self.stacks.as_mut().and_then(|stacks| stacks.current(&mut self.writer)).unwrap_or(0)
    }

    #[cold]
    fn close(mut self) {
        // In a forked child, the log is still the parent's.
        if Target::present().is_some_and(|target| std::ptr::eq(target.log, self.target.log)) {
            if self.stacks.is_some() {
                self.writer.write(&Entry::Forget);
            }
            self.writer.seal();
        }
    }
}
