//! The capture that the viewer is taking, or took last.
//!
//! It runs apart from the request that began it, so that neither a proxy's timeout nor a reload loses it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::StatusCode;
use serde_json::{Value, json};
use steplens_capture::{Event, Mode, Plan, Switch};

use crate::lock;
use crate::refusal::Refusal;

#[derive(Debug)]
pub struct Captures {
    is_hidden: bool,
    /// The first of the viewer's paths that is a folder. A request never says where to write.
    logdir: Option<PathBuf>,
    latest: Mutex<Option<Arc<Job>>>,
}

#[derive(Debug)]
struct Job {
    plan: Plan,
    begun: Instant,
    switch: Switch,
    events: Mutex<Vec<Event>>,
    /// With the reason, if it could not begin.
    end: Mutex<Option<Result<(), String>>>,
}

impl Captures {
    pub fn new(paths: &[PathBuf], is_hidden: bool) -> Self {
        let logdir = paths.iter().find(|path| steplens_capture::is_logdir(path)).filter(|_| !is_hidden);
        let logdir = logdir.map(|path| steplens_formats::public_path(path));
        Self { is_hidden, logdir, latest: Mutex::default() }
    }

    /// The reply of `api/capture`.
    pub fn state(&self) -> Value {
        json!({
            "offered": !self.is_hidden,
            "logdir": self.logdir.as_ref().map(|path| path.display().to_string()),
            "latest": lock(&self.latest).as_ref().map(|job| job.state()),
        })
    }

    /// Where a capture would go.
    pub fn logdir(&self) -> Result<PathBuf, Refusal> {
        if self.is_hidden {
            return Err(Refusal(StatusCode::FORBIDDEN, "captures are turned off in this viewer".to_owned()));
        }
        let no_folder = || Refusal::bad_request("the viewer was given no folder that a capture could go to");
        self.logdir.clone().ok_or_else(no_folder)
    }

    /// Must be called on the server's runtime.
    pub fn start(&self, plan: Plan) -> Result<(), Refusal> {
        plan.check().map_err(Refusal::bad_request)?;
        let mut latest = lock(&self.latest);
        if latest.as_ref().is_some_and(|job| lock(&job.end).is_none()) {
            return Err(Refusal(StatusCode::CONFLICT, "a capture is under way".to_owned()));
        }
        let (switch, events, end) = Default::default();
        let job = Arc::clone(latest.insert(Arc::new(Job { plan, begun: Instant::now(), switch, events, end })));
        let runtime = tokio::runtime::Handle::current();
        // On a thread of its own, since searching a large reply would hold up every other request.
        tokio::task::spawn_blocking(move || {
            let tell = |event| lock(&job.events).push(event);
            let end = runtime.block_on(steplens_capture::capture(&job.plan, &job.switch, &tell));
            *lock(&job.end) = Some(end.map(drop));
        });
        Ok(())
    }

    pub fn stop(&self) {
        lock(&self.latest).iter().for_each(|job| job.switch.press());
    }
}

impl Job {
    fn state(&self) -> Value {
        // The end first, so that a job which is said to be over has all its events.
        let end = lock(&self.end).clone();
        let (mut notes, mut warnings, mut runs) = (Vec::new(), Vec::new(), Vec::new());
        for event in lock(&self.events).iter().cloned() {
            match event {
                Event::Note(text) => notes.push(text),
                Event::Warning(text) => warnings.push(text),
                Event::Failure(address, reason) => warnings.push(format!("{address} {reason}")),
                Event::Saved(folder) => runs.push(folder.display().to_string()),
            }
        }
        let state = match &end {
            Some(_) => "over",
            None if self.switch.is_ended() => "stopping",
            None => "recording",
        };
        warnings.extend(end.and_then(Result::err));
        let progress = match self.plan.mode {
            Mode::Timed(duration) => self.begun.elapsed().div_duration_f64(self.plan.delay + duration).min(1.0),
            _ => 0.0,
        };
        json!({"state": state, "progress": progress, "notes": notes, "warnings": warnings, "runs": runs})
    }
}
