//! Seeded properties of the readers. These call the library, since they need tiny blocks and thousands of runs.

use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};
use steplens_analysis::{Query, Report, Rules, Selection, Setting, TABLES, Takes, Value};
use steplens_formats::{ReadOptions, open_runs};

use crate::support::events::*;
use crate::support::{Folder, gzip, repository};

/// Every row of every table, or the refusal.
pub fn everything(folder: &Folder, block_bytes: usize) -> Result<Vec<String>, String> {
    static RULES: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(|| Rules::new("").unwrap());
    let options = ReadOptions { block_bytes, arguments: true, ..ReadOptions::default() };
    let (runs, selection) =
        (open_runs(&[folder.path("trace")], &options).map_err(|error| error.to_string())?, Selection::default());
    let query = Query::new(&runs[0], &selection, &RULES).unwrap();
    let mut rows = vec![format!("{:?}", Report::new(&query, 0).unwrap().wall_time)];
    for table in TABLES.iter() {
        let values = |setting: &Setting| match setting.takes {
            Takes::Flag => &["true"],
            Takes::Choice(words) => &words[1..],
            Takes::Number | Takes::Text => &[],
        };
        let set = |setting: &'static Setting| {
            values(setting).iter().map(|value| vec![(setting.name.to_owned(), value.to_string())])
        };
        for pairs in table.settings.iter().flat_map(set).chain([Vec::new()]) {
            let mut keep = |row: &[Value<'_>]| {
                assert_eq!(row.len(), table.columns.len(), "{}", table.name);
                rows.push(format!("{row:?}"));
                Ok(ControlFlow::Continue(()))
            };
            table.rows(&query, &table.options(&pairs).unwrap(), &mut keep).unwrap();
        }
    }
    Ok(rows)
}

/// Events whose text and arguments look like the boundaries between events.
fn tricky_event() -> impl Strategy<Value = Json> {
    let decoy = kernel("decoy", 1, 1_000);
    let text = prop_oneof!["[a-c]", r#"[{}\[\],:"\\ \nph]{0,12}"#, Just(format!("}},{decoy},{decoy}"))];
    let argument = prop_oneof![
        Just(json!(1)),
        text.clone().prop_map(Json::from),
        (0..9_usize).prop_map(move |count| json!(vec![&decoy; count]))
    ];
    let category = prop::sample::select(&["kernel", "cpu_op", "gpu_memcpy", "cuda_runtime", ""]);
    let phase = prop::sample::select(&["X", "X", "X", "B", "E", "i", "b", "e", "C", "s", "M"]);
    (phase, category, text, 1..500_i64, 0..50_i64, argument).prop_map(|(phase, category, name, ts, dur, argument)| {
        device(category, &name, ts, dur)
            .set("ph", phase)
            .stream(ts % 3)
            .arg("correlation", ts % 7)
            .arg("extra", argument)
    })
}

fn edits() -> impl Strategy<Value = Vec<(prop::sample::Index, u8, bool)>> {
    let byte = prop_oneof![any::<u8>(), prop::sample::select(b"\"\\{}[],:\n\xff\x00\x7f".as_slice())];
    prop::collection::vec((any::<prop::sample::Index>(), byte, any::<bool>()), 1..6)
}

fn edited(mut bytes: Vec<u8>, edits: Vec<(prop::sample::Index, u8, bool)>) -> Vec<u8> {
    for (index, byte, is_insertion) in edits {
        let at = index.index(bytes.len());
        if is_insertion { bytes.insert(at, byte) } else { bytes[at] = byte }
    }
    bytes
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn valid_json_reads_the_same_however_it_is_split(events in prop::collection::vec(tricky_event(), 1..30), block in 1..1500_usize, is_pretty: bool) {
        let count = events.len();
        let folder = Folder::of(if is_pretty { trace(events) } else { json!(events).to_string() });
        prop_assert_eq!(everything(&folder, block), everything(&folder, 1 << 20));
        let info = steplens_formats::read_file(&folder.path("trace"), &ReadOptions { block_bytes: block, ..ReadOptions::default() }).unwrap().info;
        prop_assert_eq!((info.records, info.diagnostics.repaired, info.diagnostics.dropped), (count as u64, 0, 0));
    }

    #[test]
    fn damaged_json_does_too(events in prop::collection::vec(tricky_event(), 1..30), edits in edits(), block in 1..1500_usize, is_packed: bool) {
        let bytes = edited(trace(events).into(), edits);
        let folder = Folder::of(if is_packed { gzip(bytes) } else { bytes });
        prop_assert_eq!(everything(&folder, block), everything(&folder, 1 << 20));
    }

    #[test]
    fn a_damaged_xspace_does_too(name in prop::sample::select(&["jax", "tensorflow"]), edits in edits(), block in 1..1500_usize) {
        let folder = Folder::of(edited(std::fs::read(repository().join(format!("tests/fixtures/{name}/host.xplane.pb"))).unwrap(), edits));
        prop_assert_eq!(everything(&folder, block), everything(&folder, 1 << 20));
    }
}
