"""A C program on the C API, with NVIDIA's NVTX and, for want of a driver, no CUDA."""

import os
import signal
from collections import Counter

import pytest
from cuda_kit import HERE, REAL, compile_c, events, nvtx_events


@pytest.fixture(scope="module")
def program(headers, collector, tmp_path_factory):
    return compile_c(
        HERE / "profiled.c",
        tmp_path_factory.mktemp("c") / "profiled",
        collector,
        "-Wall",
        "-Werror",
        "-Wno-unused-value",
    )


@pytest.fixture
def run(job, program):
    job.path = job.folder / "out.bin"
    return lambda ending, status=0: job.finish(job.spawn([program, ending]), status)


@pytest.mark.parametrize("release", REAL)
def test_nvtx_is_recorded_where_the_real_cupti_finds_no_driver(job, run, release):
    job.env["STEPLENS_CUPTI"] = str(REAL[release])
    run("return")
    assert "found no NVIDIA driver" in job.stdout or os.path.exists("/dev/nvidiactl")
    found = nvtx_events(job.binary, job.path)
    once = dict.fromkeys(["narrow", "wide ☃", "own", "float", "past the stop"], 1)
    assert Counter(event["name"] for event in found) == once | {"": 2, "many": 20_000}
    facts = {event["name"]: event.get("args") for event in found}
    assert [facts["own"][key] for key in ["domain", "category name", "payload"]] == ["dömain", "second", -5]
    assert facts["float"]["payload"] == 0.25
    threads = [event["args"]["name"] for event in events(job.binary, job.path) if event["name"] == "thread_name"]
    assert threads.count("worker") == 4
    assert job.ask("report")["warnings"] == []


def test_a_crash_keeps_what_is_older_than_the_flush_period(job, run):
    run("crash", status=-signal.SIGKILL)
    assert [event["name"] for event in nvtx_events(job.binary, job.path)] == ["before the crash"]


def test_a_writer_that_fails_is_reported_and_not_called_again(run):
    assert "the profile could not be written: write returned 28" in run("full").stderr


def test_a_program_that_profiles_itself_keeps_its_ranges_under_record(job, program):
    job.finish(job.spawn([job.binary, "record", "-o", job.path, "--", program, "return"]))
    assert (len(nvtx_events(job.binary, job.folder / "out.bin")), nvtx_events(job.binary, job.path)) == (20_007, [])
