//! Streams that are empty, cut short or damaged.

use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use steplens_activity::Header;

use super::{batches, decorated, frame_starts, stream};
use crate::properties::everything;
use crate::support::Folder;

const FORMS: [&str; 3] = ["chrome", "nvtxt", "rapids-json"];

#[test]
fn a_header_alone_is_an_empty_run() {
    let folder = Folder::of(stream().finish());
    folder.is_quiet();
    assert_eq!(folder.show("kernels", "name"), json!([]));
    let lines = FORMS.map(|form| {
        let outcome = folder.run(&format!("convert trace --to {form} -o -"));
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
        outcome.stdout.lines().count()
    });
    assert_eq!(lines, [2, 7, 0]);
}

#[test]
fn a_bad_header_is_refused() {
    let header = stream().finish();
    let magic = header.windows(7).position(|bytes| bytes == b"profile").unwrap();
    Folder::of(&header[..magic + 7]).run("report trace").fails(1, "header is cut short");
    let newer = Folder::of(Header { version: 2, ..Header::new("later") }.encode());
    newer.run("report trace").fails(1, "version 2");
    newer.run("convert trace --to nvtxt -o out").fails(1, "version 2");
    assert!(!newer.path("out").exists());
}

#[test]
fn a_cut_keeps_the_whole_frames() {
    let bytes = batches(4).finish();
    let third = frame_starts(&bytes)[3];
    for len in [third + 1, third + 4, third + 90] {
        let folder = Folder::of(&bytes[..len]);
        folder.warns("cut short");
        assert_eq!(folder.show("kernels", "count"), json!([[2]]));
        for form in FORMS {
            let outcome = folder.run(&format!("convert trace --to {form} -o -"));
            assert!(outcome.status == 0 && outcome.stderr.contains("cut short"), "{}", outcome.stderr);
            assert_eq!(outcome.stdout.matches("scan").count(), 2);
        }
    }
}

#[test]
fn a_killed_executor_leaves_its_whole_zstd_blocks() {
    let bytes = batches(4).finish();
    let (early, late) = bytes.split_at(frame_starts(&bytes)[4] + 20);
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.write_all(early).and_then(|()| encoder.flush()).unwrap();
    let flushed = encoder.get_ref().len();
    encoder.write_all(late).unwrap();
    let folder = Folder::of(&encoder.finish().unwrap()[..flushed + 9]);
    assert_eq!(folder.show("kernel-stats", "count grid"), json!([[3, "8,2,1"]]));
    assert!(folder.warnings()[0].contains("zstd data is cut short"));
    let outcome = folder.run("convert trace --to nvtxt -o -");
    assert!(outcome.stdout.matches("scan").count() == 3 && outcome.stderr.contains("zstd data is cut short"));
}

#[test]
fn reading_resumes_at_the_frame_after_damage() {
    let bytes = batches(5).finish();
    let starts = frame_starts(&bytes);
    let (before, rest) = bytes.split_at(starts[2]);
    let with_length = |length: u32| [before, &length.to_le_bytes(), &rest[4..]].concat();
    let spoiled = [
        (with_length(u32::MAX), 4),
        (with_length(1 << 29), 4),
        (with_length(0), 4),
        ([before, &[0; 1001], rest].concat(), 5),
        ([before, &rest[33..]].concat(), 4),
        ([&bytes[..], &[0; 99]].concat(), 5),
    ];
    for (bytes, kernels) in spoiled {
        let folder = Folder::of(bytes);
        folder.warns("damaged bytes in 1 place");
        assert_eq!(folder.show("kernels", "count"), json!([[kernels]]));
    }
}

#[test]
fn a_second_header_is_passed_over() {
    let folder = Folder::of([batches(1).finish(), batches(2).finish()].concat());
    assert_eq!(folder.show("inputs", "records dropped"), json!([[20, 0]]));
}

fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), Just(0), Just(0xff), 0..32_u8];
    let changes = prop::collection::vec((any::<prop::sample::Index>(), byte), 0..8);
    (changes, 0..400_usize).prop_map(|(changes, cut)| {
        let mut bytes = [batches(4).finish(), decorated()].concat();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        bytes[..bytes.len() - cut].to_vec()
    })
}

fn seeded(cases: u32) -> Config {
    Config { cases, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_damage_reads_the_same_in_blocks_of_any_size(bytes in damaged(), block_bytes in 1..900_usize) {
        let folder = Folder::of(bytes);
        let rows = |block_bytes| everything(&folder, block_bytes).unwrap_or_else(|refusal| vec![refusal]);
        let (split, whole) = (rows(block_bytes), rows(1 << 20));
        prop_assert_eq!(split.iter().zip(&whole).find(|(a, b)| a != b), None);
        prop_assert_eq!(split.len(), whole.len());
    }

    #[test]
    fn any_damage_converts_to_valid_json(bytes in damaged(), form in prop::sample::select(&FORMS[..])) {
        let outcome = Folder::of(bytes).run(&format!("convert trace --to {form} -o -"));
        prop_assert!(outcome.status == 0 || outcome.stderr.contains("error"));
        if outcome.status == 0 && form != "nvtxt" {
            let mut values = serde_json::Deserializer::from_str(&outcome.stdout).into_iter::<serde_json::Value>();
            prop_assert!(values.all(|value| value.is_ok()));
        }
    }
}
