"""How `neuron-monitor` is started, shared and stopped."""

import os
import signal
import sys

import pytest
from kit import wait_for
from neuron_kit import libraries, neuron  # noqa: F401

# ruff: noqa: F811

UNTIL_TOLD = """
    nrt = framework()
    nrt.begin()
    await_reports(2)
    print("ready", flush=True)
    input()
"""


def counters(job):
    return [(row["name"], row["min"], row["max"]) for row in job.rows("counters") if "Neuron" in row["process"]]


def test_one_monitor_serves_all_ranks_from_when_the_runtime_is_loaded(neuron):
    neuron.install_monitor()
    job = neuron.job.record(
        neuron.program("""
        import subprocess
        if "RANK" in os.environ:
            framework().begin()
            await_reports(4)
        else:
            time.sleep(0.8)
            print(time.time())
            ranks = [os.environ | {"RANK": str(rank), "WORLD_SIZE": "3"} for rank in range(3)]
            for rank in [subprocess.Popen([sys.executable, __file__], env=env) for env in ranks]:
                assert rank.wait() == 0
    """)
    )
    (start,) = neuron.starts()
    assert start["time"] > float(job.stdout) and start["config"]["period"] == "1s"
    assert neuron.running() == [] and not os.path.exists(start["file"])
    of_rank = [
        ("Neuron device bytes", 4096, 4096),
        ("Neuron host bytes", 2048, 2048),
        ("NeuronCore 0 bytes", 1024, 1024),
        ("NeuronCore 0 utilization %", 62.5, 62.5),
        ("NeuronCore 1 utilization %", 0, 0),
    ]
    assert sorted(counters(job)) == sorted(of_rank * 3)
    assert {row["rank"] for row in job.rows("counters") if "Neuron" in row["process"]} == {0, 1, 2}
    assert start["pid"] not in [row["pid"] for row in job.rows("threads")]
    assert b"secret" not in job.path.read_bytes() and "chatter" not in job.stderr
    report = job.ask("report")
    assert report["neuron"]["utilization_fraction"] == 0.3125 and report["neuron"]["peak_device_bytes"] == 4096
    (warning,) = report["warnings"]
    assert "left out" in warning


def test_no_monitor_runs_for_a_job_without_the_runtime_or_when_turned_off(neuron):
    neuron.install_monitor()
    assert "Neuron" not in neuron.record("time.sleep(0.7)").stderr
    neuron.record("framework().begin(); time.sleep(0.7)", "--no-neuron", "--force")
    assert neuron.starts() == []


def test_recorders_share_a_monitor_and_take_it_over(neuron):
    neuron.install_monitor()
    job, first_path = neuron.job, neuron.job.path
    first = job.start(neuron.program(UNTIL_TOLD))
    assert first.stdout.readline() == "ready\n"
    job.path = job.folder / "second.steplens"
    second = job.start(neuron.program(UNTIL_TOLD))
    wait_for(lambda: job.path.exists() and b"trainium2" in job.path.read_bytes())
    assert len(neuron.starts()) == 1
    job.finish(first, input="\n")
    wait_for(lambda: len(neuron.starts()) == 2)
    assert neuron.running() == [neuron.starts()[1]["pid"]]
    job.finish(second, input="\n")
    assert neuron.running() == []
    for path in first_path, job.path:
        job.path = path
        assert counters(job).count(("Neuron device bytes", 4096, 4096)) == 1


@pytest.mark.parametrize("end", ["exit", "interrupt", "kill", "duration"])
def test_even_a_stubborn_monitor_is_stopped(neuron, end):
    neuron.install_monitor("stubborn")
    job = neuron.job
    if end == "duration":
        program = job.write(neuron.program(UNTIL_TOLD))
        running = job.spawn([sys.executable, program])
        recorder = job.spawn([job.binary, "record", "-o", job.path, "--pid", str(running.pid), "--duration", "2s"])
        if recorder.wait() != 0:
            pytest.skip("this system lets no process be joined")
    else:
        recorder = job.start(neuron.program(UNTIL_TOLD))
        assert recorder.stdout.readline() == "ready\n" and len(neuron.running()) == 1
        if end == "exit":
            job.finish(recorder, input="\n")
        elif end == "interrupt":
            os.killpg(recorder.pid, signal.SIGINT)
        else:
            recorder.kill()
        recorder.wait()
    wait_for(lambda: not neuron.running())
    (start,) = neuron.starts()
    assert not os.path.exists(start["file"])


def test_a_failing_monitor_is_started_ever_more_rarely(neuron):
    neuron.install_monitor("crash")
    job = neuron.job
    recorder = job.start(neuron.program("framework().begin(); input()"))
    wait_for(lambda: len(neuron.starts()) >= 3)
    job.finish(recorder, input="\n")
    first, second, third = (start["time"] for start in neuron.starts()[:3])
    assert second - first >= 1 and third - second >= 2
    assert "neuron-monitor ended early" in job.stderr and counters(job) == []
