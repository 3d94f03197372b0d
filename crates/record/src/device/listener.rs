//! A thread that empties the logs of the job's processes, so that a flood of ranges delays no sample.
//!
//! It turns NVTX's entries into frames, and passes the rest on. If the recorder falls behind, this thread waits, the
//! logs fill up, and the job counts what it drops.

use std::collections::BTreeMap;
use std::io;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use steplens_activity::{Dropped, FrameEncoder};
use steplens_channel::{Log, Reader, switch, transcribe};
use steplens_probe::wire::Owner;

use crate::shared::{Mapped, Shared, is_gone};

/// While a process has a lane, and while none has. A log holds 0.1 s of the fastest thread's ranges.
const BUSY_POLL: Duration = Duration::from_millis(10);
const IDLE_POLL: Duration = Duration::from_millis(40);
const FRAME_PERIOD: Duration = Duration::from_millis(100);
const FRAME_BYTES: usize = 1 << 20;
const BACKLOG: usize = 64;

pub enum News {
    /// Of NVTX, or of what was dropped.
    Frame(Vec<u8>),
    /// The other entries of a thread, encoded.
    Entries(u32, Vec<u8>),
    /// The process has ended, and all that it said has come.
    Gone,
}

pub struct Listener {
    shared: Arc<Shared<Log>>,
    news: Receiver<(Owner, News)>,
    thread: Thread,
    has_ended: bool,
}

impl Listener {
    pub fn start(is_paused: bool) -> io::Result<Self> {
        let (shared, (sender, news)) = (Arc::new(Shared::new()?), sync_channel(BACKLOG));
        let listened = Arc::clone(&shared);
        let thread = thread::Builder::new().name("listener".into()).spawn(move || listen(&listened, &sender))?;
        let listener = Self { shared, news, thread: thread.thread().clone(), has_ended: false };
        listener.set_paused(is_paused);
        Ok(listener)
    }

    pub fn path(&self) -> String {
        self.shared.path()
    }

    pub fn set_paused(&self, is_paused: bool) {
        if !self.has_ended {
            self.shared.directory.paused.store(if is_paused { switch::PAUSED } else { switch::ON }, Release);
        }
    }

    pub fn end(&mut self) {
        self.has_ended = true;
        self.shared.directory.paused.store(switch::OVER, Release);
        self.thread.unpark();
    }

    /// After the end this waits, until there is no more.
    pub fn next(&self) -> Option<(Owner, News)> {
        if self.has_ended { self.news.recv().ok() } else { self.news.try_recv().ok() }
    }

    pub fn turned_away(&self) -> u32 {
        self.shared.directory.turned_away.load(Relaxed)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.end();
    }
}

fn listen(shared: &Shared<Log>, sender: &SyncSender<(Owner, News)>) {
    let (mut lines, mut last_frames) = (BTreeMap::new(), Instant::now());
    loop {
        let is_over = shared.directory.paused.load(Acquire) == switch::OVER;
        for (owner, index) in shared.directory.owners() {
            if !lines.contains_key(&owner)
                && let Ok(log) = shared.lane(index)
            {
                lines.insert(owner, Line { index, log, reader: Reader::default(), encoder: FrameEncoder::new() });
            }
        }
        let is_due = is_over || last_frames.elapsed() >= FRAME_PERIOD;
        if is_due {
            last_frames = Instant::now();
        }
        lines.retain(|&owner, line| {
            let (is_last, mut send) = (is_due && is_gone(owner.pid), |news| drop(sender.send((owner, news))));
            line.read(owner.pid, is_due, &mut send);
            let is_released = is_last && shared.release(line.index).is_ok();
            is_released.then(|| send(News::Gone));
            !is_released
        });
        if is_over {
            return;
        }
        thread::park_timeout(if lines.is_empty() { IDLE_POLL } else { BUSY_POLL });
    }
}

/// The line to one process.
struct Line {
    index: usize,
    log: Mapped<Log>,
    reader: Reader,
    encoder: FrameEncoder,
}

impl Line {
    fn read(&mut self, pid: u32, closes_frame: bool, send: &mut impl FnMut(News)) {
        let (encoder, mut thread, mut entries) = (&mut self.encoder, 0, Vec::new());
        self.reader.read(&self.log, |tid, entry| {
            if !transcribe(&entry, pid, tid, encoder) {
                if !entries.is_empty() && (tid != thread || entries.len() >= FRAME_BYTES) {
                    send(News::Entries(thread, take(&mut entries)));
                }
                thread = tid;
                entry.encode(&mut entries);
            } else if encoder.len() >= FRAME_BYTES {
                send(News::Frame(encoder.finish().to_vec()));
            }
        });
        if !entries.is_empty() {
            send(News::Entries(thread, entries));
        }
        if closes_frame && let num_dropped @ 1.. = self.log.dropped.swap(0, Relaxed) {
            encoder.push(&Dropped { num_dropped });
        }
        if closes_frame && !encoder.is_empty() {
            send(News::Frame(encoder.finish().to_vec()));
        }
    }
}
