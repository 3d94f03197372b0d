//! What the commands do with a run. A refusal is a good answer here; only panics, hangs and memory count.

use std::io::sink;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use steplens_analysis::timeline::{Budget, Timeline, Viewport};
use steplens_analysis::{Cancel, Quantity, Query, Report, Rules, Selection, TABLES, Value, tables_with_rows};
use steplens_formats::ReadOptions;
use steplens_formats::rapids::UnreadStreams;
use steplens_model::Run;
use steplens_output::convert::{Streams, chrome, nvtxt, perfetto, pprof, rapids_json};

/// An input gets one in so many of the tables, or it would spend nearly all of its time outside its parser.
const SHARES: usize = 11;

static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::new("").expect("the built-in rules"));

/// The report, and the share of the other analyses that `choice` picks.
pub fn run(run: &Run, choice: usize) {
    let (selection, share) = (Selection::default(), choice % SHARES);
    let query = Query::new(run, &selection, &RULES).expect("nothing is selected");
    drop(Report::new(&query, Report::USUAL_TOP));
    for table in TABLES.iter().skip(share).step_by(SHARES) {
        let mut check = |row: &[Value<'_>]| {
            assert_eq!(row.len(), table.columns.len(), "{}", table.name);
            Ok(ControlFlow::Continue(()))
        };
        drop(table.rows(&query, &table.options(&[]).expect("no option is set"), &mut check));
    }
    match share {
        0 => drop(chrome::of_run(run, &mut sink())),
        1 => drop(perfetto::of_run(run, &mut sink())),
        2 => drop(nvtxt::of_run(run, &mut sink())),
        3 => drop(pprof::of_query(&query, &Quantity::ALL, &mut sink())),
        4 => draw(&query),
        5 => drop(tables_with_rows(&query)),
        _ => {}
    }
}

fn draw(query: &Query<'_>) {
    let Ok(timeline) = Timeline::new(query) else { return };
    let tracks: Vec<_> = timeline.groups.iter().flat_map(|it| &it.tracks).map(|track| (track.id, false)).collect();
    let viewport = Viewport { from: timeline.start, to: timeline.end.max(timeline.start + 1), width: 100 };
    let budget = Budget { items: 1000, name_bytes: 1000, named_width: 1 };
    drop(timeline.slice(&tracks, viewport, budget, &Cancel::default()));
}

/// One of the conversions that take spark-rapids streams frame by frame.
pub fn streams(run: &Run, unread: &UnreadStreams, options: &ReadOptions, choice: usize) {
    let mut streams = Streams::new(run, unread, options);
    drop(match choice % 5 {
        0 => chrome::of_streams(&mut streams, &mut sink()),
        1 => nvtxt::of_streams(&mut streams, &mut sink()),
        _ => rapids_json::of_streams(&mut streams, &mut sink()),
    });
}
