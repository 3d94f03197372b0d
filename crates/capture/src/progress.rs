//! What a capture tells its caller, and how the caller ends it.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use steplens_model::words::readable_bytes;
use tokio::sync::watch;

use crate::folder::Folder;
use crate::proto::ProfileResponse;
use crate::{Address, Plan, pathways};

/// Something that the user should hear at once. Its text may quote a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// All is well.
    Note(String),
    /// The capture is less than was asked for.
    Warning(String),
    /// A host gave nothing, and why.
    Failure(Address, String),
    /// A capture or a snapshot is complete in this folder.
    Saved(PathBuf),
}

/// What came of a capture.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The folders that were written.
    pub folders: Vec<PathBuf>,
    /// The hosts that failed at some point.
    pub failed: Vec<Address>,
}

/// Ends a capture early. The first press keeps what was recorded, and the second stops waiting for it.
#[derive(Clone, Debug, Default)]
pub struct Switch(watch::Sender<u8>);

impl Switch {
    /// May be called from any thread.
    pub fn press(&self) {
        self.0.send_modify(|presses| *presses = presses.saturating_add(1));
    }

    /// Whether it has been pressed.
    pub fn is_ended(&self) -> bool {
        *self.0.borrow() > 0
    }

    pub(crate) async fn ended(&self) {
        self.pressed(1).await;
    }

    async fn pressed(&self, times: u8) {
        // This fails only without a sender, and we hold one.
        let _ = self.0.subscribe().wait_for(|&presses| presses >= times).await;
    }
}

/// What the hosts of a capture share.
pub(crate) struct Progress<'a> {
    pub plan: &'a Plan,
    pub switch: &'a Switch,
    tell: &'a (dyn Fn(Event) + Sync),
    outcome: Mutex<Outcome>,
}

impl<'a> Progress<'a> {
    pub fn new(plan: &'a Plan, switch: &'a Switch, tell: &'a (dyn Fn(Event) + Sync)) -> Self {
        Self { plan, switch, tell, outcome: Mutex::default() }
    }

    pub fn outcome(&self) -> Outcome {
        self.so_far().clone()
    }

    fn so_far(&self) -> MutexGuard<'_, Outcome> {
        self.outcome.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, text: impl Into<String>) {
        (self.tell)(Event::Note(text.into()));
    }

    pub fn warn(&self, text: impl Into<String>) {
        (self.tell)(Event::Warning(text.into()));
    }

    pub fn saved(&self, folder: PathBuf) {
        self.so_far().folders.push(folder.clone());
        (self.tell)(Event::Saved(folder));
    }

    /// The value, or else the host is named with the reason.
    pub fn judge<T>(&self, address: &Address, result: Result<T, String>) -> Option<T> {
        let fail = |reason| {
            let mut outcome = self.so_far();
            if !outcome.failed.contains(address) {
                outcome.failed.push(address.clone());
            }
            drop(outcome);
            (self.tell)(Event::Failure(address.clone(), reason));
        };
        result.map_err(fail).ok()
    }

    /// Waits for a call that takes `recording` before the host even begins to answer.
    pub async fn await_reply<T>(
        &self,
        recording: Duration,
        call: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        // Not gRPC's own deadline, which could not be brought forward when the capture is ended early.
        let overdue = async {
            let _ = tokio::time::timeout(recording, self.switch.ended()).await;
            tokio::time::sleep(self.plan.timeout).await;
        };
        tokio::select! {
            biased;
            result = call => result,
            () = self.switch.pressed(2) => Err("was not waited for".to_owned()),
            () = overdue => Err(format!("sent nothing within {:?} after recording", self.plan.timeout)),
        }
    }

    /// Saves a host's reply. Fails if it has no data and the job's file is not in the folder either.
    pub async fn keep(&self, address: &Address, reply: ProfileResponse, folder: &Folder) -> Result<(), String> {
        let name = format!("{}.xplane.pb", address.file_stem());
        match reply.xspace.filter(|space| !space.is_empty()) {
            Some(space) => {
                if self.plan.pathways_hosts.is_none() && pathways::is_of_controller(&space) {
                    self.warn(format!("{address} is a Pathways controller; ask for Pathways to trace all its workers"));
                }
                let size = readable_bytes(space.len() as f64);
                folder.save(&name, space).await?;
                self.note(format!("{address} sent {size}"));
            }
            None if folder.holds(&name).await => self.note(format!("{address} wrote its file itself")),
            None if reply.empty_trace => return Err("recorded nothing; is the job idle?".to_owned()),
            None => {
                return Err(format!(
                    "sent no data. An older framework writes it on its own machine instead, to {}; \
                     and a trace over 2 GiB cannot be sent",
                    crate::folder::for_the_job(&folder.path.join(name))
                ));
            }
        }
        if reply.empty_trace {
            self.warn(format!("{address} recorded no events; is the job idle?"));
        }
        Ok(())
    }
}
