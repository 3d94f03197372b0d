use serde_json::json;

use super::build::*;
use crate::support::space::{Message, message};
use crate::support::{Folder, pick};

fn network(name: &str) -> Message {
    let vector = || floats(&[4]);
    let origin = message().bytes(2, "jit(f)/exp").bytes(3, "model.py").number(4, 7);
    let inside = vec![parameter("p", 0, vector()), op("e exponential p", vector())];
    let main = vec![
        parameter("x", 0, vector()),
        op("first negate x", vector()),
        op("fusion.1 fusion first", vector()).fuses("fused").with(|it| it.bytes(7, origin)),
        op("sum add fusion.1 fusion.1", vector()),
        op("last negate sum", vector()),
    ];
    program(name, &[("fused", inside), ("main", main)])
}

fn two_programs() -> Folder {
    let kernels = [ran("sum", 1, 10, 5), ran("fusion.1", 2, 20, 6), ran("fusion.1", 2, 30, 2), ran("last", 2, 40, 1)];
    job(&[network("f"), network("f")], kernels)
}

#[test]
fn instructions_come_by_time_from_the_slowest_program() {
    assert_eq!(
        two_programs().show("instructions", "program_id name count self_us flops caller source"),
        json!([
            ["2", "fusion.1", 2, 8, 4, null, "model.py:7"],
            ["2", "last", 1, 1, 4, null, null],
            ["2", "x", null, null, 0, null, null],
            ["2", "first", null, null, 4, null, null],
            ["2", "sum", null, null, 4, null, null],
            ["2", "p", null, null, 0, "fusion.1", null],
            ["2", "e", null, null, 4, "fusion.1", null]
        ])
    );
    assert_eq!(two_programs().show("graph --to 16us --set radius=0", "program_id name"), json!([["1", "sum"]]));
}

#[test]
fn a_program_is_chosen_by_id_or_by_name() {
    let folder = two_programs();
    for program in ["1", "f(1)"] {
        assert_eq!(folder.show(&format!("graph --set program={program} --set radius=0"), "name"), json!([["sum"]]));
    }
    folder.run("show graph . --set program=f").fails(2, "choose one of f(1), f(2)");
    folder.run("show graph . --set program=g").fails(2, "no program `g`");
    folder.run("show graph . --set node=y").fails(2, "f(2) has no instruction `y`");
    folder.run("show hlo-text . --set computation=y").fails(2, "no computation `y`");
}

#[test]
fn the_graph_surrounds_the_slowest_instruction_and_opens_fusions() {
    let columns = "name distance parent operands users hidden_neighbors can_open";
    assert_eq!(
        two_programs().show("graph --set radius=1 --set open=fusion.1", columns),
        json!([
            ["fusion.1", 0, null, "first", 1, 0, true],
            ["e", 0, "fusion.1", "p", 0, 0, false],
            ["p", 0, "fusion.1", "", 1, 0, false],
            ["first", 1, null, "x", 1, 1, false],
            ["sum", 1, null, "fusion.1 fusion.1", 1, 1, false]
        ])
    );
}

#[test]
fn text_has_a_row_for_each_line() {
    let folder = two_programs();
    assert_eq!(
        folder.show("hlo-text --set computation=fused", "line text name"),
        json!([
            [1, "%fused (p: f32[4]) -> f32[4] {", null],
            [2, "  %p = f32[4] parameter(0)", "p"],
            [3, "  ROOT %e = f32[4] exponential(%p)", "e"],
            [4, "}", null]
        ])
    );
    let fusion = "  %fusion.1 = f32[4] fusion(%first), kind=kLoop, calls=%fused, \
        metadata={op_name=\"jit(f)/exp\" source_file=\"model.py\" source_line=7}";
    assert_eq!(folder.show("hlo-text --set metadata=true", "text self_us")[10], json!([fusion, 8]));
}

#[test]
fn a_module_of_100_000_instructions_may_be_one_chain_with_one_hub() {
    let link = |at: usize| op(&format!("n{at} add n{} n0", at - 1), floats(&[4]));
    let chain = [parameter("n0", 0, floats(&[4]))].into_iter().chain((1..100_000).map(link)).collect();
    let main = vec![parameter("x", 0, floats(&[4])), op("all fusion x", floats(&[4])).fuses("chain")];
    let folder = job(&[program("f", &[("chain", chain), ("main", main)])], []);

    assert_eq!(folder.show("graph --set radius=0", "flops bytes"), json!([[4 * 99_999, 32]]));
    let graph = folder.json("show graph . --set node=n50000 --set radius=1000000");
    assert_eq!(graph["rows"].as_array().unwrap().len(), 300);
    assert_eq!(pick(&graph, "name users hidden_neighbors")[2], json!(["n0", 99_999, 99_999 - 299]));
    assert!(graph["notes"].to_string().contains("only the nearest 300"));
}

#[test]
fn fusions_may_nest_to_any_depth() {
    let names: Vec<&str> = (0..20_000).map(|depth| &*format!("c{depth}").leak()).collect();
    let level = |depth: usize| {
        let step = match depth.checked_sub(1) {
            Some(below) => op(&format!("f{depth} fusion p{depth}"), floats(&[4])).fuses(names[below]),
            None => op("f0 negate p0", floats(&[4])),
        };
        (names[depth], vec![parameter(&format!("p{depth}"), 0, floats(&[4])), step])
    };
    let folder = job(&[program("f", &(0..names.len()).map(level).collect::<Vec<_>>())], []);
    assert_eq!(folder.show("graph --set radius=0", "flops bytes"), json!([[4, 32]]));
}
