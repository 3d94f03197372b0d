//! A plane's metadata, arranged so that decoding an event takes two table look-ups and no text.

use foldhash::HashMap;
use steplens_model::{Catalog, LabelId};

use super::metadata::{Metadata, decode_stat};
use super::outline::Plane;
use crate::xla::{self, Facts, Labeller, Numbers, PlaneKind, Role, Stat};

/// A map from ids, which producers count up from 1.
#[derive(Debug)]
pub struct IdMap<T> {
    low: Vec<Option<T>>,
    high: HashMap<u64, T>,
}

impl<T: Copy> IdMap<T> {
    pub fn new(entries: Vec<(u64, T)>, ids: usize) -> Self {
        let mut map = Self { low: vec![None; ids * 2 + 64], high: HashMap::default() };
        for (id, value) in entries {
            match map.low.get_mut(id as usize) {
                Some(slot) => *slot = Some(value),
                None => drop(map.high.insert(id, value)),
            }
        }
        map
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<T> {
        self.low.get(id as usize).copied().unwrap_or_else(|| self.high.get(&id).copied())
    }
}

/// What an event's metadata id tells.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its label, unless the event's own stats say more.
    pub label: LabelId,
    pub wants_context: bool,
    /// Whether the metadata holds stats that usually sit on the event.
    pub has_numbers: bool,
}

pub struct Dictionary<'a> {
    pub metadata: &'a Metadata,
    pub kind: PlaneKind,
    pub stats: IdMap<Stat>,
    /// The same metadata means one thing on a stream and another on a derived line.
    pub entries: HashMap<Role, IdMap<Entry>>,
}

impl<'a> Dictionary<'a> {
    pub fn new(plane: &'a Plane, labeller: &Labeller<'_>, catalog: &mut Catalog) -> Self {
        let (metadata, kind) = (&plane.metadata, PlaneKind::of(&plane.name));
        let stats = metadata.stat_names.iter().filter_map(|(&id, name)| Some((id, Stat::from_name(name.as_bytes())?)));
        let stats = stats.filter(|(_, stat)| kind != PlaneKind::Host || stat.applies_to_host()).collect();
        let mut this =
            Self { metadata, kind, stats: IdMap::new(stats, metadata.stat_names.len()), entries: HashMap::default() };

        for role in
            plane.lines.iter().filter(|line| !line.blocks.is_empty()).map(|line| Role::of(kind, line.id, &line.name))
        {
            if this.entries.contains_key(&role) {
                continue;
            }
            let entry = |&id: &u64| {
                let mut numbers = Numbers::default();
                this.shared_numbers(id, &mut numbers);
                let facts = Facts { traits: numbers.traits(), ..this.facts(id) };
                let wants_context = xla::wants_context(&facts.name) || facts.text(Stat::StepName).is_some();
                (
                    id,
                    Entry {
                        label: labeller.label(role, &facts, catalog),
                        wants_context,
                        has_numbers: !numbers.present.is_empty(),
                    },
                )
            };
            let entries = IdMap::new(metadata.events.keys().map(entry).collect(), metadata.events.len());
            this.entries.insert(role, entries);
        }
        this
    }

    /// What the metadata says of events with `id`.
    pub fn facts(&self, id: u64) -> Facts {
        let Some(event) = self.metadata.events.get(&id) else {
            return Facts { name: format!("(unnamed event {id})"), ..Facts::default() };
        };
        let name = if event.name.is_empty() { &event.display_name } else { &event.name };
        let mut facts = Facts { name: name.clone(), display_name: event.display_name.clone(), ..Facts::default() };
        event.stats.iter().for_each(|stat| self.describe(stat, &mut facts));
        facts
    }

    /// Adds an encoded stat to `facts` if it is descriptive.
    pub fn describe(&self, stat: &[u8], facts: &mut Facts) {
        if let Ok((id, value)) = decode_stat(stat)
            && let Some(stat) = self.stats.get(id).filter(|stat| stat.is_descriptive())
            && let Some(text) = self.metadata.text(value)
        {
            facts.stats.insert(stat, text);
        }
    }

    /// Adds the numbers in the metadata of `id` that the event itself lacks.
    pub fn shared_numbers(&self, id: u64, numbers: &mut Numbers) {
        let stats = self.metadata.events.get(&id).into_iter().flat_map(|event| &event.stats);
        for (id, value) in stats.filter_map(|stat| decode_stat(stat).ok()) {
            if let Some(stat) = self.stats.get(id).filter(|&stat| !stat.is_descriptive() && !numbers.present.has(stat))
            {
                numbers.set(stat, self.metadata.integer(value).unwrap_or(0));
            }
        }
    }
}
