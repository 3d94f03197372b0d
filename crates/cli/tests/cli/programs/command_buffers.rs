use serde_json::json;

use super::build::*;
use crate::support::Folder;
use crate::support::space::Stat::Text;
use crate::support::space::{Event, kernel};

const FLAG: &str = "XLA_FLAGS=--xla_gpu_enable_command_buffer=";

fn with(kernels: impl IntoIterator<Item = Event>) -> Folder {
    let of = |name, lines: &[&str]| program(name, &[("main", lines.iter().map(|it| op(it, floats(&[]))).collect())]);
    job(
        &[of("f", &["loop_fusion.1 fusion", "sort.2 sort"]), of("g", &["loop_fusion.1 fusion", "only-here add"])],
        kernels,
    )
}

fn buffered(name: &str, start: i64, duration: i64) -> Event {
    kernel(name, start, duration).stat("hlo_op", Text("command_buffer_3")).int("program_id", 1)
}

fn names_the_flag(folder: &Folder) -> bool {
    folder.json("show hlo-ops .")["notes"].to_string().contains(FLAG)
}

#[test]
fn a_kernel_is_given_to_the_instruction_that_it_is_named_after() {
    let folder = with([
        buffered("loop_fusion_1", 10, 9),
        buffered("sort_2__1.kd", 20, 8),
        kernel("loop_fusion_1", 30, 7).stat("hlo_module", Text("g")),
        kernel("only_here", 40, 6).int("cuda_graph_id", 4),
    ]);
    assert_eq!(
        folder.show("hlo-ops", "name program_id total_us"),
        json!([["loop_fusion.1", "1", 9], ["sort.2", "1", 8], ["loop_fusion.1", "2", 7], ["only-here", "2", 6]])
    );
    assert!(!names_the_flag(&folder));
}

#[test]
fn a_kernel_that_stays_hidden_brings_a_note() {
    let library = with([buffered("ampere_sgemm", 10, 9)]);
    assert_eq!(library.show("hlo-ops", "name"), json!([["command_buffer_3"]]));
    let ambiguous = with([kernel("loop_fusion_1", 10, 9).int("cuda_graph_id", 4)]);
    assert_eq!(ambiguous.show("hlo-ops", "name"), json!([]));
    assert!(names_the_flag(&library) && names_the_flag(&ambiguous));
}

#[test]
fn a_kernel_with_no_sign_of_xla_is_left_alone() {
    let folder = with([kernel("only_here", 10, 9)]);
    assert_eq!(folder.show("hlo-ops", "name"), json!([]));
    assert!(!names_the_flag(&folder));
}
