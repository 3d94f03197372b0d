//! Who waits for whom.

use foldhash::HashMap;
use steplens_model::WidePs;

use super::{EXPOSED, NO_COLLECTIVES, TOTAL, TRANSFER, Times, WAIT, remark};
use crate::ranks::straggler::{delays, judge};
use crate::ranks::{Job, Member, Summary};
use crate::table::send;
use crate::tables::RANK;
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "rank-waits",
    about: "Each rank's time in collectives, how long it kept the others waiting, and its clock",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: NO_COLLECTIVES,
    rows,
};

const COLUMNS: [Column; 11] = [
    RANK,
    Column::detail("host", Unit::Text, "Its machine"),
    Column::new("count", Unit::Count, "Its calls, for one device"),
    TOTAL,
    WAIT,
    TRANSFER,
    EXPOSED,
    Column::new("late_us", Unit::Time, "The time in which all other members waited for it, with nothing to compute"),
    Column::new("last_count", Unit::Count, "The calls at which it was the last rank to arrive"),
    Column::new("clock_offset_us", Unit::Time, "An estimate of how far its clock is ahead of the first rank's"),
    Column::new("straggler", Unit::Flag, "Whether it is late in most steps, by more than chance explains"),
];

fn rows(query: &Query<'_>, _: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let summaries = query.summarize(Summary::of)?;
    let job = Job::new(&summaries);
    // Each rank's times, how often it was last if it met any other, and the most of its members in one collective.
    let mut sums = vec![(Times::default(), None::<u64>, 1); summaries.len()];
    let (mut unmatched, mut all) = (0, 0);
    job.for_each(|collective| {
        let (is_shared, mut members) = (collective.runner_up().is_some(), HashMap::<usize, usize>::default());
        for part in collective.0.iter().filter(|part| part.call.is_selected) {
            let (times, last_count, most) = &mut sums[part.rank];
            times.add(collective, part);
            if is_shared {
                *last_count.get_or_insert(0) += u64::from(std::ptr::eq(part.call, collective.last().call));
            }
            let present = members.entry(part.rank).or_default();
            *present += 1;
            *most = (*present).max(*most);
            (unmatched, all) = (unmatched + u64::from(!collective.is_matched()), all + 1);
        }
    });
    if all == 0 {
        return Ok(());
    }
    remark(query, &job, unmatched, all);
    let delays = delays(&job);
    let straggler = judge(&job, &delays).map(|straggler| straggler.rank);
    let row = |(position, summary): (usize, &Summary)| {
        let (times, last_count, most) = sums[position];
        let mut devices: Vec<_> = summary.queues.iter().map(|queue| queue.member).collect();
        devices.retain(|member| matches!(member, Member::Device(_)));
        devices.sort_unstable();
        devices.dedup();
        let [count, total, wait, transfer, exposed] = times.cells(devices.len().max(most));
        [
            Value::Integer(summary.rank.into()),
            Value::text(summary.host.clone()),
            count,
            total,
            wait,
            transfer,
            exposed,
            Value::time(last_count.map(|_| delays[position].iter().map(|delay| delay.length).sum::<WidePs>())),
            Value::integer(last_count),
            Value::time(job.offsets[position]),
            last_count.map_or(Value::Null, |_| Value::Flag(straggler == Some(summary.rank))),
        ]
    };
    send(summaries.iter().enumerate().map(row), sink)
}
