//! Learns where a thread's instruction pointer is, without stopping the thread.
//!
//! A perf event on the thread's CPU time is switched on for a moment after each look at its stack. It needs neither a
//! hardware counter nor a privilege: ticks that fall in the kernel are not reported, and that is how they are known.

use std::io;

use perf_event::events::Software;
use perf_event::{Builder, SampleFlag, Sampler};

/// The CPU time between ticks.
pub const PERIOD_NS: u64 = 40_000;

pub struct Pulse {
    event: Sampler,
    counted: u64,
}

/// What a thread did while its pulse was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// It got no core.
    Nothing,
    /// It ran too briefly to tell.
    Brief,
    Kernel,
    /// The first address at which it was found.
    At(u64),
}

impl Pulse {
    pub fn open(tid: u32) -> io::Result<Self> {
        let mut builder = Builder::new(Software::TASK_CLOCK);
        builder.observe_pid(tid as i32).sample(SampleFlag::IP).sample_period(PERIOD_NS);
        Ok(Self { event: builder.build()?.sampled(1)?, counted: 0 })
    }

    pub fn start(&mut self) -> Option<()> {
        self.event.enable().ok()
    }

    pub fn stop(&mut self) -> Option<Reading> {
        self.event.disable().ok()?;
        let counted = self.event.read().ok()?;
        let ran = counted.saturating_sub(std::mem::replace(&mut self.counted, counted));
        let (mut first, mut ticks) = (None, 0);
        while let Some(record) = self.event.next_record() {
            if let Ok(perf_event::data::Record::Sample(sample)) = record.parse_record() {
                (first, ticks) = (first.or(sample.ip()), ticks + 1);
            }
        }
        Some(match first {
            _ if ran == 0 => Reading::Nothing,
            Some(address) if ticks * 2 >= ran / PERIOD_NS => Reading::At(address),
            _ if ran >= PERIOD_NS * 3 / 2 => Reading::Kernel,
            _ => Reading::Brief,
        })
    }
}
