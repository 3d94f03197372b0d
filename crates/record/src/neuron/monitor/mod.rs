//! Gets the reports of the machine's one `neuron-monitor`: by running it, or from the recorder that does.

mod program;
mod sharing;

use std::io::{self, Read};
use std::path::PathBuf;

use steplens_neuron::monitor::Report;

use self::program::Program;
use self::sharing::{Follower, Leader};
use crate::clock::SECOND;
use crate::journal::Journal;
use crate::sampler::Sampler;

const LONGEST_REPORT: usize = 16 << 20;
/// The most that is read at one poll.
const POLL_BYTES: u32 = 1 << 20;
/// The waits before its restarts are 1, 2, 4 and 8 seconds.
const MOST_STARTS: u32 = 5;
/// A monitor that ran for this long did not fail to start.
const STEADY: u64 = 60 * SECOND;

/// Appends what has come from a source that never blocks, and tells whether it is still open.
fn read_available(source: &mut impl Read, unread: &mut Vec<u8>) -> bool {
    let read = source.take(POLL_BYTES.into()).read_to_end(unread);
    read.map_or_else(|error| error.kind() == io::ErrorKind::WouldBlock, |count| count > 0)
}

pub struct Monitor {
    path: PathBuf,
    state: State,
    /// Since it last ran steadily.
    starts: u32,
    next_try: u64,
}

enum State {
    Apart,
    /// The program is dropped first, so that it has ended before another recorder can start one.
    Leading {
        program: Option<(Program, u64)>,
        leader: Leader,
    },
    Following(Follower),
    GivenUp,
}

impl Monitor {
    pub fn new(path: PathBuf) -> Self {
        Self { path, state: State::Apart, starts: 0, next_try: 0 }
    }

    /// The reports since the last call.
    pub fn poll(&mut self, journal: &mut Journal, sampler: &mut Sampler) -> Vec<Report> {
        let (now, mut reports) = (journal.clock.now(), Vec::new());
        match &mut self.state {
            State::Apart if now >= self.next_try => self.join(now),
            State::Leading { program: program @ None, .. } if now >= self.next_try => {
                self.starts += 1;
                match Program::start(&self.path) {
                    Ok(started) => sampler.disown(program.insert((started, now)).0.pid()),
                    Err(error) => self.back_off(&format!("cannot be run ({error})"), journal),
                }
            }
            State::Leading { program: Some((program, since)), leader } => {
                let goes_on = program.read(&mut reports);
                reports.iter().for_each(|report| leader.share(report));
                if now >= *since + STEADY {
                    self.starts = 1;
                }
                if !goes_on {
                    self.back_off("ended early", journal);
                }
            }
            State::Following(follower) => {
                let goes_on = follower.read(&mut reports);
                if !goes_on {
                    // By then the monitor of a killed leader has gone too.
                    (self.state, self.next_try) = (State::Apart, now + SECOND);
                }
            }
            _ => {}
        }
        reports
    }

    fn join(&mut self, now: u64) {
        let joined = sharing::name(&self.path).and_then(|name| match Leader::claim(&name) {
            Ok(leader) => Ok(State::Leading { program: None, leader }),
            Err(_) => Follower::connect(&name).map(State::Following),
        });
        match joined {
            Ok(state) => self.state = state,
            Err(_) => self.next_try = now + SECOND,
        }
    }

    /// The leader stays one while it waits, or its followers would try in its place.
    fn back_off(&mut self, fault: &str, journal: &mut Journal) {
        if let State::Leading { program, .. } = &mut self.state {
            *program = None;
        }
        if self.starts < MOST_STARTS {
            self.next_try = journal.clock.now() + (SECOND << (self.starts - 1));
            journal.warn(format!("neuron-monitor {fault}, so some of its counters are missing"));
        } else {
            self.state = State::GivenUp;
            journal.warn(format!("neuron-monitor failed {MOST_STARTS} times, and is not started again"));
        }
    }
}
