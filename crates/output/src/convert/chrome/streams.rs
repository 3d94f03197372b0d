//! Chrome JSON from spark-rapids streams, item by item.

use std::io::Write;
use std::path::Path;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use steplens_formats::rapids::{ConvertError, Facts, Item, Lane, Place, process_title};
use steplens_model::{LinkSide, PS_PER_NS, WidePs};

use super::events::{Events, Span, causes_work, push_argument, scoped, title};
use super::{Document, Job};
use crate::convert::ids::{Ids, Row};
use crate::convert::{Memo, Streams, base_before, ranked};

/// Writes all streams as one file.
pub fn of_streams(streams: &mut Streams<'_>, out: &mut dyn Write) -> Result<(), ConvertError> {
    let (mut document, mut writer, mut host) = (Document::new(out)?, ItemWriter::default(), None);
    streams.each(|stream, rank| {
        let (path, mut rows) = (stream.path(), Rows::default());
        let summary = stream.items(&mut |item, _| {
            writer.add(item, rows.of(item.lane().0, &mut document.ids));
            if writer.events.text.len() >= 256 << 10 { document.take(&mut writer.events) } else { Ok(()) }
        })?;
        rows.name(path, rank, &summary.facts, &mut writer.events);
        for (&id, device) in &summary.facts.devices {
            document.describe_device(id, device.model.as_deref(), &device.properties);
        }
        host = summary.host().filter(|_| rank.is_none()).map(str::to_owned);
        writer.position += 1;
        Ok(summary)
    })?;
    document.take(&mut writer.events)?;
    Ok(document.finish(writer.base.unwrap_or(0), None, Job { host: host.as_deref(), ..Job::default() })?)
}

/// The rows of one stream. What is not on a place's main lane is asynchronous, and needs no row of its own.
#[derive(Default)]
struct Rows {
    /// By whether it is a device, and its id.
    processes: IndexMap<(bool, u32), u32, RandomState>,
    rows: HashMap<Place, Row>,
}

fn parts(place: Place) -> ((bool, u32), u32) {
    match place {
        Place::Thread { pid, tid } => ((false, pid), tid),
        Place::Stream { device, stream } => ((true, device), stream),
    }
}

impl Rows {
    #[inline]
    fn of(&mut self, place: Place, ids: &mut Ids) -> Row {
        *self.rows.entry(place).or_insert_with(|| {
            let (process, tid) = parts(place);
            Row { pid: *self.processes.entry(process).or_insert_with(|| ids.process(Some(process.1))), tid }
        })
    }

    /// Comes last, since a stream may name a thread at any time.
    fn name(mut self, path: &Path, rank: Option<u32>, facts: &Facts, events: &mut Events) {
        self.processes.sort_keys();
        for (((is_device, id), pid), place) in self.processes.into_iter().zip(i64::from(rank.unwrap_or(0)) * 1000..) {
            let name = if is_device { format!("GPU {id}") } else { process_title(path, id) };
            events.name("process", Row { pid, tid: 0 }, &ranked(&name, rank), place);
        }
        let mut rows: Vec<_> = self.rows.into_iter().collect();
        rows.sort_unstable_by_key(|&(place, _)| place);
        for (place, row) in rows {
            events.name("thread", row, &Lane::Main.title(place, facts.thread_name(place)), row.tid.into());
        }
    }
}

#[derive(Default)]
struct ItemWriter {
    events: Events,
    kernels: Memo,
    members: Vec<u8>,
    list: Vec<u8>,
    base: Option<WidePs>,
    /// Of the stream among the others.
    position: u64,
    serial: u64,
}

impl ItemWriter {
    fn add(&mut self, item: &Item<'_>, row: Row) {
        self.members.clear();
        item.arguments(&mut |name, value| push_argument(&mut self.members, name, value.general(&mut self.list)));
        let ((name, kind, category), (place, lane)) = (item.subject().describe(), item.lane());
        let (duration, mark) = item.length();
        let start = match WidePs::from(item.times().0) * WidePs::from(PS_PER_NS) {
            0 => 0,
            time => time - *self.base.get_or_insert_with(|| base_before(time)),
        };
        let title = match item {
            Item::Kernel(_) => self.kernels.get(name.as_bytes(), || title(&name, Some(category))),
            _ => &title(&name, Some(category)),
        };
        self.serial += 1;
        let (layout, serial, arguments) = (lane.layout(place), self.serial, [&self.members[..], &[]]);
        let span = Span { row, layout, title, kind, start, duration, mark, serial, arguments };
        self.events.span(&span);
        if let Some(id) = item.correlation().filter(|_| causes_work(kind, &name)) {
            let side = if matches!(item, Item::Call(_)) { LinkSide::Cause } else { LinkSide::Effect };
            self.events.link(&span, true, side, scoped(id.into(), self.position));
        }
    }
}
