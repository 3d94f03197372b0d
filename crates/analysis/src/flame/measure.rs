//! What the stacks of a run can be weighted by.

use serde::{Deserialize, Serialize};
use steplens_model::Track;
use steplens_model::profile::{Profile, Series};

use super::tree::Tree;
use super::{Weight, graph_code, on_devices, on_host, sampled};
use crate::merge::Merge;
use crate::relay::Portable;
use crate::sampled::Sampled;
use crate::sampled::series::unit_of;
use crate::view::View;
use crate::{Error, Place, Query, Unit, Value};

/// Something that a run has by stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measure {
    /// What the option `by` calls it.
    pub name: String,
    /// Time, bytes, flops or a count.
    pub unit: Unit,
    source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Source {
    Traced(Place),
    Sampled(Weight),
    /// With the options of `tfprof-code`.
    Graph(Vec<(String, String)>),
}

impl Measure {
    fn new(name: &str, unit: Unit, source: Source) -> Self {
        Self { name: name.to_owned(), unit, source }
    }

    /// Those that the run has, the most telling first.
    pub fn all(query: &Query<'_>) -> Result<Vec<Self>, Error> {
        let mut all = Vec::new();
        for measure in query.summarize(of_rank)?.into_iter().flatten() {
            if !all.contains(&measure) {
                all.push(measure);
            }
        }
        Ok(all)
    }

    /// The one of `offered` that is called `name`, by default the first.
    pub fn choose(offered: &[Self], name: Option<&str>) -> Result<Option<Self>, Error> {
        let chosen = offered.iter().find(|measure| name.is_none_or(|name| measure.name == name));
        match name {
            Some(name) if chosen.is_none() && !offered.is_empty() => {
                let names: Vec<_> = offered.iter().map(|measure| measure.name.as_str()).collect();
                Err(Error::Request(format!("option `by` is one of {} here, not `{name}`", names.join(", "))))
            }
            _ => Ok(chosen.cloned()),
        }
    }

    /// One of TFProf's numbers, under some options of `tfprof-code`. Other measures take none.
    pub fn under(self, settings: Vec<(String, String)>) -> Result<Self, Error> {
        match (&self.source, settings.first()) {
            (Source::Graph(_), _) => Ok(Self { source: Source::Graph(settings), ..self }),
            (_, Some((key, _))) => {
                Err(Error::Request(format!("a call graph by `{}` has no option `{key}`", self.name)))
            }
            (_, None) => Ok(self),
        }
    }

    /// Where its time was spent, if it is that of traced events.
    pub fn place(&self) -> Option<Place> {
        if let Source::Traced(place) = self.source { Some(place) } else { None }
    }

    /// An amount of it, as a table gives it.
    pub fn value(&self, amount: i128) -> Value<'static> {
        if self.unit == Unit::Time { Value::Time(amount) } else { Value::Integer(amount) }
    }

    /// Its stacks over all ranks, and what `beside` makes of the ranks in the same pass.
    pub(crate) fn tree<T: Merge + Default + Portable>(
        &self,
        query: &Query<'_>,
        beside: impl Fn(&View<'_>) -> T + Sync,
    ) -> Result<(Tree, T), Error> {
        let stacks = |view: &View<'_>| match self.source {
            Source::Traced(Place::Host) => Some(on_host(view)),
            Source::Traced(Place::Device) => Some(on_devices(view)),
            Source::Sampled(weight) => Sampled::of(view).map(|samples| sampled::of_rank(&samples, weight)),
            Source::Graph(_) => None,
        };
        let (tree, beside) = query.reduce(|view| Ok((stacks(view).unwrap_or_default(), beside(view))))?;
        match &self.source {
            Source::Graph(settings) => Ok((graph_code::tree(query, &self.name, settings)?, beside)),
            _ => Ok((tree, beside)),
        }
    }
}

fn of_rank(view: &View<'_>) -> Vec<Measure> {
    let has = |is_wanted: fn(&Track) -> bool| view.trace.tracks.iter().any(is_wanted);
    let traced = [("device", Place::Device, has(Track::is_device_work)), ("host", Place::Host, has(Track::is_thread))];
    let traced = traced.into_iter().filter(|&(.., is_there)| is_there);
    let mut measures: Vec<_> =
        traced.map(|(name, place, _)| Measure::new(name, Unit::Time, Source::Traced(place))).collect();
    if let Some(samples) = Sampled::of(view) {
        let at = if samples.is_alone() { 0 } else { measures.len() };
        measures.splice(at..at, of_profile(samples.profile));
    }
    if graph_code::has_stacks(view.trace) {
        measures
            .splice(0..0, graph_code::NUMBERS.map(|(name, unit)| Measure::new(name, unit, Source::Graph(Vec::new()))));
    }
    measures
}

fn of_profile(profile: &Profile) -> Vec<Measure> {
    if !profile.series().is_empty() {
        let measure = |(position, it): (usize, &Series)| {
            Measure::new(&it.name, unit_of(it), Source::Sampled(Weight::Series(position)))
        };
        return profile.series().iter().enumerate().map(measure).collect();
    }
    let stacks = || profile.totals.iter().flat_map(|totals| &totals.stacks);
    let has_samples = profile.processes.iter().any(|process| !process.threads.is_empty());
    let allocates = profile.processes.iter().any(|process| !process.allocations.is_empty());
    let weights = [
        ("wall", Unit::Time, Weight::Wall, has_samples || stacks().any(|total| total.wall.is_some())),
        ("cpu", Unit::Time, Weight::Cpu, has_samples || stacks().any(|total| total.cpu.is_some())),
        ("memory", Unit::Bytes, Weight::Bytes, allocates || stacks().any(|total| total.alloc_bytes.is_some())),
    ];
    let present = weights.into_iter().filter(|&(.., is_there)| is_there);
    present.map(|(name, unit, weight, _)| Measure::new(name, unit, Source::Sampled(weight))).collect()
}
