//! Captures traces from the profiler servers of running jobs.
//!
//! All hosts are reached first and then told one instant at which to start. From then on each is on its own: what it
//! sends is saved as it arrives, and its failure costs no other host's data.

mod address;
mod continuous;
mod folder;
mod grpc;
mod hosts;
mod pathways;
mod plan;
mod progress;
mod proto;
mod timed;

pub use self::address::Address;
pub use self::pathways::{ALL_HOSTS, Token, missing_workers};
pub use self::plan::{Levels, Mode, Plan, Setting};
pub use self::progress::{Event, Outcome, Switch};

/// Whether a capture can go below `path`: it is a folder, or a store's URL.
pub fn is_logdir(path: &std::path::Path) -> bool {
    steplens_store::is_url(path) || path.is_dir()
}

/// Carries out `plan`. The error is a sentence for the user, and means that no host was asked to record.
pub async fn capture(plan: &Plan, switch: &Switch, tell: &(dyn Fn(Event) + Sync)) -> Result<Outcome, String> {
    plan.check()?;
    let progress = progress::Progress::new(plan, switch, tell);
    let hosts = hosts::reach(&progress).await;
    if hosts.has_grpc() && !matches!(plan.mode, Mode::Start) {
        folder::check_writable(&plan.logdir).await?;
    }
    if !hosts.is_empty() && !switch.is_ended() {
        match plan.mode {
            Mode::Timed(duration) => timed::capture(&progress, hosts, duration).await,
            _ => continuous::capture(&progress, hosts).await,
        }
    }
    Ok(progress.outcome())
}
