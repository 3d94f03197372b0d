//! One recording from its first batch to its last: when to sample, pause, write and stop.

use std::io;

use steplens_recording::{End, Header, Pause, Progress};

use crate::clock::{MS, SECOND, Ticks, nanoseconds, own_cpu};
use crate::control::Request;
use crate::device::Devices;
use crate::journal::{Journal, Output};
use crate::memory::Probe;
use crate::options::Options;
use crate::sampler::Sampler;
use crate::system::procfs;

const WRITE_INTERVAL: u64 = 400 * MS;
/// If the recorder was held up for longer than this, as by Ctrl-Z, its next sample does not stand for that time.
const LONGEST_GAP: u64 = SECOND;

pub struct Session<'a> {
    pub sampler: Sampler,
    probe: Option<Probe>,
    devices: Devices,
    journal: Journal<'a>,
    output: Output,
    ticks: Ticks,
    next_write: u64,
    /// When sampling stopped, unless it is going on.
    paused_since: Option<u64>,
    /// The end of the delay.
    resumes_at: Option<u64>,
    ends_at: u64,
}

impl<'a> Session<'a> {
    pub fn new(
        options: &Options,
        command: Vec<String>,
        sampler: Sampler,
        probe: Option<Probe>,
        devices: Devices,
        mut journal: Journal<'a>,
        output: Output,
    ) -> Self {
        journal.batch.header = Some(Header {
            start_unix_ns: journal.clock.start_unix_ns,
            host: nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned(),
            command: command.iter().map(|word| without_variable(steplens_store::without_credentials(word))).collect(),
            rate_hz: options.rate_hz,
            has_memory: options.memory,
            recorder: env!("CARGO_PKG_VERSION").to_owned(),
        });
        if !options.perf {
            let note = "perf events were turned off, so the split into Python, native and system time is an estimate";
            journal.batch.notes.push(note.to_owned());
        }
        let delay = nanoseconds(options.delay);
        Self {
            sampler,
            probe,
            devices,
            journal,
            output,
            ticks: Ticks::new(options.rate_hz),
            next_write: 0,
            paused_since: options.starts_paused().then_some(0),
            resumes_at: (delay > 0 && !options.paused).then_some(delay),
            ends_at: options.duration.map_or(u64::MAX, |duration| delay.saturating_add(nanoseconds(duration))),
        }
    }

    /// How long nothing is to be done.
    pub fn idle_time(&self) -> u64 {
        let next_drain = self.probe.as_ref().map_or(u64::MAX, Probe::deadline).min(self.devices.deadline());
        self.ticks
            .next()
            .min(self.next_write)
            .min(next_drain)
            .min(self.ends_at)
            .saturating_sub(self.journal.clock.now())
    }

    pub fn obey(&mut self, request: Request) {
        let now = self.journal.clock.now();
        self.resumes_at = None;
        self.probe.iter().for_each(|probe| probe.set_paused(matches!(request, Request::Pause)));
        self.devices.set_paused(matches!(request, Request::Pause));
        match request {
            Request::Pause => self.paused_since = self.paused_since.or(Some(now)),
            Request::Resume => {
                if let Some(start_ns) = self.paused_since.take() {
                    self.journal.batch.pauses.push(Pause { start_ns, end_ns: now });
                    self.sampler.skip(now);
                }
            }
        }
    }

    /// Does what is due, and tells whether the recording goes on.
    pub fn work(&mut self) -> bool {
        let now = self.journal.clock.now();
        if self.resumes_at.is_some_and(|time| time <= now) {
            self.obey(Request::Resume);
        }
        if now >= self.ticks.next() {
            let missed = self.ticks.advance(now);
            if self.paused_since.is_none() {
                self.journal.progress.late += missed;
                if missed * self.ticks.period > LONGEST_GAP {
                    self.sampler.skip(now - self.ticks.period);
                }
                self.sampler.tick(&mut self.journal);
            }
        }
        self.probe.iter_mut().for_each(|probe| probe.drain(&mut self.journal, &mut self.sampler));
        let is_large = self.devices.drain(&mut self.journal, &mut self.sampler);
        now < self.ends_at && (now < self.next_write && !is_large || self.write())
    }

    fn write(&mut self) -> bool {
        self.sampler.flush(&mut self.journal);
        let Journal { clock, batch, progress, .. } = &mut self.journal;
        (progress.time_ns, progress.cpu_ns) = (clock.now(), own_cpu());
        progress.peak_bytes = procfs::own_peak_bytes().unwrap_or(0);
        batch.progress = Some(*progress);
        self.next_write = progress.time_ns + WRITE_INTERVAL;
        self.output.send(std::mem::take(batch))
    }

    /// Writes the last batch. `status` is as [`End`] has it.
    pub fn finish(mut self, status: Option<i32>) -> (Progress, io::Result<()>) {
        if self.paused_since == Some(0) {
            self.journal.warn("the recording ended before it was resumed or its delay was over, so it has no samples");
        } else if !self.sampler.has_seen_python {
            self.journal.note("no Python stack was read, so the recording has no lines");
        }
        self.devices.end();
        self.obey(Request::Resume);
        while self.devices.drain(&mut self.journal, &mut self.sampler) && self.write() {}
        self.devices.sum_up(&mut self.journal);
        self.probe.iter_mut().for_each(|probe| probe.finish(&mut self.journal, &mut self.sampler));
        self.journal.batch.end = Some(End { status });
        self.write();
        (self.journal.progress, self.output.close())
    }
}

/// `env TOKEN=secret python` must not put the environment into the recording by way of the command. A value may hold
/// spaces, so all that follows a name goes, in the script of an `sh -c` too.
fn without_variable(word: String) -> String {
    let ends_in_name = |text: &str| {
        let name = text.rsplit([' ', ';', '\n']).next().unwrap_or_default();
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    let name = word.match_indices('=').map(|(end, _)| &word[..end]).find(|text| ends_in_name(text));
    name.map(|name| format!("{name}=…")).unwrap_or(word)
}
