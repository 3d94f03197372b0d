//! A rank that the others wait for, and what it does meanwhile.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use steplens_model::WidePs;
use steplens_model::words::readable_time;

use crate::activity::Activity;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::{Finding, Line};
use crate::ranks::Straggler;
use crate::rules::Class;
use crate::view::View;
use crate::{Error, Query, names};

/// A rank's time outside communication, by line and by call.
type Spent = BTreeMap<(Option<Line>, String), WidePs>;

fn spent(view: &View<'_>) -> Spent {
    let (activities, mut spent) = (Activity::of_rank(view), Spent::new());
    let (scene, catalog) = (Scene::new(view, &activities).with_all_sites(), &*view.trace.catalog);
    let waiting =
        scene.cores.first().and_then(|core| core.activity).map(|it| it.comm.without(&it.compute)).unwrap_or_default();
    let profile = scene.profile(&[scene.workers(), scene.threads.clone()].concat(), scene.wall.without(&waiting));
    for ((site, label), time) in profile.0 {
        if view.class(label) != Some(Class::Communication) {
            let key = (site.and_then(|site| scene.line(site)), names::of_call(catalog.name(label)));
            *spent.entry(key).or_default() += WidePs::from(time);
        }
    }
    spent
}

fn spent_by(query: &Query<'_>, rank: u32) -> Result<Spent, Error> {
    let mut found = Spent::new();
    query.visit_where(
        |other| other == rank,
        |view| {
            found = spent(view);
            Ok(ControlFlow::Break(()))
        },
    )?;
    Ok(found)
}

/// `wall` is that of one rank.
pub fn finding(query: &Query<'_>, straggler: &Straggler, wall: WidePs) -> Result<Finding, Error> {
    let Straggler { rank, typical_rank, cost, ref collective, late: (late, all), has_steps, example } = *straggler;
    let mut extra = spent_by(query, rank)?;
    spent_by(query, typical_rank)?.into_iter().for_each(|(key, time)| *extra.entry(key).or_default() -= time);
    let mut by_line: BTreeMap<&Option<Line>, WidePs> = BTreeMap::new();
    extra.iter().for_each(|((line, _), time)| *by_line.entry(line).or_default() += time);
    let (line, time) = by_line.into_iter().max_by_key(|&(_, time)| time).filter(|&(_, time)| time * 5 >= cost).unzip();
    let calls = extra.iter().filter(|&((at, _), &more)| Some(at) == line && Some(more * 5) >= time);
    let call = calls.max_by_key(|&(_, more)| more).map(|((_, call), _)| crate::display_name(call, 60));

    let (of, mean) = (if has_steps { "steps" } else { "collectives" }, readable_time(cost / late.max(1) as WidePs));
    let mut evidence = vec![format!("It is late in {late} of {all} {of}, by {mean} on average.")];
    evidence
        .extend(time.map(|time| format!("It spends {} more here than rank {typical_rank} does.", readable_time(time))));
    Ok(Finding {
        kind: "straggler",
        what: format!("is lost waiting for rank {rank}, which reaches {collective} last"),
        cost_fraction: (cost as f64 / wall as f64).min(1.0),
        line: line.cloned().flatten(),
        call,
        code: None,
        rank: Some(rank),
        step: None,
        evidence,
        advice: "Share that work out among the ranks, or take it out of the step. If all its work is slower, check its hardware.".to_owned(),
        example: Some(example),
    })
}
