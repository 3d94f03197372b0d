//! Runs a call on threads of its own, while the caller waits without the GIL and can be interrupted.
//!
//! No thread outlives its call, and a fork waits for the calls under way. So a child inherits neither a pool whose
//! threads are gone nor a lock that nobody will release.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadBuilder, ThreadPoolBuilder};

use crate::fault::Fault;

/// That of a main thread, on which the command line runs the same code.
const STACK_BYTES: usize = 8 << 20;
/// How often signals are looked for.
const TICK: Duration = Duration::from_millis(20);

// Both grow only under the GIL, so a call and a fork cannot each miss the other.
static CALLS: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// Tells work that nobody waits for it any more.
#[derive(Debug, Default)]
pub struct Call {
    is_abandoned: AtomicBool,
    is_done: AtomicBool,
}

impl Call {
    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(SeqCst)
    }
}

/// After an interrupt, `work` goes on until it notices. A file that is being read is thus there for the next call.
pub fn call<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Call) -> Result<T, Fault> + Send + 'static,
) -> PyResult<T> {
    wait_for_none(py, &FORKS);
    CALLS.fetch_add(1, SeqCst);
    let call = Arc::new(Call::default());
    let (shared, caller) = (Arc::clone(&call), thread::current());
    let spawned = thread::Builder::new().name("steplens".to_owned()).spawn(move || {
        let result = catch_unwind(AssertUnwindSafe(|| in_pool(|| work(&shared))));
        CALLS.fetch_sub(1, SeqCst);
        shared.is_done.store(true, SeqCst);
        caller.unpark();
        result
    });
    let worker = spawned.map_err(|error| {
        CALLS.fetch_sub(1, SeqCst);
        no_threads(error)
    })?;
    while !call.is_done.load(SeqCst) {
        py.detach(|| thread::park_timeout(TICK));
        py.check_signals().inspect_err(|_| call.is_abandoned.store(true, SeqCst))?;
    }
    Ok(py.detach(|| worker.join()).flatten().map_err(bug)??)
}

fn in_pool<T: Send>(work: impl FnOnce() -> Result<T, Fault> + Send) -> Result<T, Fault> {
    let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES);
    pool.build_scoped(ThreadBuilder::run, |pool| pool.install(work)).map_err(no_threads)?
}

fn no_threads(error: impl std::fmt::Display) -> Fault {
    Fault::Input(format!("cannot start a thread: {error}"))
}

fn bug(panic: Box<dyn Any + Send>) -> Fault {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    Fault::Bug(text.unwrap_or("a thread panicked").to_owned())
}

fn wait_for_none(py: Python<'_>, count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        py.detach(|| thread::sleep(Duration::from_millis(1)));
    }
}

/// Holds new calls back, and waits for the others.
#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    FORKS.fetch_add(1, SeqCst);
    wait_for_none(py, &CALLS);
}

/// Lets calls begin again.
#[pyfunction]
pub fn after_fork(is_child: bool) {
    // The hooks can be registered in the midst of another thread's fork, which then calls only this one.
    let _ = FORKS.fetch_update(SeqCst, SeqCst, |forks| Some(if is_child { 0 } else { forks.saturating_sub(1) }));
}
