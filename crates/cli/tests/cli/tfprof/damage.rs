//! Contexts that are cut, malformed or absurd.

use std::io::Read;

use serde_json::json;

use super::build::{EPOCH, context, node, training};
use crate::properties::everything;
use crate::support::space::message;
use crate::support::{Folder, repository};

#[test]
fn a_cut_file_keeps_its_whole_nodes() {
    let whole = training(0, 2, 3000).0;
    let folder = Folder::of(&whole[..whole.len() * 2 / 3]);
    folder.warns("cut short");
    assert_eq!(folder.show("tfprof-op --set step=20", "name micros")[1], json!(["MatMul", 3000]));
    Folder::of(&whole[..100]).run("report .").fails(1, "trace: no event could be read: the profile context is cut");
    Folder::new().with("profile_100", "").run("report .").fails(1, "profile_100: the file is empty");
}

#[test]
fn each_fault_is_counted_and_told() {
    let sound = || node("a", "Add").ran(1, 0, 10).ran(2, 50, 10);
    let malformed = message().bytes(2, message().bytes(1, "b").bytes(12, [0xff]));
    let cases = [
        (context(&[sound()]).bytes(1, malformed), "1 node malformed", [0, 1, 0]),
        (context(&[sound(), sound()]), "another's name", [0, 1, 0]),
        (context(&[sound().inputs(&[9])]), "1 input from nodes that the file lacks", [0, 1, 0]),
        (context(&[sound(), node("b", "Mul").ran(1, 0, -4)]), "1 amount below zero", [1, 0, 0]),
        (context(&[sound(), node("b", "Mul").ran(1, 1 - EPOCH, 0)]), "off the clock", [0, 0, 1]),
        (context(&[sound()]).number(5, 1), "did not time their kernels", [0, 0, 0]),
    ];
    for (bytes, words, counts) in cases {
        let folder = Folder::of(bytes);
        folder.warns(words);
        assert_eq!(
            folder.show("inputs", "repaired dropped suspect duration_us")[0],
            json!([counts[0], counts[1], counts[2], 60])
        );
    }
}

#[test]
fn the_greatest_numbers_overflow_nothing() {
    let huge = |name| {
        let node = node(name, "MatMul").number(4, i64::MAX).number(4, i64::MAX).number(8, i64::MAX).ran(0, 0, i64::MAX);
        let node = node.launched(1, 5, 9).read_memory(6, i64::MAX, i64::MAX);
        node.allocated(6, i64::MAX).allocated(7, i64::MAX).allocated(8, i64::MIN).ran(2, i64::MAX - EPOCH, 1)
    };
    let folder = Folder::of(context(&[huge("a"), huge("b"), huge("c")]));
    assert!(everything(&folder, 1 << 20).unwrap().len() > 20);
    assert_eq!(folder.run("show tfprof-scope . -o out.parquet").status, 0);
}

#[test]
fn no_changed_byte_makes_a_panic() {
    let (mut whole, mut seed) = (Vec::new(), 1_u64);
    let packed = std::fs::File::open(repository().join("tests/fixtures/tfprof/gpu/profile_4.gz")).unwrap();
    flate2::read::GzDecoder::new(packed).read_to_end(&mut whole).unwrap();
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % limit
    };
    let mut is_read = |_: &u32| {
        let mut bytes = whole.clone();
        (0..40).for_each(|_| bytes[below(whole.len())] ^= 1 << below(8));
        let folder = Folder::of(bytes);
        ["report .", "show tfprof-code .", "show tfprof-graph .", "show memory-peak ."]
            .iter()
            .all(|it| folder.run(it).status == 0)
    };
    assert!((0..12).filter(&mut is_read).count() >= 6);
}
