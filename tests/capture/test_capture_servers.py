"""`capture` against the real servers of running jobs."""

import json
import signal
import statistics
import sys

import pytest
from capture_kit import HERE, Network, finish, python_with, read_until, traces
from kit import wait_for

NOBODY = "127.0.0.1:9000"


class Job:
    def __init__(self, network, folder, framework, port):
        self.address, self.file, self.tally = f"127.0.0.1:{port}", f"127.0.0.1_{port}.xplane.pb", folder / str(port)
        command = [python_with(framework), HERE / "served_job.py", framework, port, self.tally]
        self.process = network.spawn(*command, stderr=None, cwd=folder, env={"PJRT_DEVICE": "CPU"})

    def steps(self):
        return self.tally.stat().st_size

    def await_steps(self, count=8):
        enough = self.steps() + count
        wait_for(lambda: self.steps() >= enough)


@pytest.fixture(scope="module")
def network(binary):
    network = Network(binary)
    yield network
    network.close()


@pytest.fixture(scope="module")
def jobs(network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    jobs = [Job(network, folder, "jax", port) for port in (9001, 9002)]
    for job in jobs:
        read_until(job.process.stdout, "ready")
    return jobs


def interrupted(network, binary, jobs, *arguments):
    """Captures until each job has made some steps, so that a slow machine changes nothing."""
    process = network.spawn(binary, "capture", *arguments)
    read_until(process.stderr, "recording")
    for job in jobs:
        job.await_steps()
    process.send_signal(signal.SIGINT)
    return finish(process)


def test_an_installed_steplens_finds_the_steps_of_two_jobs_without_markers(network, jobs, installed, tmp_path):
    before = [job.steps() for job in jobs]
    addresses = [job.address for job in jobs]
    done = interrupted(network, installed.binary, jobs, *addresses, "--duration=1h", "--logdir", tmp_path / "logs")
    assert traces(done.stdout) == [job.file for job in jobs]

    code = "import steplens; print(steplens.open('logs').table('steps').to_pandas().to_json(orient='records'))"
    rows = json.loads(installed.run(code, cwd=tmp_path).stdout)
    for rank, job in enumerate(jobs):
        steps = [row for row in rows if row["rank"] == rank]
        # The step at either end may be cut.
        assert len(steps) == pytest.approx(job.steps() - before[rank], abs=2)
        assert all(step["inferred"] for step in steps)
        assert statistics.median(step["duration_us"] for step in steps) > 20_000
    assert any("served_job.py" in (row["file"] or "") for row in network.show("lines", tmp_path))


def test_a_capture_ends_by_itself_and_the_jobs_write_nothing(network, jobs, tmp_path):
    done = network.capture(",".join(job.address for job in jobs), "--duration=200ms", cwd=tmp_path)
    assert done.stdout.startswith("logs/plugins/profile/") and len(done.stdout.splitlines()) == 1
    assert traces(tmp_path) == [job.file for job in jobs]
    assert done.stderr.count(" sent ") == 2 and traces(jobs[0].tally.parent) == []


def test_the_flags_choose_what_is_recorded(network, binary, jobs, tmp_path):
    job = jobs[0]
    for name, flags in {"usual": [], "other": ["--python-tracer-level=1", "--no-hlo", "--set=some_key=3"]}.items():
        interrupted(network, binary, [job], job.address, "--duration=1h", "--logdir", tmp_path / name, *flags)

    def has_frames(name):
        return any("served_job.py" in row["name"] for row in network.show("events", tmp_path / name))

    assert (has_frames("usual"), has_frames("other")) == (False, True)
    assert network.show("programs", tmp_path / "usual") and not network.show("programs", tmp_path / "other")


def test_busy_and_unreachable_hosts_are_named_and_the_rest_is_kept(network, jobs, tmp_path):
    free, busy = jobs
    network.capture(busy.address, "--continuous", "--detach")
    for name, mode in {"timed": [], "continuous": ["--continuous"]}.items():
        flags = [*mode, "--duration=100ms", "--logdir", tmp_path / name]
        done = network.capture(NOBODY, busy.address, free.address, *flags, status=1)
        assert f"{NOBODY} is unreachable: Connection refused" in done.stderr
        assert f"{busy.address} is busy" in done.stderr and "2 of 3 hosts failed" in done.stderr
        assert traces(done.stdout) == [free.file]

    # The capture that kept it busy has gone on, and is fetched in two parts.
    for flag in ("--snapshot", "--stop"):
        busy.await_steps()
        done = network.capture(busy.address, flag, "--logdir", tmp_path)
        assert len(network.show("steps", done.stdout.strip())) >= 6
    done = network.capture(busy.address, "--stop", cwd=tmp_path, status=1)
    assert done.stderr.count(f"{busy.address} is not recording continuously") == 1


def test_continuous_mode_takes_snapshots_and_frees_the_jobs_when_it_is_ended(network, binary, jobs, tmp_path):
    addresses = [job.address for job in jobs]
    process = network.spawn(binary, "capture", *addresses, "--continuous", "--snapshot-every=200ms", cwd=tmp_path)
    process.stdout.readline(), process.stdout.readline()
    process.terminate()
    finish(process)
    folders = list(tmp_path.glob("logs/plugins/profile/*"))
    assert len(folders) >= 3 and all(traces(folder) == [job.file for job in jobs] for folder in folders)
    network.capture(*addresses, "--duration=1ms", cwd=tmp_path)


ASK_VIEWER = """
import json, sys, time, urllib.request
def ask(route, body=None):
    request = urllib.request.Request(sys.argv[1] + route, body, {"X-Steplens-Capture": "1"})
    return json.load(urllib.request.urlopen(request))
ask("api/capture", json.dumps({"addresses": sys.argv[2:], "duration_ms": 100}).encode())
while (latest := ask("api/capture")["latest"])["state"] != "over":
    time.sleep(0.02)
print(json.dumps([latest, ask("api/report?run=" + latest["runs"][0])["schema"], ask("api/runs")["runs"]]))
"""


def test_the_viewer_captures_a_run_that_it_then_offers(network, binary, jobs, tmp_path):
    url = network.spawn(binary, "view", tmp_path, "--port=0", "--no-open").stdout.readline().strip()
    done = network.run(sys.executable, "-c", ASK_VIEWER, url, *(job.address for job in jobs))
    latest, _, runs = json.loads(done.stdout)
    assert [(run["name"], run["files"]) for run in runs] == [(latest["runs"][0], 2)]


@pytest.mark.parametrize(("framework", "port"), [("tensorflow", 9003), ("torch_xla", 9004)])
def test_other_frameworks(network, binary, tmp_path, framework, port):
    job = Job(network, tmp_path, framework, port)
    read_until(job.process.stdout, "ready")
    done = network.capture(job.address, "--duration=2s", "--logdir", tmp_path / "logs")
    assert traces(done.stdout) == [job.file]
    steps = network.show("steps", tmp_path / "logs")
    assert len(steps) >= 5 and statistics.median(step["duration_us"] for step in steps) > 20_000
    job.process.kill()
