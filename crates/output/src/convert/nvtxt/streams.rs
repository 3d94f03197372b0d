//! NVTXT from spark-rapids streams, line for line as their own converter writes it where that is not at fault.

use std::io::{self, Write};
use std::path::Path;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use regex::Regex;
use steplens_activity::{Memcpy, MemcpyKind, MemoryKind, TransferFlags, callback_name};
use steplens_analysis::demangle;
use steplens_formats::rapids::{ConvertError, Extent, Facts, Item, Place, process_title, unknown_call};

use super::{Color, Event, Writer, quoted};
use crate::convert::ids::Row;
use crate::convert::{Memo, Streams, ranked};

/// Writes all streams as one file. Times are nanoseconds as recorded.
pub fn of_streams(streams: &mut Streams<'_>, out: &mut dyn Write) -> Result<(), ConvertError> {
    let (mut writer, mut kernels, mut categories) =
        (Writer::new(out, Some("GPU")), Memo::default(), HashSet::default());
    let mut first_gpu = FirstGpu::Unused(writer.ids.process(Some(0)));
    streams.each(|stream, rank| {
        let (processes, rows) = Default::default();
        let mut rows = Rows { path: stream.path(), rank, first_gpu: &mut first_gpu, processes, rows };
        let summary = stream.items(&mut |item, _| {
            if let Item::Annotation(it) = item
                && let Some((data, name)) = it.data.zip(it.category_name)
                && categories.insert(data.category)
            {
                writer.name_category(data.category, name);
            }
            write_item(item, rows.of(item.lane().0, &mut writer), &mut kernels, &mut writer)
        })?;
        rows.name_threads(&summary.facts, &mut writer);
        Ok(summary)
    })?;
    Ok(writer.finish()?)
}

/// The opening lines name one process `GPU`. It goes to the first device, and is renamed if there are more.
enum FirstGpu {
    Unused(u32),
    Alone(u32, String),
    Renamed,
}

/// The rows of one stream.
struct Rows<'a> {
    path: &'a Path,
    rank: Option<u32>,
    first_gpu: &'a mut FirstGpu,
    /// By whether it is a device, and its id.
    processes: HashMap<(bool, u32), u32>,
    rows: IndexMap<Place, Row, RandomState>,
}

impl Rows<'_> {
    #[inline]
    fn of(&mut self, place: Place, writer: &mut Writer<'_>) -> Row {
        self.rows.get(&place).copied().unwrap_or_else(|| self.add(place, writer))
    }

    fn add(&mut self, place: Place, writer: &mut Writer<'_>) -> Row {
        let row = match place {
            Place::Thread { pid, tid } => {
                let pid = self.host(pid, writer);
                // Upstream's ids are addresses, whose low byte says nothing and would pass the limit.
                let row = writer.ids.thread(pid, Some(tid >> 8));
                if row.tid != tid >> 8 {
                    writer.name_thread(row, &format!("Thread {tid}"));
                }
                row
            }
            Place::Stream { device, stream } => {
                let pid = self.device(device, writer);
                let row = writer.ids.thread(pid, Some(stream));
                writer.name_thread(row, &format!("Stream {stream}"));
                row
            }
        };
        self.rows.insert(place, row);
        row
    }

    fn host(&mut self, pid: u32, writer: &mut Writer<'_>) -> u32 {
        *self.processes.entry((false, pid)).or_insert_with(|| {
            let id = writer.ids.process(Some(pid));
            if id != pid || self.rank.is_some() {
                writer.name_process(id, &ranked(&process_title(self.path, pid), self.rank));
            }
            id
        })
    }

    fn device(&mut self, device: u32, writer: &mut Writer<'_>) -> u32 {
        *self.processes.entry((true, device)).or_insert_with(|| {
            let name = ranked(&format!("GPU {device}"), self.rank);
            match std::mem::replace(self.first_gpu, FirstGpu::Renamed) {
                FirstGpu::Unused(pid) => {
                    *self.first_gpu = FirstGpu::Alone(pid, name);
                    return pid;
                }
                FirstGpu::Alone(pid, name) => writer.name_process(pid, &name),
                FirstGpu::Renamed => {}
            }
            let pid = writer.ids.process(None);
            writer.name_process(pid, &name);
            pid
        })
    }

    fn name_threads(&self, facts: &Facts, writer: &mut Writer<'_>) {
        for (&place, &row) in &self.rows {
            facts.thread_name(place).into_iter().for_each(|name| writer.name_thread(row, name));
        }
    }
}

fn write_item(item: &Item<'_>, row: Row, kernels: &mut Memo, writer: &mut Writer<'_>) -> io::Result<()> {
    let (start, end) = item.times();
    let mut event = Event { row, start, end: Some(end), category: 0, color: Color::RANGE, payload: None, message: &[] };
    let (color, message) = match item {
        Item::Call(it) => (
            Color::CALL,
            callback_name(it.kind, it.cbid).map_or_else(|| quoted(&unknown_call(it.kind, it.cbid)), quoted),
        ),
        Item::Kernel(it) => {
            let name = it.name.unwrap_or_default();
            let message = kernels.get(name, || quoted(&kernel_text(&item.subject().describe().0)));
            return writer.event(&Event { color: Color::KERNEL, message, ..event });
        }
        Item::Copy(it) => copy(it),
        Item::Fill(it) => {
            (Color::FILL, quoted(&format!("Memset {} bytes to {}{}", it.bytes, it.value, mode(it.flags))))
        }
        Item::Overhead(it) => (Color::OVERHEAD, quoted(it.overhead_kind.title())),
        Item::Annotation(it) => {
            event.end = event.end.filter(|_| it.extent != Extent::Mark);
            (event.category, event.payload) = it.data.map_or((0, None), |data| (data.category, data.number()));
            (it.data.and_then(|data| data.argb()).map_or(Color::RANGE, Color::Argb), quoted(it.name))
        }
    };
    writer.event(&Event { color, message: &message, ..event })
}

fn mode(flags: TransferFlags) -> &'static str {
    if flags.is_async() { " async" } else { "" }
}

fn copy(it: &Memcpy) -> (Color, Vec<u8>) {
    let [from, to] = [it.src_kind, it.dst_kind].map(|memory| memory == MemoryKind::PINNED);
    let is_pinned = match it.copy_kind {
        MemcpyKind::HTOD | MemcpyKind::HTOA => from,
        MemcpyKind::DTOH | MemcpyKind::ATOH => to,
        MemcpyKind::HTOH => from && to,
        _ => false,
    };
    let direction = it.copy_kind.name().unwrap_or("Unknown");
    let color = match it.copy_kind {
        MemcpyKind::HTOD | MemcpyKind::DTOH if is_pinned => Color::Named("MediumPurple"),
        MemcpyKind::HTOH => Color::Named("Ivory"),
        MemcpyKind::PTOP => Color::Named("LightSalmon"),
        _ if direction == "Unknown" => Color::Named("DarkRed"),
        _ => Color::COPY,
    };
    let pinned = if is_pinned { " Pinned" } else { "" };
    (color, quoted(&format!("{direction}{pinned} {} bytes{}", it.bytes, mode(it.flags))))
}

/// Demangled as libstdc++ does it, which writes a template's `(unsigned long)3` as `3ul`.
fn kernel_text(name: &str) -> String {
    static CAST: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"\((unsigned int|unsigned long long|unsigned long|long long|long)\)(-?[0-9]+)"));
    let suffixed = |cast: &regex::Captures<'_>| {
        let letters = cast[1].split(' ').filter(|&word| word != "int").map(|word| &word[..1]);
        format!("{}{}", &cast[2], letters.collect::<String>())
    };
    match (demangle(name), &*CAST) {
        (std::borrow::Cow::Owned(text), Ok(cast)) => cast.replace_all(&text, suffixed).into_owned(),
        (text, _) => text.into_owned(),
    }
}
