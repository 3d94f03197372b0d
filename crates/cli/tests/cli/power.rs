//! Power, energy and hardware counters.

use serde_json::json;

use crate::support::events::trace;
use crate::support::space::{Event, Plane, Stat, event, message, plane, space};
use crate::support::{Folder, pick};

fn tpu() -> Plane {
    plane("/device:TPU:0").line(1, "XLA Ops", [event("fusion", 0, 2000)])
}

/// 100 W for 2 ms, but for 500 W from 1,000 to 1,050 µs.
fn meters() -> Folder {
    let reading = |time, watts| event("VDD Core SPI Sampler Power Meter(W)", time, 0).int("Power", watts);
    let heat = event("HBM FW Max Temperature(C)", 0, 0).int("temperature", 43);
    let counters = [reading(0, 100), heat, reading(1000, 500), reading(1050, 100), reading(2000, 100)];
    let runs = [event("level", 0, 300).int("power", 10), event("level", 300, 100).int("power", 50)];
    Folder::of(space([tpu().line(2, "_counters_", counters).line(125, "HBM FW Power Meter PL1(W)", runs)]))
}

#[test]
fn meters_have_their_means_and_moving_peaks() {
    let columns = "device component max_watts mean_watts peak_100us_watts peak_1ms_watts peak_10ms_watts energy_joules";
    assert_eq!(
        meters().show("power", columns),
        json!([
            ["TPU 0", "VDD Core SPI Sampler Power Meter(W)", 500, 110, 300, 120, null, 0.22],
            ["TPU 0", "HBM FW Power Meter PL1(W)", 50, 20, 50, null, null, 0.008],
        ])
    );
    assert_eq!(
        meters().show("power --from 1025us --to 1125us", "max_watts mean_watts peak_100us_watts duration_us"),
        json!([[500, 200, 200, 100]])
    );
    assert_eq!(meters().show("power --from 500us --to 1ms", "max_watts"), json!([[100]]));
}

#[test]
fn every_series_is_a_counter() {
    assert_eq!(
        meters().show("counters --to 1010us", "samples min mean max last total"),
        json!([[2, 100, 300, 500, 500, 600], [1, 43, 43, 43, 43, 43], [3, 10, 110.0 / 3.0, 50, 50, 110]])
    );
}

#[test]
fn only_series_that_are_plainly_power_count_as_power() {
    let sample = |ts| {
        let args = json!({"power_mw": 2000, "power": 3, "power limit (W)": 700, "power state": 2, "w": 640});
        json!({"ph": "C", "name": "gpu0", "pid": 1, "ts": ts, "args": args})
    };
    let table = Folder::of(trace([sample(0), sample(1_000_000)])).json("show power .");
    assert_eq!(pick(&table, "component peak_1s_watts"), json!([["gpu0 power_mw", 2], ["gpu0 power", 3]]));
    assert_eq!(table["notes"], json!(["`gpu0 power` names no unit, and is taken to be in watts"]));
}

#[test]
fn ops_add_up_their_energy() {
    let op = |name, start, joules| {
        let event = event(name, start, 1000).shared("program_id", Stat::Int(7));
        event.shared("hlo_category", Stat::Text("loop fusion")).stat("vdd_energy_j", Stat::Text(joules))
    };
    let ops = [op("a", 0, "0.25"), op("b", 1000, "1"), op("a", 2000, "0.5"), event("c", 3000, 10)];
    let folder = Folder::of(space([plane("/device:TPU:0").line(1, "XLA Ops", ops)]));
    assert_eq!(
        folder.show("op-energy", "name program_id category count total_us energy_joules mean_watts"),
        json!([["b", "7", "loop fusion", 1, 1000, 1, 1000], ["a", "7", "loop fusion", 2, 2000, 0.75, 375]])
    );
    assert_eq!(folder.show("op-energy --to 500us", "name energy_joules"), json!([["a", 0.125]]));
}

fn reading(model: &'static str) -> Folder {
    let count = |part: &str, name: &str, value| {
        event(&format!("VF_CHIP_DIE1_{part}_STATS_COUNTERS_UNPRIVILEGED_{name}"), 0, 0).int("counter_value", value)
    };
    let core = |name: &str, value| count("TC_TCS_TC_MISC_TCS_STATS_TCS", &format!("COUNT_{name}"), value);
    let described = |event: Event| {
        let event = event.shared("performance_counter_id", Stat::Int(2_791_874_568));
        event.shared("performance_counter_description", Stat::Text("Counts cycles."))
    };
    let counters = [
        described(core("CYCLES", 1000)),
        core("SCALAR_ALU_INSTRUCTION_0", 300),
        core("SCALAR_ALU_INSTRUCTION_1", 200),
        core("MATMUL_VREG_F8_MXU_1", 100),
        count("SC_1_SCTD_0_SC", "COUNT_CYCLES", 100),
        count("SC_1_SCTD_1_SC", "COUNT_CYCLES", 100),
        count("SC_1_SCTC_0_SC", "COUNT_VECTOR_ISSUE", 90),
        count("SC_1_SCTC_1_SC", "COUNT_VECTOR_ISSUE", 70),
        count("SC_1_SCS_SC", "COUNT_SCALAR_ISSUE", 5),
    ];
    Folder::of(space([tpu().stat("device_type_string", Stat::Text(model)).line(2, "first", counters)]))
}

#[test]
fn hardware_counters_have_their_ids_and_descriptions() {
    let folder = reading("TPU v7x");
    let rows = folder.show("counters", "samples total sample counter_id description");
    assert_eq!(rows[0], json!([1, 1000, "first", "2791874568", "Counts cycles."]));
    assert_eq!(rows.as_array().unwrap().len(), 9);
    folder.is_quiet();
}

#[test]
fn units_are_judged_by_the_counters_that_were_recorded() {
    assert_eq!(
        reading("TPU v7x").show("unit-utilization", "core unit achieved peak utilization_fraction"),
        json!([
            [1, "Scalar ALUs", 500, 2000, 0.25],
            [1, "MXU 1", 800, 1000, 0.8],
            [1, "MXUs: f8", 800, 2000, 0.4],
            [3, "SparseCore sequencer", 5, null, null],
            [3, "SparseCore vector", 160, 1600, 0.1],
        ])
    );
    let notes = &reading("TPU v9").json("show unit-utilization .")["notes"];
    assert_eq!(notes[0], "the units of TPU v9 are not known; `counters` has its counters");
}

#[test]
fn metrics_are_numbers_texts_or_distributions() {
    let double = |field: u8, value: f64| [&[field << 3 | 1][..], &value.to_le_bytes()].concat();
    let histogram = [double(3, 4.0), double(4, 10.0), message().bytes(7, 4.0_f64.to_le_bytes()).0].concat();
    let percentiles = [double(6, 7.5), message().number(8, 2).0].concat();
    let first = event("TFStreamz Snapshot", 0, 1).int("/tf/runs{device=GPU, kind=eager}", 3);
    let second = (event("TFStreamz Snapshot", 50, 1).int("/tf/runs{device=GPU, kind=eager}", 8))
        .stat("/tf/version", Stat::Ref("2.20"))
        .stat("/tf/bytes", Stat::Bytes(histogram))
        .stat("/tf/latency", Stat::Bytes(percentiles));
    assert_eq!(
        Folder::of(space([plane("/host:tfstreamz").line(0, "", [first, second])]))
            .show("metrics", "name labels time_us value text count"),
        json!([
            ["/tf/bytes", null, 50, 2.5, null, 4],
            ["/tf/latency", null, 50, 7.5, null, 2],
            ["/tf/runs", "device=GPU, kind=eager", 0, 3, null, null],
            ["/tf/runs", "device=GPU, kind=eager", 50, 8, null, null],
            ["/tf/version", null, 50, null, "2.20", null],
        ])
    );
}
