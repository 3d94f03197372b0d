//! XProf's shared links, `?run=R&tag=TOOL&host=H`, which are sent on to the matching page.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use steplens_formats::FoundRun;

use crate::library::Library;
use crate::params::Params;

/// The parameters that make a request for the first page one of XProf's links.
pub const KEYS: [&str; 5] = ["run", "tag", "tool", "session_path", "run_path"];

const PAGES: [(&str, &str); 21] = [
    ("overview_page", "overview"),
    ("trace_viewer", "timeline"),
    ("op_profile", "op-profile"),
    ("hlo_stats", "hlo-ops"),
    ("framework_op_stats", "framework-ops"),
    ("tensorflow_stats", "framework-ops"),
    ("kernel_stats", "kernel-stats"),
    ("input_pipeline_analyzer", "input-iterators"),
    ("roofline_model", "roofline"),
    ("memory_profile", "memory-peak"),
    ("memory_viewer", "program-buffers"),
    ("graph_viewer", "graph"),
    ("megascale_stats", "dcn-collectives"),
    ("pod_viewer", "cores"),
    ("inference_profile", "inference-models"),
    ("perf_counters", "counters"),
    ("utilization_viewer", "unit-utilization"),
    ("kernel_utilization", "kernel-counters"),
    ("kernel_viewer", "kernels"),
    ("smart_suggestion", "findings"),
    ("events_db", "events"),
];

/// A tool's own parameters, and what they are called here.
const DETAILS: [(&str, &str); 7] = [
    ("module_name", "set.program"),
    ("moduleName", "set.program"),
    ("program_id", "set.program"),
    ("node_name", "set.node"),
    ("graph_width", "set.radius"),
    ("memory_space", "set.space"),
    ("search_prefix", "q"),
];

/// The app's state for a link, as the fragment of a URL. A link only chooses among the runs on offer.
pub fn fragment(library: &Arc<Library>, params: &Params) -> String {
    // `@` and `^` mark the variants of a tool.
    let tool = params.text("tag").or(params.text("tool")).map(|tag| tag.trim_end_matches(['@', '^']));
    let page = tool.map(|tool| PAGES.iter().find(|&&(tag, _)| tag == tool).map_or(tool, |&(_, page)| page));
    let wanted: Option<PathBuf> = match (params.text("session_path"), params.text("run_path"), params.text("run")) {
        (Some(session), ..) => Some(session.into()),
        (None, Some(folder), run) => Some(Path::new(folder).join(run.unwrap_or_default())),
        (None, None, run) => run.map(Into::into),
    };
    let hosts: Vec<_> = params.list("host").chain(params.list("hosts")).collect();
    let described = |run: &FoundRun| {
        let ranks = hosts.iter().filter_map(|host| run.rank_of_host(host)).map(|rank| rank.to_string());
        (run.name.clone(), ranks.filter(|_| run.file_count() > 1).collect::<Vec<_>>())
    };
    let chosen = library.choose(|runs| match &wanted {
        Some(wanted) => best_match(runs, wanted, params.text("run_path").is_some()).map(described),
        None => runs.first().copied().map(described),
    });
    // The app says that there is no such run.
    let (run, ranks) = chosen.unwrap_or_else(|| (wanted.unwrap_or_default().display().to_string(), Vec::new()));

    let mut state = url::form_urlencoded::Serializer::new(String::new());
    let selection = match page {
        Some("timeline") => ("rank", ranks.first().cloned().unwrap_or_default()),
        _ => ("ranks", ranks.join(",")),
    };
    let own = [("run", run.as_str()), ("page", page.unwrap_or_default()), (selection.0, &selection.1)];
    let details = DETAILS.iter().filter_map(|&(theirs, ours)| Some((ours, params.text(theirs)?)));
    state.extend_pairs(own.into_iter().chain(details).filter(|(_, value)| !value.is_empty())).finish()
}

/// XProf names `LOGDIR/RUN/plugins/profile/CAPTURE` as `RUN/CAPTURE`. Of the runs that end so, the one nearest to the
/// top is meant. A link's folder may also be a whole path, while ours are relative.
fn best_match<'a>(runs: &[&'a FoundRun], wanted: &Path, may_be_above: bool) -> Option<&'a FoundRun> {
    let wanted = telling_parts(wanted);
    let fits = |run: &&&FoundRun| {
        let name = Path::new(&run.name);
        let whole = if steplens_store::is_url(name) { None } else { std::path::absolute(name).ok() };
        // A run that shares its folder is named after a file.
        let levels = 1 + usize::from(run.name.ends_with(".xplane.pb")) + usize::from(may_be_above);
        whole.as_deref().unwrap_or(name).ancestors().take(levels).any(|place| telling_parts(place).ends_with(&wanted))
    };
    runs.iter().filter(fits).min_by_key(|run| telling_parts(Path::new(&run.name)).len()).copied()
}

fn telling_parts(path: &Path) -> Vec<Component<'_>> {
    let mut parts: Vec<_> = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let is_filler = |pair: &[Component<'_>]| pair[0].as_os_str() == "plugins" && pair[1].as_os_str() == "profile";
    if let Some(at) = parts.windows(2).rposition(is_filler) {
        parts.drain(at..at + 2);
    }
    parts
}
