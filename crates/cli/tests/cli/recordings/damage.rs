//! Recordings that are unfinished, damaged or hostile.

use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use steplens_analysis::diff::Diff;
use steplens_analysis::timeline::Timeline;
use steplens_analysis::{Query, Report, Rules, Selection, TABLES, Value, Weight, sampled_flame};
use steplens_formats::{ReadOptions, open_runs};
use steplens_recording::{self as wire, opening};

use crate::support::Folder;
use crate::support::recording::State::*;
use crate::support::recording::*;

fn three_lines() -> Recording {
    let mut it = Recording::new();
    it.main(30, Python, "11:main").main(20, Python, "12:main").main(10, Python, "13:main");
    it
}

fn file(blocks: &[Vec<u8>]) -> Folder {
    Folder::of([opening(), blocks.concat()].concat())
}

#[test]
fn no_end_is_a_note_and_half_a_block_is_a_warning() {
    let mut blocks = three_lines().blocks();
    blocks.pop();
    let report = file(&blocks).json("report .");
    assert!(report["warnings"] == json!([]) && report["notes"][0].as_str().unwrap().contains("has no end"));
    assert_eq!(report["profile"]["finished"], false);

    blocks[3].pop();
    file(&blocks).warns("cut short");
    assert_eq!(file(&blocks).show("lines", "line"), json!([[11], [12]]));
    assert_eq!(file(&[]).show("lines", "line"), json!([]));
    Folder::of(&opening()[..14]).run("report trace").fails(1, "first 16 bytes");
}

#[test]
fn a_damaged_block_costs_only_itself() {
    let damaged = |block: usize| {
        let mut blocks = three_lines().blocks();
        blocks[block][14] ^= 1;
        file(&blocks)
    };
    damaged(2).warns("damaged bytes in 1 place");
    assert_eq!(damaged(2).show("lines", "line"), json!([[11], [13]]));
    assert_eq!(damaged(2).show("inputs", "repaired dropped"), json!([[0, 1]]));
    // Without the block that names them, the samples still tell how the time was spent.
    assert_eq!(damaged(0).show("lines", "line function python_us"), json!([[null, null, 60_000]]));
    assert_eq!(damaged(0).show("inputs", "repaired dropped"), json!([[4, 1]]));
}

#[test]
fn impossible_samples_are_counted_and_no_moment_is_booked_twice() {
    let mut it = three_lines();
    let first = it.batch.samples[0];
    it.batch.samples.extend([
        wire::Sample { start_ns: u64::MAX, ..first },
        wire::Sample { state: 99, ..first },
        wire::Sample { start_ns: 55_000_000, ..first },
    ]);
    it.batch.warnings.push("the disk was \u{1b}[2Jfull".into());
    let folder = it.source(&"\u{1b}[31mred\n".repeat(20)).folder();
    assert_eq!(folder.show("lines", "line host_us"), json!([[11, 55_000], [12, 20_000], [13, 10_000]]));
    assert_eq!(folder.show("inputs", "repaired dropped"), json!([[1, 2]]));
    let outcome = folder.run("report .");
    assert!(outcome.stdout.contains("[31mred") && outcome.stderr.contains("[2Jfull"));
    assert!(!(outcome.stdout + &outcome.stderr).contains('\u{1b}'));
}

/// Makes everything that can be made of the recording in `folder`.
pub fn everything(folder: &Folder) {
    static RULES: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(|| Rules::new("").unwrap());
    let (runs, selection) =
        (open_runs(&[folder.path("trace")], &ReadOptions::default()).unwrap(), Selection::default());
    let query = Query::new(&runs[0], &selection, &RULES).unwrap();
    for table in TABLES.iter() {
        let mut check = |row: &[Value<'_>]| {
            assert_eq!(row.len(), table.columns.len());
            Ok(ControlFlow::Continue(()))
        };
        table.rows(&query, &Default::default(), &mut check).unwrap();
    }
    assert!(Report::new(&query, 8).unwrap().findings.iter().all(|it| (0.0..=1.0).contains(&it.cost_fraction)));
    assert!(Diff::new(&query, &query).iter().flat_map(|diff| &diff.changes).all(|change| change.delta() == 0));
    Timeline::new(&query).unwrap();
    for weight in [Weight::Wall, Weight::Cpu, Weight::Bytes] {
        sampled_flame(&query, weight, true).unwrap();
    }
}

#[test]
fn a_very_deep_stack_is_charged_to_its_innermost_line() {
    const DEPTH: u32 = 50_000;
    let mut it = three_lines();
    let deeper = (4..DEPTH).map(|id| wire::Stack { id, parent: id - 1, code: 1, line: 14 + id % 2 });
    it.batch.stacks.extend(deeper);
    let first = it.batch.samples[0];
    let sample = |n: u32| wire::Sample {
        stack: if n.is_multiple_of(2) { DEPTH - 2 - n } else { 1 },
        start_ns: u64::from(n + 2) * first.duration_ns,
        ..first
    };
    it.batch.samples.extend((0..2000).map(sample));
    assert_eq!(it.folder().show("lines --limit 2", "line host_us"), json!([[11, 30_030_000], [14, 30_000_000]]));
    everything(&it.folder());
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_id_time_or_size_is_trusted(edits in prop::collection::vec((0..14, 0..1000_usize, 0..9_usize), 1..30)) {
        let mut it = Recording::new();
        it.process(41, MAIN, Role::LoaderWorker, Some(1)).on(41, 900, Python, &format!("{FETCH} 31:get"));
        for step in 0..12 {
            it.main(20, Blocked, &format!("12:main {LOADER}")).train(MAIN).awaits(step, 50, 2, "21:f");
            it.footprint(step, Some(1), Some(1)).memory(MAIN, step * 120, "16:main", MB, 0).copied_bytes = 900 * MB;
        }
        for (field, position, value) in edits {
            let wide = [0, 1, 3, 41, 1 << 31, 500_000_000, 2_305_843_009_213_693, i64::MAX as u64, u64::MAX][value];
            let (batch, narrow) = (&mut it.batch, wide as u32);
            let (sample, stack, record) = (position % batch.samples.len(), position % batch.stacks.len(), position % 12);
            match field {
                0 => batch.samples[sample].start_ns = wide,
                1 => batch.samples[sample].duration_ns = wide,
                2 => (batch.samples[sample].thread, batch.samples[sample].state) = (narrow, value as i32),
                3 => batch.samples[sample].stack = narrow,
                4 => batch.stacks[stack].parent = narrow,
                5 => (batch.stacks[stack].code, batch.stacks[stack].line) = (narrow, narrow),
                6 => (batch.processes[position % 2].parent, batch.processes[position % 2].role) = (narrow, value as i32),
                7 => batch.processes[position % 2].rank = Some(narrow),
                8 => batch.allocations[record].time_ns = wide,
                9 => (batch.allocations[record].allocated_bytes, batch.allocations[record].copied_bytes) = (wide, wide),
                10 => batch.allocations[record].freed_bytes = wide,
                11 => (batch.awaits[record].duration_ns, batch.awaits[record].tasks) = (wide, narrow),
                12 => batch.pauses.push(wire::Pause { start_ns: position as u64, end_ns: wide }),
                _ => batch.header.iter_mut().for_each(|header| (header.rate_hz, header.start_unix_ns) = (narrow, wide)),
            }
        }
        everything(&it.folder());
    }
}
