//! The progress bar, which appears only on a terminal and only once a load has taken a while.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use steplens_formats::Progress;

const PATIENCE: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(80);

enum State {
    Waiting,
    Showing(ProgressBar),
    Stopped,
}

pub struct Meter(Arc<Mutex<State>>);

impl Meter {
    pub fn start(progress: Arc<Progress>) -> Self {
        let meter = Self(Arc::new(Mutex::new(State::Waiting)));
        if io::stderr().is_terminal() {
            let state = Arc::clone(&meter.0);
            // Without its thread there is no bar, which is no reason to fail.
            let _ = std::thread::Builder::new().spawn(move || {
                std::thread::sleep(PATIENCE);
                while draw(&mut state.lock().unwrap_or_else(PoisonError::into_inner), &progress) {
                    std::thread::sleep(TICK);
                }
            });
        }
        meter
    }

    /// Runs `print` with the bar out of the way.
    pub fn aside(&self, print: impl FnOnce()) {
        match &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            State::Showing(bar) => bar.suspend(print),
            _ => print(),
        }
    }

    pub fn stop(&self) {
        if let State::Showing(bar) =
            std::mem::replace(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner), State::Stopped)
        {
            bar.finish_and_clear();
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Gives whether to go on.
fn draw(state: &mut State, progress: &Progress) -> bool {
    if matches!(state, State::Waiting) {
        *state = State::Showing(ProgressBar::no_length());
    }
    let State::Showing(bar) = state else { return false };
    let download = (progress.download.done(), progress.download.total());
    let is_downloading = download.0 < download.1;
    let (done, total) = if is_downloading { download } else { (progress.done(), progress.total()) };
    let template = match total {
        _ if is_downloading => "{spinner} downloading {wide_bar} {decimal_bytes} of {decimal_total_bytes}",
        0 => "{spinner} reading {decimal_bytes}",
        // The few bytes of a file that are no events are not counted as done.
        _ if done >= total - total / 100 => "{spinner} analysing {decimal_total_bytes}",
        _ => "{spinner} reading {wide_bar} {decimal_bytes} of {decimal_total_bytes}",
    };
    bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()));
    bar.update(|state| {
        state.set_len(total);
        state.set_pos(done);
    });
    true
}
