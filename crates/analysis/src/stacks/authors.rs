//! Whose code each function of a run's stacks is.

use foldhash::HashMap;
use steplens_model::code::{Owner, UserCode, file_name};

use super::Function;
use crate::{Error, Query};

/// The owner of each of `functions` that is Python's. Ops, kernels and ranges have none.
pub fn of(query: &Query<'_>, functions: &[Function]) -> Result<Vec<Option<Owner>>, Error> {
    let ranks = query.summarize(|view| (UserCode::of(&view.trace.catalog), view.trace.profile.clone()))?;
    // A sampled frame is named by the end of its path, which no longer tells that it was installed.
    let sampled = ranks.iter().flat_map(|(_, profile)| profile).flat_map(|profile| profile.code.functions());
    let is_user: HashMap<_, _> = sampled.map(|it| ((file_name(&it.file), &*it.name), it.is_user)).collect();
    let owner = |function: &Function| {
        let Some(file) = &function.file else {
            return function.name.ends_with("()").then_some(Owner::Framework);
        };
        if !file.ends_with(".py") && !file.starts_with('<') {
            return None;
        }
        let by_path = ranks.first().map_or_else(|| Owner::of_path(file), |(code, _)| code.owner(file));
        Some(match is_user.get(&(file_name(file), function.name.as_str())) {
            Some(true) => Owner::User,
            Some(false) => by_path.min(Owner::Package),
            None => by_path,
        })
    };
    Ok(functions.iter().map(owner).collect())
}
