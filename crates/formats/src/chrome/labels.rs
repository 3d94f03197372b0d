//! Gives each raw label its meaning in the dialect of the thread that it occurs on.

use foldhash::HashMap;
use steplens_model::{Catalog, Kind, Label, LabelId, StrId};

use super::kineto;
use super::processes::Dialect;
use super::records::{Details, RawLabel, RawLabels};
use crate::xla::{Facts, Labeller, Role, Stat};

pub struct Translator<'a> {
    raw: RawLabels,
    labeller: Labeller<'a>,
    known: HashMap<Dialect, Vec<Option<LabelId>>>,
    pub catalog: Catalog,
}

impl Translator<'_> {
    pub fn new(raw: RawLabels, has_device: bool) -> Self {
        Self { raw, labeller: Labeller::new(&[], has_device), known: HashMap::default(), catalog: Catalog::default() }
    }

    pub fn name(&self, raw: u32) -> &str {
        &self.raw[raw as usize].name
    }

    pub fn category(&mut self, raw: u32) -> StrId {
        self.catalog.text(self.raw[raw as usize].category.as_deref().unwrap_or_default())
    }

    /// Replaces positions among the raw labels by handles in the catalog.
    pub fn translate(&mut self, dialect: Dialect, labels: &mut [LabelId]) {
        let known = self.known.entry(dialect).or_insert_with(|| vec![None; self.raw.len()]);
        for label in labels {
            let raw = *label as usize;
            *label =
                *known[raw].get_or_insert_with(|| meaning(&self.raw[raw], dialect, &self.labeller, &mut self.catalog));
        }
    }
}

fn meaning(raw: &RawLabel, dialect: Dialect, labeller: &Labeller<'_>, catalog: &mut Catalog) -> LabelId {
    let (name, category) = (&*raw.name, raw.category.as_deref());
    let none = Details::default();
    let Details { facts, stack, group } = raw.details.as_deref().unwrap_or(&none);
    let kind = match (dialect, kineto::kind(category, name)) {
        (_, Some(kind @ (Kind::Memory | Kind::Profiler))) => kind,
        _ if raw.is_instant => Kind::Instant,
        (_, Some(kind)) => kind,
        (Dialect::Xla(role), None) => {
            // The export shows the short name and keeps the full one as an argument.
            let mut facts = Facts { name: name.to_owned(), ..facts.clone() };
            if let Some(full) = facts.stats.remove(&Stat::LongName) {
                facts.display_name = std::mem::replace(&mut facts.name, full);
            }
            facts.stats.retain(|stat, _| role != Role::Thread || stat.applies_to_host());
            return labeller.label(role, &facts, catalog);
        }
        (Dialect::TensorFlowOps, None) => Kind::Op,
        (Dialect::TensorFlowStream, None) if name.to_ascii_lowercase().starts_with("memcpy") => Kind::Copy,
        (Dialect::TensorFlowStream, None) => Kind::Kernel,
        (Dialect::TensorFlowRepeat, None) => Kind::Derived,
        (Dialect::Plain, None) => Kind::Other,
    };
    let mut label = Label::new(catalog.text(name), kind);
    label.category = category.map(|category| catalog.text(category));
    label.stack = stack.as_deref().map(|stack| catalog.text(stack));
    label.group = group.as_deref().map(|group| catalog.text(group));
    label.op = facts.text(Stat::Name).filter(|_| dialect != Dialect::Plain).map(|node| catalog.text(node));
    catalog.label(label)
}
