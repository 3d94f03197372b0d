"""Joining a job, and choosing when to sample."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from kit import wait_for
from recording import Recording

PHASES = """
    import sys
    print("ready", flush=True)
    print(input(), flush=True)  # first
    print(input(), flush=True)  # second
    print(input(), flush=True)  # third
"""


def go_on(process):
    print("next", file=process.stdin, flush=True)
    assert process.stdout.readline() == "next\n"


def test_joining_a_running_job_and_leaving_it(job, python):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and scope.read_text() != "0\n":
        pytest.skip("Yama allows only a process's ancestors to read it")
    target = job.spawn([python, job.write(PHASES).name])
    target.stdout.readline()
    attach = [job.binary, "record", "-o", job.path, "--force", "--pid", str(target.pid)]
    job.finish(job.spawn([*attach, "--duration=500ms"], cwd="/"))
    assert job.lines()("first")["wait_us"] == pytest.approx(0.5e6, rel=0.3)

    go_on(target)
    recorder = job.spawn(attach)
    assert "Ctrl-C ends the recording" in recorder.stderr.readline()
    wait_for(lambda: job.path.stat().st_size > 16 and job.lines()("second")["wait_us"] > 0)
    recorder.send_signal(signal.SIGINT)
    assert job.finish(recorder).ask("report")["profile"]["finished"]
    job.finish(target, input="\n\n")


def test_joining_nothing(job):
    job.finish(job.spawn([job.binary, "record", "--pid", str(2**31 - 1)]), status=1)
    assert "there is no process" in job.stderr


def test_delay_and_duration(job):
    text = """
        import time
        time.sleep(0.2)  # early
        time.sleep(3)  # middle
        time.sleep(0.2)  # late
        print("done")
    """
    line = job.record(text, "--delay=1.5s", "--duration=1s").lines()
    assert job.stdout == "done\n"
    assert [line(mark)["host_us"] for mark in ("early", "middle", "late")] == [0, pytest.approx(1e6, rel=0.2), 0]


def test_the_rate(job):
    for rate in (20, 200):
        progress = Recording(job.record("import time; time.sleep(2)", "--force", f"--rate={rate}").path).progress[-1]
        assert progress.samples + progress.late == pytest.approx(progress.time_ns / 1e9 * rate, rel=0.25)


def test_pause_and_resume(job, steplens):
    process = job.start(PHASES, "--paused")
    process.stdout.readline()
    wait_for(lambda: job.path.stat().st_size > 16)
    time.sleep(0.3)
    go_on(process)
    steplens("resume", job.path)
    wait_for(lambda: job.lines()("second")["wait_us"] > 0)
    steplens("pause", job.path)
    go_on(process)
    time.sleep(0.3)
    line = job.finish(process, input="\n").lines()
    assert (line("first")["host_us"], line("third")["host_us"], len(Recording(job.path).pauses)) == (0, 0, 2)

    refusal = subprocess.run([job.binary, "pause", job.path], capture_output=True, text=True)
    assert (refusal.returncode, "no steplens on this machine is writing it" in refusal.stderr) == (1, True)


def test_time_in_which_the_recorder_was_stopped_is_counted_as_lost(job):
    process = job.start(PHASES)
    process.stdout.readline()
    process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    go_on(process)
    process.send_signal(signal.SIGCONT)
    wait_for(lambda: job.lines()("second")["wait_us"] > 0)
    samples = Recording(job.finish(process, input="\n\n").path)
    assert samples.progress[-1].late > 100
    assert sum(sample.duration_ns for sample in samples.samples) < samples.progress[-1].time_ns - 1e9
