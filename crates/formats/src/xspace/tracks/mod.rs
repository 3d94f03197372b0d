//! Turns the outlined lines into tracks, by decoding all their blocks in parallel.

mod series;

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use steplens_model::{Catalog, Layout, Link, Ps, Spans, Trace, Track, WidePs, clamp_time};

use self::series::Series;
use super::dictionary::Dictionary;
use super::events::{Decoder, Job, Shared};
use super::outline::{Line, Plane};
use super::tpu_clock;
use crate::Cause;
use crate::input::Seekable;
use crate::xla::{Hint, Labeller, PlaneKind, Role, split_off};

/// A line on its way to being a track.
pub struct Decoded<'a> {
    plane: usize,
    line: &'a Line,
    role: Role,
    spans: Spans,
    series: Series,
    base: Ps,
    device_base: Option<Ps>,
}

/// Decodes every line that has events, in the planes that are wanted. Times count from `origin`, on the lines' clock.
pub fn decode<'a>(
    file: &Seekable,
    planes: &'a [Plane],
    is_wanted: impl Fn(&Plane) -> bool,
    labeller: &Labeller<'_>,
    origin: WidePs,
) -> Result<(Vec<Decoded<'a>>, Catalog), Cause> {
    let mut catalog = Catalog::default();
    let dictionaries: Vec<_> = planes.iter().map(|plane| Dictionary::new(plane, labeller, &mut catalog)).collect();
    let mut lines = Vec::new();
    let base = |line: &Line| clamp_time(WidePs::from(line.timestamp_ns) * 1000 - origin);
    for (position, plane) in planes.iter().enumerate().filter(|(_, plane)| is_wanted(plane)) {
        let device_base = tpu_clock::device_zero(file, plane, base)?;
        for line in plane.lines.iter().filter(|line| !line.blocks.is_empty()) {
            let role = Role::of(PlaneKind::of(&plane.name), line.id, &line.name);
            lines.push(Decoded {
                plane: position,
                line,
                role,
                spans: Spans::blank(line.events(), line.blocks.last().map_or(0, |block| block.bytes.end)),
                series: Series::default(),
                base: base(line),
                device_base,
            });
        }
    }

    let shared = Shared { file, dictionaries: &dictionaries, labeller, catalog: Mutex::new(catalog) };
    let decoders: Vec<Mutex<Decoder>> = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
    let decode_job = |job: Job<'_>| {
        let decoder = &decoders[rayon::current_thread_index().unwrap_or(0) % decoders.len()];
        decoder.lock().unwrap_or_else(PoisonError::into_inner).decode(&shared, job)
    };
    lines.par_iter_mut().with_max_len(1).try_for_each(|line| {
        let links: Vec<Vec<Link>> =
            line.jobs().into_par_iter().with_max_len(4).map(decode_job).collect::<Result<_, _>>()?;
        line.spans.links = links.concat();
        line.series = Series::of(file, &planes[line.plane], line.line, &mut line.spans.links)?;
        Ok::<_, Cause>(())
    })?;
    Ok((lines, shared.catalog.into_inner().unwrap_or_else(PoisonError::into_inner)))
}

impl Decoded<'_> {
    fn jobs(&mut self) -> Vec<Job<'_>> {
        fn take<'a, T>(column: &mut &'a mut [T], len: usize) -> &'a mut [T] {
            column.split_off_mut(..len).unwrap_or_default()
        }
        let Spans { start, duration, label, source, mark, .. } = &mut self.spans;
        let mut rest = (&mut start[..], &mut duration[..], &mut label[..], source.rows(), &mut mark[..]);
        let firsts =
            self.line.blocks.iter().scan(0, |next, block| Some(std::mem::replace(next, *next + block.events as u32)));
        (self.line.blocks.iter().zip(firsts))
            .map(|(block, first)| Job {
                block,
                plane: self.plane,
                role: self.role,
                base: self.base,
                device_base: self.device_base,
                first,
                start: take(&mut rest.0, block.events),
                duration: take(&mut rest.1, block.events),
                label: take(&mut rest.2, block.events),
                source: rest.3.take(block.events),
                mark: take(&mut rest.4, block.events),
            })
            .collect()
    }

    pub fn plane(&self) -> usize {
        self.plane
    }

    /// Adds the line to `trace` as a track, with its asynchronous spans and its counters apart. Gives the number of
    /// events that were too damaged to keep.
    pub fn add_to(mut self, trace: &mut Trace, process: usize, device: Option<usize>) -> u64 {
        self.series.move_into(trace, process, &mut self.spans);
        let damaged = split_off(&mut self.spans, Hint::Damaged).len();

        let name = [&self.line.display_name, &self.line.name].into_iter().find(|name| !name.is_empty());
        let name = name.cloned().unwrap_or_else(|| self.line.id.to_string());
        let in_flight = split_off(&mut self.spans, Hint::Async);
        for (name, layout, spans) in
            [(name.clone(), self.role.layout(), self.spans), (format!("{name} (async)"), Layout::Async, in_flight)]
        {
            if !spans.is_empty() {
                let sort_index = trace.tracks.len() as i64;
                trace.tracks.push(Track { device, spans, sort_index, ..Track::new(name, process, layout) });
            }
        }
        damaged as u64
    }
}
