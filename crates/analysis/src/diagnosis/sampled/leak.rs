//! Lines that leak. A leak costs no time until it ends the job, so its finding has none.

use std::collections::BTreeMap;

use steplens_model::profile::{Process, Role};
use steplens_model::words::{readable_bytes, readable_time};

use crate::Line;
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;
use crate::sampled::Sampled;
use crate::sampled::leaks::Leak;
use crate::sampled::tally::selected_leaks;

pub const KIND: &str = "leak";

pub fn check(sampled: &Sampled<'_>) -> Vec<Loss> {
    let declared =
        sampled.totals().into_iter().flat_map(|totals| &totals.lines).filter(|it| it.measures.leak == Some(true));
    let mut losses: Vec<Loss> = declared
        .map(|line| Loss {
            evidence: vec![format!("{} found it likely.", sampled.profile.recorder.name)],
            ..loss(Some(sampled.summed_line(line)), line.measures.leak_bytes_per_s)
        })
        .collect();
    let mut lines: BTreeMap<Option<Line>, Vec<(&Process, Leak)>> = BTreeMap::new();
    for process in sampled.processes() {
        for leak in selected_leaks(sampled, process) {
            lines.entry(sampled.statement(leak.stack).map(|it| sampled.line(it))).or_default().push((process, leak));
        }
    }
    let of_line = |(line, leaks): (Option<Line>, Vec<(&Process, Leak)>)| {
        let &(process, leak) = leaks.iter().max_by_key(|(_, leak)| leak.bytes)?;
        let (lasted, held) = (readable_time(leak.time.duration()), readable_bytes(leak.bytes as f64));
        let place = match (leaks.len(), process.role) {
            (1, Role::Main) => None,
            (1, role) => Some(format!("That is in a {} process.", role.name())),
            (count, _) => Some(format!("That is in one of {count} processes that leak there.")),
        };
        let evidence = format!("What it holds rose steadily for {lasted}, and {held} were still live at the end.");
        let rate = leaks.iter().map(|(_, leak)| leak.bytes_per_s).sum();
        Some(Loss {
            evidence: std::iter::once(evidence).chain(place).collect(),
            example: Some(leak.time),
            ..loss(line, Some(rate))
        })
    };
    losses.extend(lines.into_iter().filter_map(of_line));
    losses
}

fn loss(line: Option<Line>, bytes_per_s: Option<f64>) -> Loss {
    let rate = bytes_per_s.map(|rate| format!(" at {}/s", readable_bytes(rate))).unwrap_or_default();
    let place = if line.is_some() { "" } else { ", outside your code" };
    Loss {
        kind: KIND,
        what: format!("Memory leaks{rate}{place}"),
        blame: Blame { line, call: None },
        advice: "Find the list, dict or cache that keeps what is made there, and bound it. Of a tensor, keep `.item()` or `.detach()`."
            .to_owned(),
        ..Loss::default()
    }
}
