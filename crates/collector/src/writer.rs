//! The writer thread: reads CUPTI's buffers and NVTX's log, and gives frames to the sink.

use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use steplens_activity::{Dropped, FrameEncoder, Header};
use steplens_channel::{Reader, transcribe};

use crate::cupti::Cupti;
use crate::target::Target;
use crate::{Config, Error, Sink, link, nvtx};

/// How often records are looked for while collection is on, and while it is not. Nobody has to wake the thread.
const BUSY_POLL: Duration = Duration::from_millis(10);
const IDLE_POLL: Duration = Duration::from_millis(200);
/// A flatbuffer cannot pass 2 GiB.
const LARGEST_FRAME: usize = 1 << 30;

thread_local! {
    static IS_WRITER: Cell<bool> = const { Cell::new(false) };
}

pub fn is_calling() -> bool {
    IS_WRITER.get()
}

/// Each is answered by dropping its sender.
pub enum Request {
    /// Write all that is complete.
    Flush(Sender<()>),
    /// Write all, close the sink and end.
    Finish(Sender<()>),
}

/// What the writer shares with those who call the session.
pub struct Shared {
    pub target: &'static Target,
    pub cupti: Option<Cupti>,
    /// The sink's first error.
    pub failure: OnceLock<Error>,
}

impl Shared {
    /// Makes CUPTI follow the target's switch.
    pub fn follow(&self) {
        if let Some(Err(text)) = self.cupti.as_ref().map(|cupti| cupti.follow(|| self.target.is_on())) {
            if self.target.is_recorder() { link::warn(&text) } else { complain(&text) }
        }
    }

    fn check(&self, result: Result<(), String>) {
        if let Err(error) = result.map_err(Error::Sink) {
            self.target.end();
            self.failure.get_or_init(|| error);
        }
    }
}

/// Unlike `eprintln!`, this does not mind a closed standard error.
fn complain(text: &str) {
    let _ = writeln!(std::io::stderr(), "steplens: {text}");
}

struct Output {
    shared: Arc<Shared>,
    sink: Box<dyn Sink>,
    frame_bytes: usize,
}

impl Output {
    #[inline]
    fn write_if_full(&mut self, encoder: &mut FrameEncoder) {
        if encoder.len() >= self.frame_bytes {
            self.write(encoder);
        }
    }

    fn write(&mut self, encoder: &mut FrameEncoder) {
        let frame = (!encoder.is_empty()).then(|| encoder.finish());
        if let Some(frame) = frame.filter(|_| self.shared.failure.get().is_none()) {
            self.shared.check(self.sink.write(frame));
            // The program may not call us again for hours.
            self.shared.failure.get().inspect(|error| complain(&format!("{error}; collection has stopped")));
        }
    }
}

pub struct Writer {
    output: Output,
    encoder: FrameEncoder,
    /// None where the recorder reads the log.
    reader: Option<Reader>,
    flush_period: Option<Duration>,
}

impl Writer {
    pub fn new(shared: Arc<Shared>, sink: Box<dyn Sink>, config: &Config) -> Self {
        Self {
            reader: (!shared.target.is_recorder()).then(Reader::default),
            output: Output { shared, sink, frame_bytes: config.buffer_bytes.clamp(1, LARGEST_FRAME) },
            encoder: FrameEncoder::new(),
            flush_period: config.flush_period.filter(|period| !period.is_zero()),
        }
    }

    /// Drops `started` once the header is written.
    pub fn run(mut self, requests: &Receiver<Request>, started: Sender<()>) {
        IS_WRITER.set(true);
        let shared = Arc::clone(&self.output.shared);
        self.begin(&shared);
        drop(started);
        let due = |period: Option<Duration>| period.and_then(|period| Instant::now().checked_add(period));
        let mut next_flush = due(self.flush_period);
        let _answer = loop {
            let poll = if shared.target.is_on() || shared.target.is_recorder() { BUSY_POLL } else { IDLE_POLL };
            let until_flush = next_flush.map_or(poll, |time| time.saturating_duration_since(Instant::now()));
            match requests.recv_timeout(poll.min(until_flush)) {
                Ok(Request::Flush(_answer)) => self.flush(&shared, false),
                Ok(Request::Finish(answer)) => break Some(answer),
                Err(RecvTimeoutError::Disconnected) => break None,
                Err(_) if shared.target.is_recorder() && shared.target.is_over() => break None,
                Err(_) if next_flush.is_some_and(|time| time <= Instant::now()) => {
                    next_flush = due(self.flush_period);
                    shared.target.check_recorder();
                    self.flush(&shared, false);
                }
                Err(_) => self.drain(&shared),
            }
            shared.follow();
        };
        self.finish(&shared);
    }

    fn begin(&mut self, shared: &Shared) {
        let Some(reader) = &mut self.reader else { return };
        // A thread may have written just as the last session ended.
        reader.read(shared.target.log, |_, _| ());
        shared.target.log.dropped.store(0, Ordering::Relaxed);
        nvtx::repeat_names(shared.target);
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").ok();
        let host = host.as_ref().map(|host| host.trim().as_bytes());
        let header = Header::new(concat!("steplens ", env!("CARGO_PKG_VERSION")));
        shared.check(self.output.sink.write(&Header { host, process_id: std::process::id(), ..header }.encode()));
    }

    fn drain(&mut self, shared: &Shared) {
        let (Self { output, encoder, reader, .. }, mut lost) = (self, 0);
        if let Some(reader) = reader {
            let pid = std::process::id();
            reader.read(shared.target.log, |tid, entry| {
                transcribe(&entry, pid, tid, encoder);
                output.write_if_full(encoder);
            });
            lost += shared.target.log.dropped.swap(0, Ordering::Relaxed);
        }
        if let Some(cupti) = &shared.cupti {
            lost += cupti.drain(encoder, |encoder| output.write_if_full(encoder)) + cupti.take_dropped();
        }
        if lost != 0 {
            encoder.push(&Dropped { num_dropped: lost });
            output.write_if_full(encoder);
        }
    }

    fn flush(&mut self, shared: &Shared, is_forced: bool) {
        shared.cupti.iter().for_each(|cupti| cupti.flush(is_forced));
        self.drain(shared);
        self.output.write(&mut self.encoder);
    }

    fn finish(mut self, shared: &Shared) {
        if let Some(cupti) = &shared.cupti {
            let _ = cupti.follow(|| false);
        }
        // The recorder still takes NVTX, from the program's later exit handlers.
        if self.reader.is_some() {
            shared.target.end();
        }
        self.flush(shared, true);
        shared.cupti.iter().for_each(Cupti::detach);
        shared.check(self.output.sink.close());
    }
}
