use serde_json::json;

use super::build::*;
use super::memory::{EVENTS, planned};
use crate::support::pick;

#[test]
fn a_malformed_module_costs_only_its_own_rows() {
    let scalar = || floats(&[]);
    for (ops, fault) in [
        (vec![op("a negate missing", scalar())], "a refers to an instruction that is not there"),
        (vec![op("a negate b", scalar()), op("b negate a", scalar())], "an instruction depends on itself"),
        (vec![op("a fusion", scalar()).fuses("missing")], "a calls a computation that is not there"),
        (vec![op("a fusion", scalar()).fuses("main")], "a computation calls itself"),
        (vec![op("a iota", floats(&[-3]))], "a has an impossible shape"),
        (vec![op("a iota", floats(&[1 << 40, 1 << 40, 0]))], "a has an impossible shape"),
        (
            vec![op("a iota", scalar()).with(|it| it.bytes(15, [0x0a, 0x7f]))],
            "an instruction of main cannot be decoded",
        ),
        (vec![op("a iota", (0..500).fold(scalar(), |it, _| tuple(&[it])))], "an instruction of main cannot be decoded"),
    ] {
        let folder = job(&[program("bad", &[("main", ops)]), planned(&EVENTS)], [ran("a", 1, 5, 5)]);
        for table in ["programs", "graph --set radius=0"] {
            let answer = folder.json(&format!("show {table} ."));
            assert_eq!(pick(&answer, "program_id"), json!([["2"]]));
            assert_eq!(answer["warnings"], json!([format!("the HLO of module bad(1) is malformed: {fault}")]));
        }
    }
}

#[test]
fn malformed_buffers_cost_only_the_figures_of_memory() {
    for (event, fault) in [((1, 2, "t"), "a buffer is freed twice"), ((0, 77, "t"), "there is no buffer 77")] {
        let answer = job(&[planned(&[&EVENTS[..], &[event]].concat())], []).json("show programs .");
        assert_eq!(pick(&answer, "peak_bytes instructions"), json!([[null, 5]]));
        assert_eq!(answer["warnings"], json!([format!("the buffers of module f(1) are malformed: {fault}")]));
    }
}

#[test]
fn a_module_with_any_byte_changed_gives_a_row_or_a_warning() {
    let sound = planned(&EVENTS);
    let changed = |(at, flip): (usize, u8)| {
        let mut program = sound.clone();
        program.0[at] ^= flip;
        program
    };
    let changes = (0..sound.0.len()).flat_map(|at| [1, 2, 0x40, 0x80].map(|flip| (at, flip)));
    let programs: Vec<_> = changes.map(changed).collect();
    let answer = job(&programs, []).json("show programs .");
    let (kept, warned) = (answer["rows"].as_array().unwrap().len(), answer["warnings"].as_array().unwrap().len());
    assert!(kept > 0 && warned > 0 && kept + warned >= programs.len(), "{kept} rows and {warned} warnings");
}
