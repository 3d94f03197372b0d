//! Time and memory by stack with nothing left out, for other profilers to show.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::code::Frame;
use steplens_model::memory::{Action, Block, Detail, Origin, Site};
use steplens_model::profile::{Amount, Series};
use steplens_model::{Ps, SpanRef};

use super::tree::{ROOT, Tree};
use super::{Grower, Weight, device_tree, graph_code, host_tree, sampled};
use crate::allocators::Selected;
use crate::sampled::Sampled;
use crate::view::View;
use crate::{Error, Query, hue};

/// What can be added up by stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Quantity {
    /// The time of threads in traced calls, or without any, in samples.
    Host,
    /// The time of sampled threads on a core.
    Cpu,
    /// The time of kernels, copies and fills, under their launches.
    Device,
    /// The bytes that were allocated, whether or not they were freed.
    Allocated,
    /// The bytes that were live at each allocator's peak.
    Peak,
}

impl Quantity {
    /// Every one.
    pub const ALL: [Self; 5] = [Self::Host, Self::Cpu, Self::Device, Self::Allocated, Self::Peak];

    /// Its name in a profile, which is Go's where that has one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Cpu => "cpu",
            Self::Device => "device",
            Self::Allocated => "alloc_space",
            Self::Peak => "inuse_space",
        }
    }

    /// Whether it is in picoseconds, rather than bytes.
    pub fn is_time(self) -> bool {
        matches!(self, Self::Host | Self::Cpu | Self::Device)
    }
}

/// A tree of one rank's calls.
#[derive(Clone, Debug)]
pub struct Stacks {
    /// The rank.
    pub rank: u32,
    /// Each comes after its caller.
    pub frames: Vec<StackFrame>,
    /// None of them is 0.
    pub charges: Vec<Charge>,
}

/// A call within [`Stacks`].
#[derive(Clone, Debug)]
pub struct StackFrame {
    /// A function, or what a span is called.
    pub name: String,
    /// The file and the line of a function.
    pub source: Option<(String, u32)>,
    /// A position in [`Stacks::frames`].
    pub caller: Option<usize>,
}

/// What a frame itself took.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Charge {
    /// Of what.
    pub quantity: Quantity,
    /// From which, if it is memory and a framework's.
    pub allocator: Option<Arc<str>>,
    /// A position in [`Stacks::frames`].
    pub frame: usize,
    /// How much.
    pub amount: i128,
}

/// The trees that hold `wanted`, several for each selected rank.
pub fn stacks(query: &Query<'_>, wanted: &[Quantity]) -> Result<Vec<Stacks>, Error> {
    let of_rank = |view: &View<'_>| {
        let of_samples = |weight| Sampled::of(view).map(|samples| sampled::of_rank(&samples, weight));
        // A graph knows the bytes of a mean step, not when they were asked for.
        let has_graph = graph_code::has_stacks(view.trace) && !query.selection.narrows_time();
        let of_quantity = |&quantity: &Quantity| {
            let tree = match quantity {
                _ if let Some(position) = series_of(view, quantity) => of_samples(Weight::Series(position))?,
                Quantity::Host => host_tree(view, true),
                Quantity::Cpu => of_samples(Weight::Cpu)?,
                Quantity::Device => device_tree(view, true),
                Quantity::Allocated if has_graph => graph_code::tree(query, "bytes", &[]).ok()?,
                Quantity::Allocated => of_samples(Weight::Bytes)?,
                Quantity::Peak => return None,
            };
            let charge = |((_, _, amount), frame)| Charge { quantity, allocator: None, frame, amount };
            Some(Stacks::new(view, &tree, tree.calls().zip(1..).map(charge).collect()))
        };
        let (mut all, memory): (Vec<_>, _) =
            rayon::join(|| wanted.iter().filter_map(of_quantity).collect(), || of_allocators(view, wanted));
        all.extend(memory?);
        Ok(all)
    };
    Ok(query.try_gather(of_rank)?.into_iter().flatten().collect())
}

/// The position of the measure that stands for `quantity`, in a profile that was stored as sums by stack.
fn series_of(view: &View<'_>, quantity: Quantity) -> Option<usize> {
    let is_it = |series: &Series| match (series.amount, series.name.as_str()) {
        (Amount::Bytes, "space") => quantity == Quantity::Peak,
        (Amount::Bytes, name) => !quantity.is_time() && name == quantity.name(),
        (Amount::Time, name) => quantity.is_time() && name == quantity.name(),
        _ => false,
    };
    view.trace.profile.as_ref()?.series().iter().position(is_it)
}

impl Stacks {
    /// The `frame` of each of `charges` is a node of `tree`. The root stands for having no stack.
    fn new(view: &View<'_>, tree: &Tree, mut charges: Vec<Charge>) -> Self {
        let (samples, mut paths) = (Sampled::of(view), HashMap::<&str, String>::default());
        let frame = |(parent, name, _): (Option<usize>, _, _)| {
            let place = Frame::parse(name).filter(|place| !place.function.is_empty());
            let whole = |file| samples.as_ref().map_or(file, |samples| samples.whole_path(file)).to_owned();
            StackFrame {
                name: place.map_or(name, |it| it.function).to_owned(),
                source: place.map(|it| (paths.entry(it.file).or_insert_with(|| whole(it.file)).clone(), it.line)),
                caller: parent.map(|parent| parent + 1),
            }
        };
        charges.retain(|charge| charge.amount > 0);
        Self {
            rank: view.rank,
            frames: [(None, "(no stack)", 0)].into_iter().chain(tree.calls()).map(frame).collect(),
            charges,
        }
    }
}

fn of_allocators(view: &View<'_>, wanted: &[Quantity]) -> io::Result<Option<Stacks>> {
    let Some(source) = view.trace.allocators.as_ref().filter(|_| wanted.iter().any(|it| !it.is_time())) else {
        return Ok(None);
    };
    let allocators: Vec<_> =
        source.allocators(view.trace)?.into_iter().filter_map(|it| Selected::new(view, it)).collect();
    let (mut grower, mut sums) = (Grower::new(view, true), HashMap::<_, i128>::default());
    let mut blocks: Vec<(Quantity, usize, &Block)> = Vec::new();
    for (position, allocator) in allocators.iter().enumerate() {
        if wanted.contains(&Quantity::Allocated) {
            let made = allocator.events().filter(|event| event.action == Action::Allocate);
            blocks.extend(made.map(|event| (Quantity::Allocated, position, &event.block)));
        }
        if wanted.contains(&Quantity::Peak) {
            let (level, live) = allocator.at_peak();
            let known: i128 = live.iter().map(|(block, _)| i128::from(block.bytes.unwrap_or(0))).sum();
            blocks.extend(live.into_iter().map(|(block, _)| (Quantity::Peak, position, block)));
            let rest = i128::from(level.used) - known;
            sums.insert((Quantity::Peak, position, grower.tree.child(ROOT, "(not recorded)", || hue::STEP)), rest);
        }
    }
    let as_span = |block: &Block| if let Origin::Span(span) = block.origin { Some(span) } else { None };
    blocks.sort_by_key(|&(.., block)| as_span(block));
    let mut unplaced = Vec::new();
    for blocks in blocks.chunk_by(|a, b| as_span(a.2).map(|it| it.track) == as_span(b.2).map(|it| it.track)) {
        let spans: Vec<_> = blocks.iter().filter_map(|&(.., block)| as_span(block)).collect();
        let nodes = around(&mut grower, &spans).into_iter().chain(std::iter::repeat(ROOT));
        for (&(quantity, allocator, block), node) in blocks.iter().zip(nodes) {
            match node {
                ROOT => unplaced.push((quantity, allocator, block)),
                _ => *sums.entry((quantity, allocator, node)).or_default() += i128::from(block.bytes.unwrap_or(0)),
            }
        }
    }
    let origins: Vec<_> = unplaced.iter().map(|(.., block)| block.origin.clone()).collect();
    for ((quantity, allocator, block), site) in
        unplaced.into_iter().zip(source.sites(view.trace, &origins, Detail::Op)?)
    {
        let node = of_site(&mut grower.tree, &site);
        *sums.entry((quantity, allocator, node)).or_default() += i128::from(block.bytes.unwrap_or(0));
    }
    let names: Vec<Arc<str>> = allocators.iter().map(|it| it.allocator.name.as_str().into()).collect();
    let charge = |((quantity, allocator, frame), amount): ((_, usize, _), _)| Charge {
        quantity,
        allocator: Some(Arc::clone(&names[allocator])),
        frame,
        amount,
    };
    let mut charges: Vec<_> = sums.into_iter().map(charge).collect();
    charges.sort_unstable();
    Ok(Some(Stacks::new(view, &grower.tree, charges)))
}

/// The innermost call around each of `spans`, which are of one track and in order.
fn around(grower: &mut Grower<'_>, spans: &[SpanRef]) -> Vec<usize> {
    let Some(track) = spans.first().map(|&span| &grower.view.trace.track_of(span).spans) else { return Vec::new() };
    let (mut calls, mut open) = (grower.calls(track.sound()).peekable(), Vec::<(Ps, usize)>::new());
    let node = |span: &SpanRef| {
        while let Some((node, _, time)) = calls.next_if(|&(_, index, _)| index < span.span as usize) {
            while open.pop_if(|&mut (end, _)| end <= time.start).is_some() {}
            open.push((time.end, node));
        }
        // With a coarse clock, an instant may fall on the very end of its op.
        while open.pop_if(|&mut (end, _)| end < track.start[span.span as usize]).is_some() {}
        open.last().map_or(ROOT, |&(_, node)| node)
    };
    spans.iter().map(node).collect()
}

/// For a block that was made within no traced call.
fn of_site(tree: &mut Tree, site: &Site) -> usize {
    let place = site.source.as_deref().and_then(|source| Some((source, source.rsplit_once(':')?)));
    let frame = place.map(|(source, (file, line))| format!("{file}({line}): {source}"));
    frame.iter().chain(&site.op).fold(ROOT, |parent, name| tree.child(parent, name, || hue::STEP))
}
