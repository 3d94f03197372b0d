//! The requests and the batches of a rank.

use std::io;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{Attribute, Interval, Kind, Ps, SpanRef, Trace, Track, WidePs};

use super::claims::{Claim, Claims};
use super::phases::{self, Work};
use super::roles::{self, Role};
use crate::intervals::covered;
use crate::view::View;
use crate::{Error, Query};

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub rank: u32,
    /// Its position among the rank's requests, whatever is selected.
    pub number: usize,
    pub model: Option<String>,
    pub start: WidePs,
    pub duration: Ps,
    /// See [`phases::split`].
    pub phases: [Ps; 8],
    pub size: Option<u64>,
    pub batches: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub rank: u32,
    pub number: usize,
    pub model: Option<String>,
    pub start: WidePs,
    pub duration: Ps,
    pub device: Option<Ps>,
    pub requests: u64,
    /// With its padding.
    pub size: Option<u64>,
    pub padding: Option<u64>,
    /// Since its first request began.
    pub delay: Option<Ps>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Serving {
    pub requests: Vec<Request>,
    pub batches: Vec<Batch>,
}

/// What the arguments of a claim's spans tell.
#[derive(Clone, Default)]
struct Facts {
    model: Option<String>,
    size: Option<u64>,
    padding: Option<u64>,
}

impl Serving {
    pub fn of(view: &View<'_>) -> io::Result<Self> {
        let (trace, roles) = (view.trace, roles::of_labels(view)?);
        if roles.is_empty() {
            return Ok(Self::default());
        }
        let (mut claims, has_device) = (Claims::new(trace, &roles), trace.tracks.iter().any(runs_programs));
        // Batches go first, since the run of a model inside one looks like a request.
        let [of_batches, of_requests] = [Role::Batch, Role::Request].map(|role| -> Vec<Claim> {
            roots(trace, &roles, role).into_iter().filter_map(|root| claims.claim(root)).collect()
        });
        let (batch_facts, request_facts) = (facts(trace, &of_batches)?, facts(trace, &of_requests)?);
        let works: Vec<_> = of_batches.par_iter().map(|claim| Work::of(trace, claim, has_device)).collect();
        let numbers: HashMap<SpanRef, usize> = of_batches.iter().map(|claim| claim.root).zip(0..).collect();

        let request = |(number, (claim, facts)): (usize, (&Claim, Facts))| {
            let mut batches: Vec<usize> = claim.batches.iter().filter_map(|root| numbers.get(root).copied()).collect();
            batches.sort_unstable();
            let (own, shared) =
                (Work::of(trace, claim, has_device), Vec::from_iter(batches.iter().map(|&b| &works[b])));
            let mut window = Interval { start: trace.interval(claim.root).start, end: claim.end };
            // A call that returns before the work is done is answered through a callback.
            let returned = window.end;
            for &batch in &batches {
                let whole = trace.interval(of_batches[batch].root);
                if works[batch].device.hull().map_or(whole.start, |work| work.end) > returned {
                    window.end = window.end.max(whole.end);
                }
            }
            let work_ends = shared.iter().copied().chain([&own]).filter_map(|work| work.device.hull());
            window.end = work_ends.filter(|_| has_device).fold(window.end, |end, work| end.max(work.end));

            let mut models = batches.iter().filter_map(|&batch| batch_facts[batch].model.as_ref());
            let of_batches = models.next().filter(|&first| models.all(|other| other == first));
            Request {
                rank: view.rank,
                number,
                model: facts.model.or(of_batches.cloned()),
                start: view.since_start(window.start),
                duration: window.duration(),
                phases: phases::split(window, &own, &shared, has_device),
                size: facts.size,
                batches,
            }
        };
        let mut requests: Vec<_> = of_requests.par_iter().zip(request_facts).enumerate().map(request).collect();

        let batch = |(number, Facts { model, size, padding }): (usize, Facts)| {
            let (whole, device) = (trace.interval(of_batches[number].root), &works[number].device);
            let (start, duration) = (view.since_start(whole.start), whole.duration());
            let device = device.hull().map(|hull| covered(device.within(hull)));
            Batch { rank: view.rank, number, model, start, duration, device, requests: 0, size, padding, delay: None }
        };
        let mut batches: Vec<_> = batch_facts.into_iter().enumerate().map(batch).collect();
        for request in &requests {
            for &number in &request.batches {
                let batch = &mut batches[number];
                batch.requests += 1;
                batch.delay = batch.delay.max(Some((batch.start - request.start) as Ps));
                batch.model = batch.model.take().or_else(|| request.model.clone());
            }
        }
        if !batches.is_empty() && !requests.is_empty() && batches.iter().all(|batch| batch.requests == 0) {
            view.remarks.note("no link joins a request to a batch; the export of an XSpace to JSON has none");
        }

        let is_selected = |claim: &Claim| view.has_span(trace.track_of(claim.root), claim.root.span as usize);
        batches.retain(|batch| is_selected(&of_batches[batch.number]));
        requests.retain(|request| is_selected(&of_requests[request.number]));
        Ok(Self { requests, batches })
    }

    /// Of all selected ranks, in their order.
    pub fn of_query(query: &Query<'_>) -> Result<Self, Error> {
        let mut all = Self::default();
        for rank in query.try_summarize(Self::of)? {
            all.requests.extend(rank.requests);
            all.batches.extend(rank.batches);
        }
        Ok(all)
    }
}

fn runs_programs(track: &Track) -> bool {
    track.is_device_work() || track.kinds.contains(Kind::Module)
}

/// In time order, so that one inside another is taken before its turn comes.
fn roots(trace: &Trace, roles: &[Option<Role>], role: Role) -> Vec<SpanRef> {
    let mut roots = Vec::new();
    for (track, position) in trace.tracks.iter().zip(0..).filter(|(track, _)| track.device.is_none()) {
        let found = track.spans.sound().filter(|&(_, label, _)| roles[label as usize] == Some(role));
        roots.extend(found.map(|(span, ..)| SpanRef { track: position, span: span as u32 }));
    }
    roots.sort_by_key(|&root| trace.interval(root).start);
    roots
}

fn facts(trace: &Trace, claims: &[Claim]) -> io::Result<Vec<Facts>> {
    let wanted = [
        "model_id",
        "batching_input_task_size",
        "batch_size_before_padding",
        "batch_size_after_padding",
        "padding_amount",
    ];
    let tells = |role: &Role| matches!(role, Role::Request | Role::Run | Role::Batch | Role::Schedule | Role::Concat);
    let telling = claims.iter().enumerate().flat_map(|(owner, claim)| {
        claim.spans.iter().filter(|(role, _)| tells(role)).map(move |&(_, span)| (owner, span))
    });
    let (owners, spans): (Vec<usize>, Vec<SpanRef>) = telling.unzip();
    let read = trace.map_attributes(&spans, &wanted.map(Attribute::Named), |_, values| Facts {
        model: values[0].text().map(Into::into),
        size: values[1..4].iter().rev().find_map(|size| size.unsigned()),
        padding: values[4].unsigned(),
    })?;
    let mut facts = vec![Facts::default(); claims.len()];
    for (owner, read) in owners.into_iter().zip(read) {
        let facts = &mut facts[owner];
        facts.model = facts.model.take().or(read.model);
        if facts.padding.is_none() && (facts.size.is_none() || read.padding.is_some()) {
            (facts.size, facts.padding) = (read.size, read.padding);
        }
    }
    Ok(facts)
}
