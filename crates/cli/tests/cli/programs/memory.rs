use serde_json::json;

use super::build::*;
use crate::support::space::{Message, message};

const ALLOCATE: i64 = 0;
const FREE: i64 = 1;
const SHARE: i64 = 2;

/// `t` is padded to a tile, `u` goes on in the memory of `t`, and `v` comes while that is live.
pub const EVENTS: [(i64, i64, &str); 6] =
    [(ALLOCATE, 2, "t"), (SHARE, 3, "u"), (FREE, 2, "u"), (ALLOCATE, 4, "v"), (FREE, 3, "v"), (FREE, 4, "out")];

pub fn planned(events: &[(i64, i64, &str)]) -> Message {
    let tiled =
        || floats(&[3, 100]).bytes(5, numbers(message(), 1, &[1, 0]).bytes(6, numbers(message(), 1, &[8, 128])));
    let ops = vec![
        parameter("x", 0, floats(&[25])),
        op("t broadcast x", tiled()),
        op("u negate t", tiled()),
        op("v reduce u", floats(&[100])),
        op("out slice v", floats(&[5])),
    ];
    let mut plan = message();
    for (size, id) in [100, 4096, 4096, 400, 20].into_iter().zip(1..) {
        plan = plan.bytes(1, message().number(1, id).number(2, size).bytes(3, message().number(4, (1 << 32) + id - 1)));
    }
    let block = |size, buffers: &[i64]| {
        buffers.iter().fold(message().number(2, size), |block, &id| block.bytes(9, message().number(1, id)))
    };
    let (parameter, output, thread_local) = (5, 7, 3);
    let heap = events.iter().fold(message(), |heap, &(kind, buffer, at)| {
        heap.bytes(1, message().number(1, kind).number(2, buffer).bytes(4, at).number(5, 2))
    });
    plan = plan
        .bytes(3, block(100, &[1]).number(parameter, 1))
        .bytes(3, block(20, &[5]).number(output, 1))
        .bytes(3, block(8, &[]).number(thread_local, 1))
        .bytes(3, block(5000, &[2, 3, 4]))
        .bytes(3, block(64, &[]).number(output, 1).number(8, 5))
        .bytes(4, heap);
    program("f", &[("main", ops)]).bytes(3, plan)
}

#[test]
fn the_peak_is_what_stays_and_the_fullest_heap() {
    let folder = job(&[program("bare", &[("main", vec![parameter("x", 0, floats(&[]))])]), planned(&EVENTS)], []);
    let columns = "module peak_bytes parameter_bytes output_bytes temporary_bytes allocated_bytes padding_bytes \
        fragmentation_bytes memory_spaces instructions";
    assert_eq!(
        folder.show("programs", columns),
        json!([
            ["f(2)", 4616, 100, 20, 4496, 5120, 2896, 504, "0,5", 5],
            ["bare(1)", null, null, null, null, null, null, null, null, 1]
        ])
    );
    assert_eq!(folder.show("programs --set space=5", "peak_bytes")[0], json!([64]));
    assert_eq!(
        folder.show("program-buffers", "name kind shape size_bytes padding_bytes first_position last_position"),
        json!([
            ["t", "temporary", "f32[3,100]{1,0:T(8,128)}", 4096, 2896, 0, 4],
            ["v", "temporary", "f32[100]", 400, 0, 3, 5],
            ["x", "parameter", "f32[25]", 100, 0, 0, 5],
            ["out", "output", "f32[5]", 20, 0, 0, 5]
        ])
    );
}

#[test]
fn thinning_the_levels_keeps_the_peak() {
    let folder = job(&[planned(&EVENTS)], []);
    assert_eq!(folder.show("program-memory", "used_bytes"), json!([[4216], [4216], [4216], [4616], [520], [120]]));
    assert_eq!(
        folder.show("program-memory --set points=2", "position name used_bytes unpadded_bytes"),
        json!([[0, "t", 4216, 1320], [3, "v", 4616, 1720]])
    );
}
