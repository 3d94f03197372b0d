"""The GPUs' counters, with a stand-in for NVML."""

import textwrap

import pytest
from cuda_kit import HERE, compile_c, events

START = """
import ctypes, os, time
def become(pid, percent, size):
    with open("next", "w") as file:
        print(pid, percent, size, file=file)
    os.rename("next", os.environ["NVML_SCRIPT"])
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvml")
    library = compile_c(HERE / "nvml.c", folder / "libnvidia-ml.so.1", "-shared", "-fPIC")
    (folder / "libcuda.so.1").write_bytes(library.read_bytes())
    return folder


@pytest.fixture
def record(job, libraries):
    job.env |= {"LD_LIBRARY_PATH": str(libraries), "NVML_SCRIPT": str(job.folder / "state")}
    return lambda text, *flags: job.record(START + textwrap.dedent(text), *flags)


def counters(job):
    found = {}
    for event in events(job.binary, job.path):
        if event["ph"] == "C" and event["name"].startswith("GPU"):
            found.setdefault(event["name"], set()).update(event["args"].values())
    return found


def test_counters_and_columns_are_of_the_jobs_gpu_alone(record):
    job = record("""
        become(os.getpid(), 10, 1 << 30)
        time.sleep(1.5)  # calm
        become(os.getpid(), 90, 3 << 30)
        time.sleep(1.5)  # busy
    """)
    assert counters(job) == {
        "GPU 1 (Stand-in) utilisation %": {10, 90},
        "GPU 1 (Stand-in) used bytes": {(1 << 30) + 1000, (3 << 30) + 1000},
        "GPU 1 (Stand-in) bytes of this process": {1 << 30, 3 << 30},
        "GPU 1 (Stand-in) watts": {250.5},
    }
    calm, busy = map(job.lines(), ["calm", "busy"])
    assert calm["gpu_fraction"] < 0.4 < 0.7 < busy["gpu_fraction"] <= 0.9001
    assert busy["gpu_peak_bytes"] == 3 << 30


def test_where_processes_are_secret_the_visible_gpus_are_assumed(job, record):
    job.env["CUDA_VISIBLE_DEVICES"] = "GPU-0"
    record('become(-1, 90, 0); ctypes.CDLL("libcuda.so.1"); time.sleep(1.6)  # waits')
    assert counters(job) == {"GPU 0 (Stand-in) utilisation %": {55}, "GPU 0 (Stand-in) used bytes": {(1 << 20) + 1000}}
    assert (job.lines()("waits")["gpu_fraction"], job.lines()("waits")["gpu_peak_bytes"]) == (pytest.approx(0.55), 0)
    assert [note for note in job.ask("show", "lines")["notes"] if "NVML could not tell" in note]


@pytest.mark.parametrize(("pid", "flags"), [(0, []), ("os.getpid()", ["--no-nvml"])])
def test_a_job_without_a_gpu_or_without_the_wish_has_none(record, pid, flags):
    job = record(f"become({pid}, 90, 1); time.sleep(0.6)", *flags)
    assert (counters(job), {row["gpu_fraction"] for row in job.rows("lines")}) == ({}, {None})


def test_a_broken_nvml_is_named(job, record):
    job.env["NVML_STATUS"] = "18"
    assert "the GPUs' counters are not recorded: NVML says" in record("time.sleep(0.5)").stderr
