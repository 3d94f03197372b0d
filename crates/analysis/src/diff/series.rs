//! Compares profiles that have nothing but stacks, by a measure that both have.

use std::collections::BTreeMap;

use steplens_model::code::file_name;

use super::side::{Kind, Side};
use crate::sampled::Sampled;
use crate::{Error, Query, SeriesSummary, Unit};

/// The new run's measure, and its position in each run; none unless both are such profiles. Without a `name` it is the
/// first that they share.
pub fn shared(runs: [&Query<'_>; 2], name: Option<&str>) -> Result<Option<(SeriesSummary, [usize; 2])>, Error> {
    let (base, new) = (SeriesSummary::all(runs[0])?, SeriesSummary::all(runs[1])?);
    let refuse = |why: String| Err(Error::Request(format!("{} and {} {why}", runs[0].run.name, runs[1].run.name)));
    let is_time = |all: &[SeriesSummary]| all.is_empty() || all.iter().any(|it| it.unit == Unit::Time);
    let positions = match name {
        Some(_) if base.is_empty() || new.is_empty() => {
            return refuse("are not both pprof profiles or folded stacks, so there is no measure to choose".to_owned());
        }
        Some(name) => Some([SeriesSummary::find(&base, name)?, SeriesSummary::find(&new, name)?]),
        None if base.is_empty() && new.is_empty() => return Ok(None),
        None if base.is_empty() || new.is_empty() => {
            return if is_time(&base) && is_time(&new) {
                Ok(None)
            } else {
                refuse("do not both have times".to_owned())
            };
        }
        None => new.iter().enumerate().find_map(|(position, it)| {
            Some([base.iter().position(|other| (&other.name, other.unit) == (&it.name, it.unit))?, position])
        }),
    };
    match positions.filter(|&[first, second]| base[first].unit == new[second].unit) {
        Some(positions) => Ok(Some((new[positions[1]].clone(), positions))),
        None => refuse(format!(
            "measure different things: {}, and {}",
            SeriesSummary::names(&base),
            SeriesSummary::names(&new)
        )),
    }
}

/// The whole profile as one step. Its ops are the innermost functions.
pub fn side(query: &Query<'_>, position: usize) -> Result<Side, Error> {
    let kinds = query.gather(|view| {
        let sampled = Sampled::of(view)?;
        let series = sampled.totals()?.series.get(position)?;
        let mut kind = Kind::of_one_step(series.total());
        for &(stack, value) in &series.values {
            let function = match stack.map(|stack| sampled.code.frame(stack)) {
                Some(frame) if frame.file.is_empty() => frame.function.to_owned(),
                Some(frame) => format!("{} in {}", frame.function, file_name(frame.file)),
                None => "(no stack)".to_owned(),
            };
            let place = match sampled.statement(stack) {
                Some(statement) => kind.lines.entry((sampled.line(statement), None)).or_default(),
                None => &mut kind.unplaced,
            };
            *place.entry(function.clone()).or_default() += value;
            *kind.ops.entry(function).or_default() += value;
        }
        Some((None, kind))
    })?;
    Ok(Side { kinds: BTreeMap::from_iter(kinds.into_iter().flatten()), has_steps: false, is_sampled: true })
}
