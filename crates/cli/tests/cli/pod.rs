//! Many cores and hosts: their steps, and transfers between slices.

use serde_json::json;

use crate::support::Folder;
use crate::support::space::Stat::{Bytes, Int, Text};
use crate::support::space::*;

fn op(name: &str, category: &'static str, start: i64, duration: i64) -> Event {
    event(name, start, duration).shared("hlo_category", Text(category)).shared("program_id", Int(7))
}

/// A chip with two SparseCores, whose steps of 100 µs begin at `starts`.
fn tpu_host(chip: i64, infeed: i64, starts: [i64; 2]) -> Message {
    let steps = || starts.map(|start| event(&(start / 100).to_string(), start, 100));
    let ops = starts.into_iter().flat_map(|start| {
        [
            op("while.1", "while", start, 90),
            op("infeed.2", "infeed", start, infeed),
            op("all-reduce.3", "all-reduce", start + 70, 10),
            op("copy-done.4", "copy-done", start + 80, 4),
            op("outfeed.5", "outfeed", start + 84, 6),
        ]
    });
    let details =
        message().bytes(1, format!("worker-{chip}")).number(3, 1).number(4, 2).number(5, chip).number(6, 2 * chip + 1);
    let sparse = |name, busy| {
        plane(name).line(1, "Sparse Core Ops", starts.map(|start| op("gather.6", "gather", start + 5, busy)))
    };
    space([
        plane("/device:TPU:0").stat("core_details", Bytes(details.0)).line(1, "Steps", steps()).line(2, "XLA Ops", ops),
        sparse("/device:TPU:0 SparseCore 0", 10),
        sparse("/device:TPU:0 SparseCore 1", 30),
    ])
}

#[test]
fn each_core_of_each_host_has_its_own_breakdown() {
    let folder =
        Folder::new().with("a.xplane.pb", tpu_host(4, 10, [0, 100])).with("b.xplane.pb", tpu_host(5, 50, [100, 200]));
    let parts =
        "duration_us compute_us comm_us infeed_us outfeed_us copy_us input_us idle_us sparse_core_us bottleneck";
    assert_eq!(
        folder.show("cores --steps 0 --ranks 1", &format!("device {parts}")),
        json!([
            ["TPU 0", 100, 20, 10, 50, 6, 4, 0, 10, 20, "infeed"],
            ["TPU 0 SparseCore 0", 100, 10, 0, 0, 0, 0, 0, 90, null, "idle"],
            ["TPU 0 SparseCore 1", 100, 30, 0, 0, 0, 0, 0, 70, null, "idle"]
        ])
    );
    let places = folder.show("cores", "rank host chip core coordinates step aligned_step");
    assert_eq!(
        places.as_array().unwrap().iter().step_by(3).collect::<Vec<_>>(),
        [
            &json!([0, "worker-4", 4, 9, "2,1", 0, 0]),
            &json!([0, "worker-4", 4, 9, "2,1", 1, 1]),
            &json!([1, "worker-5", 5, 11, "2,1", 0, 1]),
            &json!([1, "worker-5", 5, 11, "2,1", 1, null])
        ]
    );
    assert_eq!(
        folder.show("input-steps --steps 0", "rank wait_us host_wait_us"),
        json!([[0, 10, null], [1, 50, null]])
    );
    assert_eq!(folder.show("input-summary", "verdict input_fraction"), json!([["host", 0.3]]));
}

#[test]
fn without_steps_a_core_has_one_row_and_damaged_details_cost_nothing() {
    let gpu = |name, start| {
        plane(name).line(1, "Stream #1", [kernel("gemm", start, 10), kernel("ncclKernel", start + 20, 30)])
    };
    let damaged = Bytes(vec![0x28, 3, 0x0a, 0xff, 0xff, 0xff, 0xff, 0x7f]);
    let folder = Folder::of(space([gpu("/device:GPU:0", 0), gpu("/device:GPU:1", 5).stat("core_details", damaged)]));
    let columns = "device chip step start_us duration_us compute_us comm_us idle_us bottleneck";
    assert_eq!(
        folder.show("cores", columns),
        json!([
            ["GPU 0", null, null, 0, 50, 10, 30, 10, "communication"],
            ["GPU 1", 3, null, 5, 50, 10, 30, 10, "communication"]
        ])
    );
    assert_eq!(folder.show("cores --to 10us", "duration_us compute_us"), json!([[10, 10], [5, 5]]));
}

/// The four ops of the collective `name`, which receives 4000 bytes in a group of four.
fn collective(name: &str, kind: &str, channel: i64, times: [(i64, i64); 4]) -> [Event; 4] {
    let attributes = format!(r#"{{_xla_host_transfer_rendezvous="{name}",_xla_megascale_transfer_type="{kind}"}}"#);
    let group = (0..4).fold(message(), |group, slice| group.bytes(1, message().number(1, slice)));
    let parts = [
        ("send", "host send"),
        ("send-done", "host send-done"),
        ("recv", "host recv"),
        ("recv-done", "host recv-done"),
    ];
    std::array::from_fn(|part| {
        let ((opcode, category), (start, duration)) = (parts[part], times[part]);
        let channel = channel + part as i64 / 2;
        let named = if part % 2 == 0 { format!(", frontend_attributes={attributes}") } else { String::new() };
        let text =
            format!("%{opcode}.{channel} = (f32[10,100]{{1,0}}, token[]) {opcode}(%x), channel_id={channel}{named}");
        let op = op(&text, category, start, duration).shown_as(&format!("{opcode}.{channel}"));
        op.shared("dcn_collective_info", Bytes(message().bytes(2, &group).0))
    })
}

fn core_with(ops: impl IntoIterator<Item = Event>) -> Folder {
    Folder::of(space([plane("/device:TPU:0").line(1, "XLA Ops", ops)]))
}

#[test]
fn slack_leaves_out_every_transfer_op_between() {
    let gradients = |at| collective("gradients", "ALL_REDUCE", 1, [(at, 2), (at + 50, 3), (at + 2, 1), (at + 116, 14)]);
    // Its recv comes before its send, and its send-done after its recv-done.
    let weights = collective("weights", "ALL_GATHER", 3, [(112, 1), (140, 2), (110, 1), (130, 6)]);
    let [_, cut_send_done, _, cut_recv_done] = gradients(-50);
    let [unfinished, ..] = gradients(900);
    let folder = core_with([cut_send_done, cut_recv_done, unfinished].into_iter().chain(gradients(100)).chain(weights));
    let columns = "name type count slack_us stall_us observed_us size_bytes required_bytes_per_s send recv";
    assert_eq!(
        folder.show("dcn-collectives", columns),
        json!([
            ["gradients", "ALL_REDUCE", 1, 100, 20, 130, 6000, 60_000_000, "send.1", "recv-done.2"],
            ["weights", "ALL_GATHER", 1, 17, 10, 24, 3000, 3e9 / 17.0, "send.3", "recv-done.4"]
        ])
    );
    assert_eq!(
        folder.show("dcn-collectives --from 105us", "name actual_bytes_per_s"),
        json!([["weights", 125_000_000]])
    );
}

#[test]
fn the_size_of_a_collective_follows_its_type() {
    let sizes = [
        ("ONE_TO_ONE", json!(4000)),
        ("ALL_TO_ALL", json!(3000)),
        ("REDUCE_SCATTER", json!(12000)),
        ("NEW", json!(null)),
    ];
    for (kind, bytes) in sizes {
        let folder = core_with(collective("c", kind, 1, [(0, 1), (1, 1), (2, 1), (3, 1)]));
        assert_eq!(
            folder.show("dcn-collectives", "size_bytes slack_us required_bytes_per_s"),
            json!([[bytes, 0, null]])
        );
    }
}
