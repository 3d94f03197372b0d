"""Counters, unit utilization and energy against XProf, on traces that are built from its schema."""

import random
import struct

import pytest
import synthetic
from test_xprof import xprof

CORE = "VF_CHIP_TC_TCS_TC_MISC_TCS_STATS_TCS_STATS_COUNTERS_UNPRIVILEGED_COUNT_"
HBM = "VF_CHIP_HBM_0_HBMC_0_CMN_HI_FREQ_STATS_COUNTERS_UNPRIVILEGED_"
ICI = "VF_CHIP_OCI_ICR_PERF_COUNTERS_FIFO_STATS_COUNTERS_UNPRIVILEGED_"
TILE = "VF_CHIP_SC_0_SCT_{}_SC_STATS_COUNTERS_UNPRIVILEGED_COUNT_"

# XProf finds a v6e's counters by these ids, and steplens by their names.
IDS = {
    CORE + "CYCLES": 3257466888,
    CORE + "SCALAR_ALU_INSTRUCTION_1": 3257466976,
    CORE + "VECTOR_ALU_INSTRUCTION_3": 3257467160,
    CORE + "VLD_INSTRUCTION_0": 3257467184,
    CORE + "MATMUL_VREG_BF16_MXU_0": 3257467288,
    CORE + "MATMUL_LMR_I8_MXU_0": 3257467368,
    CORE + "MXU_BUSY_1": 3257467408,
    CORE + "MXU_BUSY_2": 3257467416,
    CORE + "TRANSPOSE_XLU_1": 3257467512,
    HBM + "RD_RESP_PS0": 3019980856,
    HBM + "PARTIAL_WRITE_REQ_PS1": 3019980848,
    ICI + "BN_RD_REQ_0_INSERTION_COUNT": 2953257136,
    TILE.format(0) + "CYCLES": 3490185224,
    TILE.format(0) + "VECTOR_ISSUE": 3490186176,
    TILE.format(1) + "VECTOR_ISSUE": 3492283328,
}

THEIR_UNITS = {
    "Scalar ALUs": "Scalar Unit",
    "Vector ALUs": "Vector ALUs",
    "VMEM loads": "Vmem Loads",
    "MXUs busy": "Avg MXU Busy",
    "MXU 0": "MXU0",
    "MXUs: int8": "MXU I8",
    "XLU 1": "XLU1",
    "HBM": "HBM Rd+Wr - core 0",
    "SparseCore vector": "SC Vector Issue",
}


@pytest.fixture
def reading(tmp_path):
    chance, path = random.Random(1), tmp_path / "host.xplane.pb"
    stats = {
        name: {
            "counter_value": 4_000_000 if name.endswith("CYCLES") else chance.randint(1, 99_999),
            "performance_counter_id": number,
        }
        for name, number in IDS.items()
    }
    lines = {"counters_0": [(name, 0, 0, values) for name, values in stats.items()]}
    own = {"device_id": 0, "device_type_string": "TPU v6 Lite"}
    path.write_bytes(synthetic.message(synthetic.plane("/device:TPU:0", lines, own=own)))
    return path


def test_counters_agree(show, reading):
    theirs = {row["Counter"]: row["Value"] for row in xprof(reading, "perf_counters")[0]}
    assert {row["name"].lower(): row["total"] for row in show("counters", reading)} == theirs
    assert len(theirs) == len(IDS)


def test_units_agree(show, reading):
    theirs = {row["name"]: row for row in xprof(reading, "utilization_viewer")[0] if row["node"] == 0}
    ours = {row["unit"]: row for row in show("unit-utilization", reading)}
    for unit, name in THEIR_UNITS.items():
        want = theirs[name]["achieved"], theirs[name]["peak"]
        assert (ours[unit]["achieved"], ours[unit]["peak"]) == pytest.approx(want), unit
    # XProf times the links as if the clock ran at 1 GHz, not 1.75.
    want = theirs["ICI (Read)"]["achieved"], theirs["ICI (Read)"]["peak"] / 1.75
    assert (ours["ICI reads"]["achieved"], ours["ICI reads"]["peak"]) == pytest.approx(want)


def test_energy_agrees(show, tmp_path):
    joules, path = {"fusion.1": 0.125, "fusion.2": 3e-4}, tmp_path / "host.xplane.pb"
    ops = [
        (name, (3 * turn + slot) * 1000, 900, {"vdd_energy_j": name[1:]})
        for turn in range(5)
        for slot, name in enumerate(joules)
    ]
    shared = {
        name: {"hlo_category": "loop fusion", "program_id": 7, "symbol_id": n} for n, name in enumerate(joules, 1)
    }
    space = synthetic.message(synthetic.plane("/device:TPU:0", {"XLA Ops": ops}, shared))
    for name, value in joules.items():
        # The builder has no doubles, and a text of seven letters takes the same room.
        space = space.replace(synthetic.message((5, name[1:])), b"\x11" + struct.pack("<d", value))
    path.write_bytes(space)

    theirs = {
        row["hlo_op_name"]: row["vdd_energy"] for row in xprof(path, "hlo_stats")[0] if row["hlo_op_name"] != "IDLE"
    }
    assert {row["name"]: row["energy_joules"] for row in show("op-energy", path)} == pytest.approx(theirs)
    assert theirs["fusion.1"] == 5 * 0.125
