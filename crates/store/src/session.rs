//! The threads and the clients of this process, made when the first URL is used.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use object_store::ObjectStore;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::address::{Bucket, is_setting};
use crate::client::{self, Purpose};
use crate::error::Fault;

/// Enough to decrypt what a fast network card brings.
const MAX_THREADS: usize = 8;

static CURRENT: Mutex<Option<Arc<Session>>> = Mutex::new(None);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Session {
    clients: Mutex<HashMap<(Bucket, Purpose), Arc<dyn ObjectStore>>>,
    runtime: Runtime,
    /// A forked child has none of the threads, and a notebook may set other credentials.
    origin: (u32, Vec<(std::ffi::OsString, std::ffi::OsString)>),
}

/// Ends the threads and closes the connections, for a caller that must be alone in its process. A later use starts anew.
pub fn disconnect() {
    lock(&CURRENT).take();
}

impl Session {
    pub fn current() -> Result<Arc<Self>, Fault> {
        let settings = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_setting));
        let origin = (std::process::id(), settings.collect());
        let mut current = lock(&CURRENT);
        match current.take() {
            Some(session) if session.origin == origin => return Ok(Arc::clone(current.insert(session))),
            // Dropping it would wait for threads that only the parent has.
            Some(session) if session.origin.0 != origin.0 => std::mem::forget(session),
            _ => {}
        }
        let threads = std::thread::available_parallelism().map_or(1, |count| count.get().min(MAX_THREADS));
        let runtime = Builder::new_multi_thread().worker_threads(threads).thread_name("store").enable_all().build();
        let runtime = runtime.map_err(|error| Fault::Local(format!("cannot start a thread: {error}")))?;
        Ok(Arc::clone(current.insert(Arc::new(Self { clients: Mutex::default(), runtime, origin }))))
    }

    pub fn client(&self, bucket: &Bucket, purpose: Purpose) -> Result<Arc<dyn ObjectStore>, Fault> {
        let (mut clients, key) = (lock(&self.clients), (bucket.clone(), purpose));
        let client = clients.get(&key).cloned().map_or_else(|| client::build(bucket, purpose), Ok)?;
        Ok(Arc::clone(clients.entry(key).or_insert(client)))
    }

    /// Runs `work` on the calling thread, or beside it if that thread belongs to another runtime.
    pub fn wait<T: Send>(&self, work: impl Future<Output = T> + Send) -> T {
        if Handle::try_current().is_err() {
            return self.runtime.block_on(work);
        }
        std::thread::scope(|scope| scope.spawn(|| self.runtime.block_on(work)).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
