//! Runs the system trace while the runtime is open, and passes its events on a few times a second.
//!
//! A fetch consumes the events, so the trace is left to the job if that wants it. A forked child never touches its
//! parent's trace, whose lock may have been held at the fork.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, process};

use steplens_channel::neuron::Message;

use super::api::{Find, SystemTrace};
use super::send;
use crate::{link, system};

const INTERVAL: Duration = Duration::from_millis(200);

/// The process that has started a trace, or tried to, since its runtime was last closed.
static OWNER: AtomicU32 = AtomicU32::new(0);
static IS_THE_JOBS: AtomicBool = AtomicBool::new(false);
static CURRENT: Mutex<Option<Arc<Shared>>> = Mutex::new(None);

/// Empty once the trace has been stopped.
type Shared = Mutex<Option<Drain>>;

struct Drain {
    trace: SystemTrace,
    /// Whether the recorder wanted records at the last fetch.
    was_wanted: bool,
    has_gap: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does nothing after its first call for a runtime.
pub fn begin(find: Find) {
    let pid = process::id();
    if OWNER.swap(pid, SeqCst) == pid {
        return;
    }
    std::mem::forget(lock(&CURRENT).take());
    if let Some(Err(reason)) = (!link::is_over()).then(|| start(find)) {
        link::warn(&format!("time on NeuronCores is not recorded: {reason}"));
    }
}

fn start(find: Find) -> Result<(), String> {
    if IS_THE_JOBS.load(SeqCst) || env::var_os("NEURON_RT_INSPECT_ENABLE").is_some_and(|value| value == "1") {
        return Err("the job uses Neuron's system trace itself, which can have only one reader".to_owned());
    }
    let drain = Drain { trace: SystemTrace::start(find)?, was_wanted: link::is_recording(), has_gap: false };
    let shared = Arc::new(Mutex::new(Some(drain)));
    let theirs = Arc::clone(&shared);
    system::spawn("steplens-neuron", move || follow(&theirs)).map_err(|error| format!("no thread: {error}"))?;
    *lock(&CURRENT) = Some(shared);
    send(Message::TraceBegun);
    // Registered after those of the runtime, it runs before them.
    system::at_exit(close_at_exit);
    Ok(())
}

fn follow(shared: &Shared) {
    loop {
        std::thread::sleep(INTERVAL);
        let mut drain = lock(shared);
        if link::is_over() || !drain.as_mut().is_some_and(Drain::fetch) {
            *drain = None;
            return;
        }
    }
}

impl Drain {
    /// Tells whether the trace still works.
    fn fetch(&mut self) -> bool {
        let is_wanted = link::is_recording();
        let is_needed = std::mem::replace(&mut self.was_wanted, is_wanted) || is_wanted;
        let fetched = self.trace.fetch(|json| {
            if is_needed && !json.is_empty() {
                send(Message::Events { json, follows_gap: std::mem::take(&mut self.has_gap) });
            }
        });
        self.has_gap |= !is_needed;
        fetched.inspect_err(|status| give_up(&format!("its system trace failed with status {status}"))).is_ok()
    }
}

/// Fetches the last events and stops the trace. Tells whether there was one.
fn stop() -> bool {
    let shared = (OWNER.load(SeqCst) == process::id()).then(|| lock(&CURRENT).take()).flatten();
    shared.is_some_and(|shared| lock(&shared).take().is_some_and(|mut drain| drain.fetch()))
}

fn give_up(reason: &str) {
    send(Message::TraceGivenUp { time: system::now() });
    link::warn(&format!("time on NeuronCores is recorded only in part: {reason}"));
}

/// Before the runtime is closed.
pub fn close() {
    stop();
    OWNER.store(0, SeqCst);
}

extern "C" fn close_at_exit() {
    system::contained(false, stop);
}

/// Before the job starts the trace.
pub fn leave_to_job() {
    IS_THE_JOBS.store(true, SeqCst);
    if stop() {
        give_up("the job began to use Neuron's system trace itself, which can have only one reader");
    }
}
