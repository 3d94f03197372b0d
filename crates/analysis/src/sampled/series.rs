//! The measures of a profile that has nothing but stacks, and their sums by function.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::profile::{Amount, Code, FunctionId, Profile, Series};

use crate::{Error, Query, Unit};

/// One measure of a profile as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeriesSummary {
    /// The profile's name for it.
    pub name: String,
    /// Time, bytes or a count.
    pub unit: Unit,
    /// Of all stacks.
    pub total: i128,
}

impl SeriesSummary {
    pub(crate) fn of(profile: &Profile) -> Vec<Self> {
        let summary = |it: &Series| Self { name: it.name.clone(), unit: unit_of(it), total: it.total() };
        profile.series().iter().map(summary).collect()
    }

    /// Those of a run, first the one to show; none unless it is such a profile, which is always a run by itself.
    pub fn all(query: &Query<'_>) -> Result<Vec<Self>, Error> {
        if !query.files().all(|file| file.info.format.is_aside()) {
            return Ok(Vec::new());
        }
        Ok(query
            .summarize(|view| view.trace.profile.as_deref().map(Self::of))?
            .into_iter()
            .flatten()
            .flatten()
            .collect())
    }

    /// The position of the one called `name`.
    pub(crate) fn find(all: &[Self], name: &str) -> Result<usize, Error> {
        all.iter().position(|it| it.name == name).ok_or_else(|| {
            Error::Request(format!("the profile does not measure `{name}`; it has: {}", Self::names(all)))
        })
    }

    pub(crate) fn names(all: &[Self]) -> String {
        all.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

pub fn unit_of(series: &Series) -> Unit {
    match series.amount {
        Amount::Time => Unit::Time,
        Amount::Bytes => Unit::Bytes,
        Amount::Count => Unit::Count,
    }
}

/// What each function has itself, and with its callees. One that calls itself counts only where it is outermost.
pub fn by_function(code: &Code, series: &Series) -> HashMap<FunctionId, [i128; 2]> {
    let (stacks, mut sums) = (code.stacks(), HashMap::<FunctionId, [i128; 2]>::default());
    let (mut totals, mut callees, mut waiting) = (vec![0; stacks.len()], vec![Vec::new(); stacks.len()], Vec::new());
    for (stack, value) in series.values.iter().filter_map(|&(stack, value)| Some((stack?, value))) {
        totals[stack.position()] = value;
        sums.entry(code[stack].function).or_default()[0] += value;
    }
    for (position, stack) in stacks.iter().enumerate().rev() {
        match stack.parent.map(|parent| parent.position()) {
            _ if totals[position] == 0 => {}
            Some(parent) => {
                totals[parent] += totals[position];
                callees[parent].push(position);
            }
            None => waiting.push((position, true)),
        }
    }
    let mut open: HashMap<FunctionId, usize> = HashMap::default();
    while let Some((position, is_entered)) = waiting.pop() {
        let calls = open.entry(stacks[position].function).or_default();
        *calls = if is_entered { *calls + 1 } else { *calls - 1 };
        if is_entered {
            sums.entry(stacks[position].function).or_default()[1] += if *calls == 1 { totals[position] } else { 0 };
            waiting.push((position, false));
            waiting.extend(callees[position].iter().map(|&callee| (callee, true)));
        }
    }
    sums
}
