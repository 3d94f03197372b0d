//! Flame graphs: time by stack, on the host or on the devices.

mod graph_code;
mod measure;
mod sampled;
pub mod stacks;
mod tree;

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::{Interval, Kind, KindSet, LabelId, Layout, LinkSide, Ps, Track, WidePs};

pub use self::measure::Measure;
pub use self::sampled::{Weight, sampled_flame};
use self::tree::ROOT;
pub(crate) use self::{graph_code::has_stacks as has_graph_stacks, tree::Tree};
use crate::calls::is_call;
use crate::merge::Merge;
use crate::nesting::share_out;
use crate::sampled::Sampled;
use crate::timeline::derived::op_path;
use crate::view::View;
use crate::{Error, Place, Query, hue};

/// A frame of a flame graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlameNode {
    /// Its name, shortened if it is very long.
    pub name: String,
    /// 0 for the root.
    pub depth: usize,
    /// The time in it and in all under it.
    pub total: WidePs,
    /// The time in it alone.
    pub own: WidePs,
    /// Its colour, as on the timeline.
    pub hue: u8,
}

/// The flame graph of the time on `place`, in depth-first order; empty if there is no such time. On the host, it is of
/// the traced calls, or without any of the samples.
pub fn flame(query: &Query<'_>, place: Place, is_bottom_up: bool) -> Result<Vec<FlameNode>, Error> {
    let tree = query.reduce(|view| Ok(if place == Place::Host { on_host(view) } else { on_devices(view) }))?;
    Ok(if is_bottom_up { tree.bottom_up() } else { tree.top_down() })
}

/// Grows a tree by label, which spares it the hashing of a name for each span.
struct Grower<'a> {
    view: &'a View<'a>,
    tree: Tree,
    by_label: HashMap<(usize, LabelId), usize>,
    /// Whether a span with no caller goes under the Python frames that it records itself.
    with_own_stacks: bool,
}

impl<'a> Grower<'a> {
    fn new(view: &'a View<'a>, with_own_stacks: bool) -> Self {
        Self { view, tree: Tree::default(), by_label: HashMap::default(), with_own_stacks }
    }

    /// Where a span with no caller goes.
    fn top(&mut self, label: LabelId) -> usize {
        let catalog = &*self.view.trace.catalog;
        let stack = catalog.optional(catalog[label].stack).filter(|_| self.with_own_stacks);
        let frames = stack.into_iter().flat_map(|stack| stack.rsplit(';')).filter(|name| !name.is_empty());
        frames.fold(ROOT, |parent, name| self.tree.child(parent, name, || hue::of_name(name)))
    }

    #[inline]
    fn child(&mut self, parent: usize, label: LabelId) -> usize {
        let catalog = &*self.view.trace.catalog;
        let hue = || hue::of_label(&catalog[label], catalog, self.view.rules);
        self.by_label.get(&(parent, label)).copied().unwrap_or_else(|| {
            let caller = if parent == ROOT { self.top(label) } else { parent };
            let node = self.tree.child(caller, catalog.name(label), hue);
            self.by_label.insert((parent, label), node);
            node
        })
    }

    /// The node of each of a thread's spans that is a call, with its position and times.
    fn calls(
        &mut self,
        spans: impl Iterator<Item = (usize, LabelId, Interval)>,
    ) -> impl Iterator<Item = (usize, usize, Interval)> {
        let (catalog, mut open) = (&*self.view.trace.catalog, Vec::<(Ps, usize)>::new());
        spans.filter(|&(_, label, _)| is_call(catalog[label].kind)).map(move |(index, label, time)| {
            // An annotation begins inside the call that opens it, but belongs to whatever holds all of it.
            while open.pop_if(|&mut (end, _)| end <= time.start || end < time.end).is_some() {}
            let node = self.child(open.last().map_or(ROOT, |&(_, node)| node), label);
            open.push((time.end, node));
            (node, index, time)
        })
    }

    /// The node of device work that names its program or its scopes itself.
    fn under_origin(&mut self, id: LabelId) -> Option<usize> {
        let catalog = &*self.view.trace.catalog;
        let (label, hlo) = (catalog[id], catalog[id].hlo.map(|hlo| catalog[hlo]));
        let scopes = catalog.optional(label.op).into_iter().flat_map(|op| op_path(op).split('/'));
        let instruction = hlo.filter(|_| label.kind != Kind::HloOp).map(|hlo| &catalog[hlo.name]);
        let path = catalog.optional(hlo.and_then(|hlo| hlo.module)).into_iter().chain(scopes).chain(instruction);
        let (path, top) = (path.filter(|name| !name.is_empty()), self.top(id));
        let parent = path.fold(top, |parent, name| self.tree.child(parent, name, || hue::of_name(name)));
        (parent != top).then(|| self.child(parent, id))
    }
}

fn on_host(view: &View<'_>) -> Tree {
    host_tree(view, false)
}

fn on_devices(view: &View<'_>) -> Tree {
    device_tree(view, false)
}

fn host_tree(view: &View<'_>, with_own_stacks: bool) -> Tree {
    if let Some(samples) = Sampled::of(view).filter(|_| !view.trace.tracks.iter().any(Track::is_thread)) {
        return sampled::of_rank(&samples, Weight::Wall);
    }
    let of_thread = |track: &Track| {
        let (mut grower, mut own) = (Grower::new(view, with_own_stacks), Vec::<WidePs>::new());
        share_out(grower.calls(view.spans(track)).map(|(node, _, time)| (node, time)), |node, part| {
            own.resize(own.len().max(node + 1), 0);
            own[node] += WidePs::from(part.duration());
        });
        own.into_iter().enumerate().for_each(|(node, time)| grower.tree.charge(node, time));
        grower.tree
    };
    let trees = view.trace.tracks.par_iter().filter(|track| track.is_thread()).map(of_thread);
    trees.reduce(Tree::default, |mut all, tree| {
        all.merge(tree);
        all
    })
}

fn device_tree(view: &View<'_>, with_own_stacks: bool) -> Tree {
    let (trace, mut grower) = (view.trace, Grower::new(view, with_own_stacks));
    let mut launches: HashMap<u64, usize> = HashMap::default();
    if trace.tracks.iter().any(|track| track.layout == Layout::Stream) {
        for track in trace.tracks.iter().filter(|track| track.is_thread() && !track.spans.links.is_empty()) {
            let mut causes = track.spans.launch_links(LinkSide::Cause).peekable();
            for (node, index, _) in grower.calls(track.spans.sound()) {
                while let Some(link) = causes.next_if(|link| link.span as usize <= index) {
                    launches.extend((link.span as usize == index).then_some((link.id, node)));
                }
            }
        }
    }
    let (mut origins, mut own) = (vec![None; trace.catalog.labels().len()], Vec::<WidePs>::new());
    for track in trace.tracks.iter().filter(|track| track.is_device_work()) {
        let work = view.spans(track).filter(|&(_, label, _)| KindSet::DEVICE_WORK.contains(trace.catalog[label].kind));
        let placed = work.map(|(index, label, time)| {
            let origin = *origins[label as usize].get_or_insert_with(|| grower.under_origin(label));
            let launch = || track.spans.launch_id(index).and_then(|id| launches.get(&id).copied());
            (origin.unwrap_or_else(|| grower.child(launch().unwrap_or(ROOT), label)), time)
        });
        let mut charge = |node: usize, time: Interval| {
            own.resize(own.len().max(node + 1), 0);
            own[node] += WidePs::from(time.duration());
        };
        match track.layout {
            Layout::Nested => share_out(placed, charge),
            _ => placed.for_each(|(node, time)| charge(node, time)),
        }
    }
    own.into_iter().enumerate().for_each(|(node, time)| grower.tree.charge(node, time));
    grower.tree
}
