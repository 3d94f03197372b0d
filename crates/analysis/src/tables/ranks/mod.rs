//! Collectives across ranks, and the critical path of a step.

mod collectives;
mod critical_path;
mod waits;

use steplens_model::WidePs;

use crate::ranks::{Collective, Job, Part};
use crate::{Column, Query, Table, Unit, Value};

pub static TABLES: &[&Table] = &[&collectives::TABLE, &waits::TABLE, &critical_path::TABLE];

const NO_COLLECTIVES: &str = "no collective, send or receive was recorded; record each rank of a distributed job, \
    with its device's activity if it has a device";

const TOTAL: Column = Column::new("total_us", Unit::Time, "The time in the calls, for one member");
const WAIT: Column = Column::new("wait_us", Unit::Time, "The part before the last recorded member arrived");
const TRANSFER: Column = Column::new("transfer_us", Unit::Time, "The part after that");
const EXPOSED: Column = Column::new("exposed_us", Unit::Time, "The part in which the member computed nothing");

/// Sums over some calls.
#[derive(Clone, Copy, Debug, Default)]
struct Times {
    calls: u64,
    total: WidePs,
    exposed: WidePs,
    /// Of the calls that have counterparts.
    wait_and_transfer: Option<(WidePs, WidePs)>,
}

impl Times {
    fn add(&mut self, collective: Collective<'_, '_>, part: &Part<'_>) {
        self.calls += 1;
        self.total += part.end - part.start;
        self.exposed += WidePs::from(part.call.exposed);
        if let Some(wait) = collective.wait(part) {
            let sums = self.wait_and_transfer.get_or_insert_default();
            *sums = (sums.0 + wait, sums.1 + part.end - part.start - wait);
        }
    }

    /// The count and the four columns above, shared out among `members`.
    fn cells(&self, members: usize) -> [Value<'static>; 5] {
        let (wait, transfer) = self.wait_and_transfer.unzip();
        let mean = |sum: Option<WidePs>| Value::time(sum.map(|sum| sum / members.max(1) as WidePs));
        let count = Value::Integer(self.calls.div_ceil(members.max(1) as u64).into());
        [count, mean(Some(self.total)), mean(wait), mean(transfer), mean(Some(self.exposed))]
    }
}

fn remark(query: &Query<'_>, job: &Job<'_>, unmatched: u64, all: u64) {
    if unmatched == all && all > 0 {
        query.remarks.note(
            "no call has a counterpart on another rank or device, so waiting cannot be told from transfer, and \
             bandwidths are lower bounds; give the traces of all ranks",
        );
    } else if unmatched > 0 {
        query.remarks.note(format!(
            "{unmatched} of {all} calls have no counterpart in the other traces, and count as neither waiting nor transfer"
        ));
    }
    if job.offsets.iter().flatten().any(|&offset| offset != 0) {
        query.remarks.note("the hosts' clocks differ, and were aligned by estimate; `rank-waits` has the offsets");
    }
}
