//! Reaches the hosts, and finds out what each speaks, before any is asked to record.

use std::time::{Duration, Instant, SystemTime};

use futures_util::future::join_all;

use crate::grpc::{Absent, Client};
use crate::pathways::Controller;
use crate::progress::Progress;
use crate::{Address, Plan};

/// The least time for the requests to arrive before the instant that they name.
const SHORTEST_LEAD: Duration = Duration::from_millis(200);
const LONGEST_LEAD: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Hosts {
    pub grpc: Vec<Client>,
    pub http: Vec<Controller>,
    /// How long the slowest took to answer.
    latency: Duration,
}

enum Host {
    Grpc(Client),
    Http(Controller),
}

impl Hosts {
    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    pub fn has_grpc(&self) -> bool {
        !self.grpc.is_empty()
    }

    pub fn count(&self) -> usize {
        self.grpc.len() + self.http.len()
    }

    /// Waits until the requests are due, and gives the instant that they are to name and the time until then.
    ///
    /// A long delay is spent here, since a server that waits holds the job's one profiler and cannot be interrupted.
    pub async fn await_start(&self, progress: &Progress<'_>) -> Option<(SystemTime, Duration)> {
        let lead = (self.latency * 2).clamp(SHORTEST_LEAD, LONGEST_LEAD);
        tokio::select! {
            () = progress.switch.ended() => None,
            () = tokio::time::sleep(progress.plan.delay.saturating_sub(lead)) => Some((SystemTime::now() + lead, lead)),
        }
    }
}

/// The hosts that answer. The others are named.
pub async fn reach(progress: &Progress<'_>) -> Hosts {
    let begun = Instant::now();
    let reach_one = async |address| {
        let host = tokio::select! {
            host = tokio::time::timeout(progress.plan.connect_timeout, identify(progress.plan, address)) => host,
            () = progress.switch.ended() => return None,
        };
        let silent = |_| Err(format!("is unreachable: no answer within {:?}", progress.plan.connect_timeout));
        Some((progress.judge(address, host.unwrap_or_else(silent))?, begun.elapsed()))
    };
    let mut hosts = Hosts::default();
    for (host, latency) in join_all(progress.plan.addresses.iter().map(reach_one)).await.into_iter().flatten() {
        hosts.latency = hosts.latency.max(latency);
        match host {
            Host::Grpc(client) => hosts.grpc.push(client),
            Host::Http(controller) => hosts.http.push(controller),
        }
    }
    hosts
}

async fn identify(plan: &Plan, address: &Address) -> Result<Host, String> {
    match Client::connect(address).await {
        Ok(client) => Ok(Host::Grpc(client)),
        Err(Absent::Unreachable(cause)) => Err(format!("is unreachable: {cause}")),
        Err(Absent::OtherProtocol) => {
            let controller = Controller::find(address).await;
            let controller =
                controller.ok_or("is no profiler server: it speaks neither gRPC nor pathwaysutils' HTTP")?;
            controller.check(plan).map(|()| Host::Http(controller))
        }
    }
}
