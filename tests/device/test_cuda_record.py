"""`record --cuda`, with a stand-in for CUPTI and the driver, and with NVIDIA's CUPTI and no driver."""

import os
import signal
import sys
import textwrap

import pytest
from cuda_kit import REAL, events
from kit import wait_for

START = """
import ctypes, os, sys, threading, time
cuda = ctypes.CDLL(os.environ["STAND_IN"])
def flag(name): return ctypes.c_int.in_dll(cuda, name)
"""


@pytest.fixture
def cuda_job(job, stand_in):
    job.env["STEPLENS_CUPTI"] = job.env["STAND_IN"] = stand_in()
    return job


def program(text, before=""):
    return f"{START}{before}\ncuda.play_init()\n{textwrap.dedent(text)}"


def kernels(job):
    return {row["name"]: (row["count"], row["total_us"]) for row in job.rows("kernels")}


def test_work_goes_to_the_line_that_launched_it(cuda_job, python):
    text = """
        class Layer:
            def __init__(self):
                cuda.play_fill(64, 70)  # fills
        def forward():
            cuda.play_kernel(b"_Z4gemmv", 100)  # multiplies
            [cuda.play_kernel(b"relu", 10) for _ in range(2)]  # activates
        for _ in range(50):
            Layer()
            forward()
            cuda.play_copy(64, 30)  # copies
        thread = threading.Thread(target=lambda: cuda.play_graph(3, 500))  # replays
        thread.start()
        thread.join()
        for number in range(1, 41):
            exec(compile("\\n" * number + "cuda.play_kernel(b'made', 1)", "/made.py", "exec"))
    """
    job = cuda_job.record(program(text), "--cuda", python=python)
    line = job.lines()
    marks = {"fills": 3500, "multiplies": 5000, "activates": 1000, "copies": 1500, "replays": 1500}
    assert {mark: line(mark)["device_us"] for mark in marks} == marks
    assert (line("multiplies")["function"], line("activates")["function"]) == ("forward", "forward")
    made = {row["line"]: row["device_us"] for row in job.rows("lines") if row["file"] == "/made.py"}
    assert made == dict.fromkeys(range(2, 42), 1)
    assert kernels(job) == {"gemm()": (50, 5000), "relu": (100, 1000), "node": (3, 1500), "made": (40, 40)}
    answer = job.ask("show", "lines")
    assert answer["warnings"] == []
    assert not [note for note in answer["notes"] if "without Python frames" in note]


def test_a_launch_without_python_frames_gets_the_main_threads_line_as_an_estimate(cuda_job):
    text = """
        cuda.play_kernel(b"forward", 1000)  # forward
        cuda.play_backward(3000, 250_000)  # backward
    """
    job = cuda_job.record(program(text), "--cuda")
    assert (job.lines()("forward")["device_us"], job.lines()("backward")["device_us"]) == (1000, 3000)
    (note,) = [note for note in job.ask("show", "lines")["notes"] if "without Python frames" in note]
    assert "75% of the device time" in note and "estimate" in note


def test_findings_and_steps(cuda_job):
    text = """
        def prepare():
            time.sleep(0.06)  # dawdles
        for _ in range(12):
            cuda.play_kernel(b"forward", 10_000)
            cuda.play_kernel(b"update", 5000)
            cuda.play_call(165)
            prepare()
    """
    job = cuda_job.record(program(text), "--cuda")
    assert job.ask("report")["findings"][0]["line"] == job.number("dawdles")
    assert 11 <= len(job.rows("steps")) <= 12
    assert [row["busy_us"] for row in job.rows("devices")] == [180_000]
    assert job.lines()("dawdles")["idle_us"] > 400_000


def test_each_rank_keeps_its_own_correlation_ids(cuda_job):
    text = """
        if os.environ["RANK"] == "0":
            cuda.play_kernel(b"k", 100)  # first
        else:
            cuda.play_kernel(b"k", 7)  # second
        time.sleep(0.3)
    """
    job, script = cuda_job, cuda_job.write(program(text))
    both = f'RANK=0 "$0" {script} & RANK=1 "$0" {script}; wait'
    job.finish(job.spawn([job.binary, "record", "--cuda", "-o", job.path, "--", "sh", "-c", both, sys.executable]))
    assert {row["rank"]: row["busy_us"] for row in job.rows("devices")} == {0: 100, 1: 7}
    assert (job.lines()("first")["device_us"], job.lines()("second")["device_us"]) == (100, 7)


def test_losses_are_counted_and_a_fork_leaves_cupti_alone(cuda_job):
    text = """
        cuda.play_kernel(None, 5)
        if not os.fork():
            sys.exit(0)
        assert os.wait()[1] == 0
        cuda.play_drop(41)
        cuda.play_endless_kernel()
    """
    job = cuda_job.record(program(text, before="import warnings; warnings.simplefilter('ignore')"), "--cuda")
    assert (kernels(job), job.rows("inputs")[0]["dropped"]) == ({"unnamed kernel": (1, 5)}, 42)


def test_a_kill_loses_only_the_last_moments(cuda_job):
    job = cuda_job
    process = job.start(program('cuda.play_kernel(b"early", 5); print(os.getpid(), flush=True); input()'), "--cuda")
    pid = int(process.stdout.readline())
    wait_for(lambda: job.path.stat().st_size > 16 and kernels(job))
    os.kill(pid, signal.SIGKILL)
    assert kernels(job.finish(process, status=-signal.SIGKILL)) == {"early": (1, 5)}


@pytest.mark.parametrize("ending", ["killed", "done"])
def test_cupti_is_let_go_when_the_recorder_is(cuda_job, ending):
    text = """
        print(flag("is_subscribed").value, flush=True)
        while flag("is_subscribed").value:
            cuda.play_kernel(b"k", 1)
            time.sleep(0.01)
        print(flag("enabled_kinds").value)
    """
    process = cuda_job.start(program(text), "--cuda", *(["--duration=2s"] if ending == "done" else []))
    assert process.stdout.readline() == "1\n"
    if ending == "killed":
        process.kill()
    assert process.stdout.read() == "0\n"


def test_a_pause_turns_the_kinds_off(cuda_job, steplens):
    text = """
        cuda.play_kernel(b"paused", 1)
        print("ready", flush=True)
        while not flag("enabled_kinds").value >> 13 & 1:
            time.sleep(0.01)
        cuda.play_kernel(b"resumed", 1)
    """
    process = cuda_job.start(program(text), "--cuda", "--paused")
    assert process.stdout.readline() == "ready\n"
    steplens("resume", cuda_job.path)
    assert list(kernels(cuda_job.finish(process))) == ["resumed"]
    assert [row["model"] for row in cuda_job.rows("devices")] == ["Stand-in GPU"]


def test_a_rival_keeps_cupti_and_nvtx_goes_on(cuda_job):
    text = 'import nvtx; nvtx.mark("still here"); print(flag("registrations").value, flag("enabled_kinds").value)'
    job = cuda_job.record(program(text, before='flag("has_rival").value = 1'), "--cuda")
    assert job.stdout == "0 0\n"
    assert "another tool holds CUPTI" in job.stderr
    assert "no process of the job started" not in job.stderr
    assert "still here" in [event["name"] for event in events(job.binary, job.path)]


@pytest.mark.parametrize("release", REAL)
def test_the_real_cupti_without_a_driver_is_found_and_explained(cuda_job, release):
    if os.path.exists("/dev/nvidiactl"):
        pytest.skip("this machine has a driver")
    del cuda_job.env["STEPLENS_CUPTI"]
    job = cuda_job.record(program("print('ran')", before=f"ctypes.CDLL('{REAL[release]}')"), "--cuda")
    assert job.stdout == "ran\n"
    assert f"{REAL[release].resolve()} found no NVIDIA driver" in job.stderr


def test_a_job_that_starts_no_driver_is_told_so(job):
    assert "no process of the job started an NVIDIA driver" in job.record("pass", "--cuda").stderr
