//! What the packets of one writer share: interned texts, defaults and clocks. From that come the labels of its events.

use foldhash::HashMap;
use prost::Message;
use steplens_model::{Catalog, Kind, Label, LabelId, StrId};

use super::clocks::LocalClocks;
use super::fields::{Event, Given};
use super::proto::EventDefaults;
use super::{own, restore};
use crate::chrome::kineto;
use crate::limits::{MAX_CODE_TEXT, MAX_DRAWN_DEPTH};
use crate::text::code_text;
use crate::wire::{self, Value, number, payload, payloads, repeated};

/// Fields of the interned data.
const CATEGORIES: u64 = 1;
const NAMES: u64 = 2;
const LOCATIONS: u64 = 4;
const FUNCTIONS: u64 = 5;
const FRAMES: u64 = 6;
const STACKS: u64 = 7;
const PATHS: u64 = 18;

#[derive(Default)]
pub struct Sequence {
    pub state: State,
    /// Whether nothing has been lost since `state` was cleared.
    pub is_whole: bool,
    pub has_begun: bool,
    pub clocks: LocalClocks,
    /// The process and the thread of a writer from before there were tracks.
    pub thread: Option<(i32, i64)>,
    /// What such a writer's next time counts from.
    pub time_us: i64,
}

#[derive(Default)]
pub struct State {
    pub clock: Option<u32>,
    pub defaults: EventDefaults,
    /// The values of counters that give only their changes.
    pub counters: HashMap<u64, f64>,
    /// With the whole label, in a trace that steplens wrote.
    names: HashMap<u64, (StrId, Option<LabelId>)>,
    categories: HashMap<u64, StrId>,
    /// By field, what stacks are made of.
    code: HashMap<(u64, u64), Box<[u8]>>,
    stacks: HashMap<(u64, u64), Option<StrId>>,
}

#[derive(Default)]
pub struct Labels {
    pub catalog: Catalog,
    /// By name, category, stack and whether it is an instant.
    known: HashMap<(StrId, Option<StrId>, Option<StrId>, bool), LabelId>,
    /// Events whose name was interned in a packet that is lost.
    pub nameless: u64,
}

impl Labels {
    fn text(&mut self, bytes: &[u8]) -> StrId {
        self.catalog.text(&String::from_utf8_lossy(bytes))
    }
}

impl State {
    pub fn intern(&mut self, data: &[u8], labels: &mut Labels) {
        for (field, entry) in wire::fields(data) {
            let Value::Payload(entry) = entry else { continue };
            let iid = number(entry, 1).unwrap_or(0);
            match field {
                CATEGORIES => drop(self.categories.insert(iid, labels.text(payload(entry, 2)))),
                NAMES => {
                    let name = labels.text(payload(entry, 2));
                    let own = payloads(entry, 9900).find_map(|bytes| own::Label::decode(bytes).ok());
                    self.names.insert(iid, (name, own.map(|own| restore::label(own, name, &mut labels.catalog))));
                }
                LOCATIONS | FUNCTIONS | FRAMES | STACKS | PATHS => drop(self.code.insert((field, iid), entry.into())),
                _ => {}
            }
        }
    }

    #[inline]
    pub fn label(&mut self, event: &Event<'_>, is_instant: bool, labels: &mut Labels) -> LabelId {
        let name = match event.name {
            Given::Interned(iid) => match self.names.get(&iid) {
                Some(&(_, Some(label))) => return label,
                Some(&(name, None)) => name,
                None => {
                    labels.nameless += 1;
                    labels.text(b"(name lost)")
                }
            },
            Given::Inline(name) => labels.text(name),
            Given::Not => labels.text(b"(unnamed)"),
        };
        let (category, stack) = (self.category(event, labels), self.stack(event, labels));
        let catalog = &mut labels.catalog;
        *labels.known.entry((name, category, stack, is_instant)).or_insert_with(|| {
            // Traces that were converted from PyTorch's keep its categories.
            let kind = match kineto::kind(catalog.optional(category), &catalog[name]) {
                Some(kind @ (Kind::Memory | Kind::Profiler)) => kind,
                _ if is_instant => Kind::Instant,
                kind => kind.unwrap_or(Kind::Other),
            };
            catalog.label(Label { category, stack, ..Label::new(name, kind) })
        })
    }

    #[inline]
    pub fn category(&self, event: &Event<'_>, labels: &mut Labels) -> Option<StrId> {
        const MOST: usize = 8;
        match event.category {
            _ if event.has_more_categories => {
                let interned = repeated(event.bytes, 3, false).filter_map(|iid| self.categories.get(&iid));
                let all = interned.map(|&id| labels.catalog[id].as_bytes()).chain(payloads(event.bytes, 22));
                let joined = all.take(MOST).map(code_text).collect::<Vec<_>>().join(",");
                Some(labels.catalog.text(&joined))
            }
            Given::Interned(iid) => self.categories.get(&iid).copied(),
            Given::Inline(category) => Some(labels.text(category)),
            Given::Not => None,
        }
    }

    /// The frames of an event, else its place in the source.
    #[inline]
    fn stack(&mut self, event: &Event<'_>, labels: &mut Labels) -> Option<StrId> {
        let (field, given) = match (event.stack, event.location) {
            (Given::Not, Given::Not) => return None,
            (Given::Not, location) => (LOCATIONS, location),
            (stack, _) => (STACKS, stack),
        };
        let key = if let Given::Interned(iid) = given { Some((field, iid)) } else { None };
        if let Some(&known) = key.and_then(|key| self.stacks.get(&key)) {
            return known;
        }
        let entry = |field, iid: Option<u64>| iid.and_then(|iid| self.code.get(&(field, iid))).map_or(&[][..], |it| it);
        let message = if let Given::Inline(message) = given { message } else { entry(field, key.map(|key| key.1)) };
        // The file, the line and the function of each frame, outermost first.
        let frames: Vec<_> = match (field, key) {
            (LOCATIONS, _) => vec![(payload(message, 2), number(message, 4), payload(message, 3))],
            (_, None) => payloads(message, 1).map(|it| (payload(it, 2), number(it, 3), payload(it, 1))).collect(),
            (_, Some(_)) => {
                let text = |field, iid| payload(entry(field, iid), 2);
                let frames = repeated(message, 2, false).map(|iid| entry(FRAMES, Some(iid)));
                frames.map(|it| (text(PATHS, number(it, 5)), number(it, 6), text(FUNCTIONS, number(it, 2)))).collect()
            }
        };
        let placed = frames.into_iter().rev().take(MAX_DRAWN_DEPTH).filter(|(file, ..)| !file.is_empty());
        let names =
            placed.map(|(file, line, name)| format!("{}({}): {}", code_text(file), line.unwrap_or(0), code_text(name)));
        let mut room = 4 * MAX_CODE_TEXT;
        let fitting = names.take_while(|name| room.checked_sub(name.len()).map(|rest| room = rest).is_some());
        let stack = Some(fitting.collect::<Vec<_>>().join(";")).filter(|it| !it.is_empty());
        let stack = stack.map(|stack| labels.catalog.text(&stack));
        self.stacks.extend(key.map(|key| (key, stack)));
        stack
    }
}
