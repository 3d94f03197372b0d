//! The life of a session, of which a process has one at a time.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::cupti::Cupti;
use crate::fork::{self, Abandonable};
use crate::target::Target;
use crate::writer::{self, Request, Shared, Writer};
use crate::{Config, Cuda, Error, Sink, nvtx, system};

static SESSION: Abandonable<Option<Session>> = Abandonable::new();

struct Session {
    shared: Arc<Shared>,
    requests: Sender<Request>,
    writer: JoinHandle<()>,
}

/// Writes the stream's header and gets ready, but collects nothing yet. Gives a sentence for each thing that will be
/// missing. A failure leaves no thread behind.
///
/// It sets `NVTX_INJECTION64_PATH`, so call it before the program's first use of NVTX, and before other threads read
/// the environment.
pub fn init(sink: Box<dyn Sink>, config: &Config) -> Result<Vec<String>, Error> {
    locked(|session| {
        if session.is_some() {
            return Err(Error::AlreadyInitialized);
        }
        let mut notes = Vec::new();
        let cupti = match (config.cuda != Cuda::Off).then(|| Cupti::attach(config, false)).transpose() {
            Err(reason) if config.cuda == Cuda::Required => return Err(Error::NoCuda(reason)),
            cupti => cupti.map_err(|reason| notes.push(Error::NoCuda(reason).to_string())).ok().flatten(),
        };
        let Some(target) = Target::begin() else {
            cupti.iter().for_each(Cupti::detach);
            return Err(Error::System("there is no memory for its buffers".into()));
        };
        notes.extend(nvtx::advertise().err());
        *session = Some(Session::begin(target, cupti, sink, config)?);
        Ok(notes)
    })
}

/// Turns collection on. A repeat is harmless.
pub fn start() -> Result<(), Error> {
    locked(|session| session.as_ref().ok_or(Error::NotInitialized)?.set_on(true))
}

/// Turns collection off, and returns once the sink has every record that is complete.
pub fn stop() -> Result<(), Error> {
    locked(|session| session.as_ref().ok_or(Error::NotInitialized)?.set_on(false))
}

/// Writes the rest, closes the sink and ends the writer thread. [`init`] may follow. Without a session it does nothing.
pub fn shutdown() -> Result<(), Error> {
    locked(|session| session.take().map_or(Ok(()), Session::end))
}

/// Collects CUDA's activity for the recorder, which says when.
pub fn inject(target: &'static Target, sink: Box<dyn Sink>, config: &Config) -> Result<(), Error> {
    locked(|session| {
        if session.is_none() {
            let cupti = Cupti::attach(config, true).map_err(Error::NoCuda)?;
            *session = Some(Session::begin(target, Some(cupti), sink, config)?);
        }
        Ok(())
    })
}

/// Like [`shutdown`], but a writer that is stuck holds up the program for no longer than `patience`.
pub fn leave(patience: Duration) {
    let _ = locked(|session| {
        let (answer, answered) = channel();
        session.take().map(|session| session.requests.send(Request::Finish(answer)));
        let _ = answered.recv_timeout(patience);
        Ok(())
    });
}

pub fn forked() {
    SESSION.abandon();
}

fn locked<T>(work: impl FnOnce(&mut Option<Session>) -> Result<T, Error>) -> Result<T, Error> {
    if writer::is_calling() {
        return Err(Error::CalledFromSink);
    }
    fork::prepare();
    system::contained(None, || Some(work(&mut SESSION.lock()))).unwrap_or_else(|| Err(fault()))
}

fn fault() -> Error {
    Error::System("it has a fault".into())
}

impl Session {
    fn begin(
        target: &'static Target,
        cupti: Option<Cupti>,
        sink: Box<dyn Sink>,
        config: &Config,
    ) -> Result<Self, Error> {
        let shared = Arc::new(Shared { target, cupti, failure: Default::default() });
        // While the driver starts, only its own thread can call CUPTI without waiting for that to end.
        shared.follow();
        let ((requests, received), (started, has_started)) = (channel(), channel());
        let writer = Writer::new(Arc::clone(&shared), sink, config);
        let writer = system::spawn("steplens-writer", move || writer.run(&received, started)).map_err(|error| {
            target.end();
            shared.follow();
            shared.cupti.iter().for_each(Cupti::detach);
            Error::System(format!("no thread could be started: {error}"))
        })?;
        let session = Self { shared, requests, writer };
        // A new thread may need the loader, which the driver holds if a library's constructor started it.
        if !target.is_recorder() {
            let _ = has_started.recv();
        }
        if session.shared.failure.get().is_some() { session.end().and(Err(fault())) } else { Ok(session) }
    }

    fn set_on(&self, is_on: bool) -> Result<(), Error> {
        let target = Some(self.shared.target).filter(|target| !target.is_recorder()).ok_or(Error::NotInitialized)?;
        target.set_on(is_on);
        self.shared.follow();
        let (answer, answered) = channel();
        // At a start this only wakes the writer.
        self.requests.send(Request::Flush(answer)).map_err(|_| fault())?;
        if !is_on {
            let _ = answered.recv();
        }
        self.shared.failure.get().cloned().map_or(Ok(()), Err)
    }

    fn end(self) -> Result<(), Error> {
        drop(self.requests);
        let ended = self.writer.join().map_err(|_| fault());
        self.shared.target.end();
        self.shared.failure.get().cloned().map_or(ended, Err)
    }
}
