"""Time in the runtime and on the cores. The latter is scripted on the device's clock, and so is exact."""

import json
import os
import shutil

import pytest
from neuron_kit import MS, build, libraries, neuron  # noqa: F401

# ruff: noqa: F811

TWO_MODELS = """
    nrt = framework()
    assert nrt.begin() == 0
    wide, unnamed = nrt.load(b"wide 30000 20000 2"), nrt.load(b"null 15000 7000 1")
    before = time.monotonic()
    for _ in range(4):
        assert nrt.upload(3000) == 0  # upload
        assert nrt.run(wide) == 0  # wide
        assert nrt.run(unnamed) == 0  # unnamed
        time.sleep(0.05)  # sleep
    print(time.monotonic() - before)
    assert nrt.repeat(unnamed, 3) == 0  # repeat
    assert nrt.download(2000) == 0  # download
    nrt.end()
"""


def on_cores(row):
    return row["neuroncore_us"], row["neuroncore_sum_us"]


def test_lines_have_their_time_in_the_runtime_and_on_the_cores(neuron):
    job = neuron.record(TWO_MODELS)
    line, report = neuron.rows(), job.ask("report")
    assert report["warnings"] == []
    assert on_cores(line("wide")) == (80 * MS, 160 * MS) and line("wide")["device_us"] == 160 * MS
    assert on_cores(line("unnamed")) == (28 * MS, 28 * MS)
    assert on_cores(line("repeat")) == (21 * MS, 21 * MS)
    assert on_cores(line("upload")) == on_cores(line("sleep")) == (0, 0) and line("sleep")["nrt_us"] == 0
    least = {"upload": 12 * MS, "wide": 120 * MS, "unnamed": 60 * MS}
    assert all(line(mark)["nrt_us"] >= time for mark, time in least.items())
    assert sum(line(mark)["nrt_us"] for mark in least) <= float(job.stdout) * 1e6 - 200 * MS
    assert line("wide")["neuron_estimate"] is False
    assert line("sleep")["device_unused_fraction"] > line("wide")["device_unused_fraction"]
    assert sum(row["nrt_fraction"] or 0 for row in job.rows("lines")) == pytest.approx(1)
    assert on_cores(report["neuron"]) == (129 * MS, 209 * MS)
    assert report["neuron"]["device_unused_fraction"] + report["neuron"]["neuroncore_fraction"] == pytest.approx(1)

    devices = [(row["device"], row["busy_us"]) for row in job.rows("devices")]
    assert devices == [("NeuronCore 0", 129 * MS), ("NeuronCore 1", 80 * MS)]
    assert {row["name"]: row["count"] for row in job.rows("kernels")} == {"wide": 8, "model 2": 7}
    names = [row["name"] for row in job.rows("events")]
    counts = {"nrt_execute": 8, "nrt_execute_repeat": 1, "host to device": 4, "device to host": 1, "nrt_close": 1}
    assert {name: names.count(name) for name in counts} == counts
    for text in neuron.text("report"), neuron.text("show", "lines"):
        assert "NRT %" in text and "NC time" in text and "device unused" in text
    asked = ["disable nrt_tensor_read", "enable kbl_exec_pre", "enable nc_exec_running", "start", "stop", "close"]
    assert neuron.log.read_text().splitlines() == asked


@pytest.mark.parametrize("quirks", ["", "monotonic threadless", "same-id"])
def test_a_lost_event_costs_only_its_own_execution(neuron, quirks):
    neuron.job.env["NRT_QUIRKS"] = quirks
    job = neuron.record("""
        nrt = framework()
        nrt.begin()
        nrt.run(nrt.load(b"m 9000 1000 1"))  # first
        nrt.run(nrt.load(b"m 9000 2000 1 no-handover"))  # no handover
        nrt.run(nrt.load(b"m 9000 3000 1 no-execution"))  # no execution
        nrt.run(nrt.load(b"m 9000 4000 1 no-stop"))  # no stop
        nrt.run(nrt.load(b"m 9000 5000 1 zero-time"))  # zero time
        assert nrt.run(nrt.load(b"m 9000 6000 1 fail")) == 1003  # failed
        nrt.run(nrt.load(b"m 9000 7000 1"))  # last
    """)
    line = neuron.rows()
    marks = ["first", "no handover", "no execution", "no stop", "zero time", "failed", "last", None]
    assert [line(mark)["neuroncore_us"] for mark in marks] == [1 * MS, 0, 0, 0, 0, 0, 7 * MS, 2 * MS]
    assert [warning.removeprefix(f"{job.path}: ") for warning in job.ask("report")["warnings"]] == [
        "lost 3 events of Neuron's system trace",
        "found no call for 1 execution on NeuronCores; that time has no line",
        "found no time on a NeuronCore for 4 calls that ran a model",
    ]
    assert job.rows("inputs")[0]["dropped"] == 3


def test_asynchronous_work_goes_to_the_line_that_started_it(neuron):
    neuron.record("""
        nrt = framework()
        nrt.begin()
        model = nrt.load(b"slow 100 300000 1")
        assert nrt.run(model) == 0  # early
        nrt.download(320000)  # wait
        assert nrt.schedule(model) == 0  # schedule
        time.sleep(0.32)  # sleep
    """)
    line = neuron.rows()
    assert [line(mark)["neuroncore_us"] for mark in ("early", "wait", "schedule", "sleep")] == [300 * MS, 0] * 2
    assert line("wait")["nrt_us"] >= 320 * MS


def test_a_worker_threads_calls_are_estimated_from_the_samples(neuron):
    job = neuron.record("""
        nrt = framework()
        nrt.begin()
        model = nrt.load(b"m 500000 400000 1")
        time.sleep(0.3)
        assert nrt.run_on_worker(model) == 0  # sync
    """)
    row = neuron.rows()("sync")
    assert row["neuron_estimate"] is True and row["neuroncore_us"] > 200 * MS and row["nrt_us"] > 250 * MS
    assert sum(row["neuroncore_us"] or 0 for row in job.rows("lines")) == pytest.approx(400 * MS)
    assert any("estimate" in note and "Neuron" in note for note in job.ask("show", "lines")["notes"])


def test_threads_and_forked_children_are_kept_apart(neuron):
    job = neuron.record("""
        import threading
        nrt = framework()
        if not (child := os.fork()):
            nrt.begin()
            nrt.run(nrt.load(b"m 9000 5000 1"))  # child
            sys.exit()
        nrt.begin()
        first, second = nrt.load(b"m 200000 3000 1"), nrt.load(b"m 200000 4000 1")
        thread = threading.Thread(target=lambda: nrt.run(first))  # thread
        thread.start()
        time.sleep(0.05)
        nrt.run(second)  # main
        thread.join()
        if not (late := os.fork()):
            sys.exit()
        assert os.waitpid(child, 0)[1] == os.waitpid(late, 0)[1] == 0
    """)
    line = neuron.rows()
    assert [line(mark)["neuroncore_us"] for mark in ("thread", "main", "child")] == [3 * MS, 4 * MS, 5 * MS]
    assert job.ask("report")["warnings"] == [] and neuron.log.read_text().count("stop") == 2


ONE_RUN = """
    nrt = framework()
    nrt.begin()
    assert nrt.run(nrt.load(b"m 9000 5000 1")) == 0  # run
"""


@pytest.mark.parametrize(
    "variables, words",
    [({"NRT_QUIRKS": "refuse"}, "status 9"), ({"NEURON_RT_INSPECT_ENABLE": "1"}, "one reader"), ({}, "has no nrt_sys")],
)
def test_without_the_trace_time_on_cores_is_unknown(neuron, tmp_path_factory, variables, words):
    old = (
        {}
        if variables
        else {"FRAMEWORK": str(build(tmp_path_factory.mktemp("old"), "-DWITHOUT_TRACE") / "framework.so")}
    )
    neuron.job.env |= variables | old
    job = neuron.record(ONE_RUN)
    row = neuron.rows()("run")
    assert row["nrt_us"] >= 9 * MS and row["neuroncore_us"] is row["device_unused_fraction"] is None
    (warning,) = job.ask("report")["warnings"]
    assert words in warning and "NC time" not in neuron.text("report")


def test_a_trace_in_an_unknown_form_is_told(neuron):
    neuron.job.env["NRT_QUIRKS"] = "garbage"
    assert "cannot read" in neuron.record(ONE_RUN).stderr
    assert neuron.rows()("run")["neuroncore_us"] is None


def test_the_trace_is_left_to_a_job_that_wants_it(neuron):
    job = neuron.record(f"""{ONE_RUN}
    assert nrt.start_trace() == 0
    time.sleep(0.1)
    nrt.run(0)  # theirs
    time.sleep(0.5)
    assert nrt.count_traced_executions() == 1
    """)
    line = neuron.rows()
    assert line("run")["neuroncore_us"] == 5 * MS and line("theirs")["neuroncore_us"] is None
    (warning,) = job.ask("report")["warnings"]
    assert "only in part" in warning


@pytest.mark.parametrize("flag", ["--neuron", "--no-neuron"])
def test_a_system_profile_gets_its_lines_from_the_recording_beside_it(neuron, flag):
    neuron.job.env["NEURON_RT_INSPECT_ENABLE"] = "1"
    program = """
        import json
        nrt = framework()
        nrt.begin()
        model = nrt.load(b"m 600000 0 0")
        start = time.time_ns()
        nrt.run(model)  # run
        spans = [("nrt_execute", 0, 600), ("kbl_exec_pre", 1, 1), ("nc_exec_running", 200, 200)]
        ids = {"process_id": str(os.getpid()), "thread_id": os.getpid(), "exec_id": 9}
        events = [ids | {"name": it, "timestamp": start + at * 10**6, "duration": ms * 10**6} for it, at, ms in spans]
        pathlib.Path("system_profile.json").write_text(json.dumps({"trace_event": events}))
    """
    job = neuron.record(program, flag)
    job.path = job.folder
    row = neuron.rows()("run")
    if flag == "--neuron":
        assert (row["nrt_us"], row["neuroncore_us"], row["neuron_estimate"]) == (600 * MS, 200 * MS, False)
    else:
        assert row["neuroncore_us"] > 100 * MS and row["neuron_estimate"] is True


def test_a_pause_leaves_its_executions_out_without_a_loss(neuron):
    job = neuron.job
    job.env["ASK"] = json.dumps([str(job.binary), str(job.path)])
    neuron.record(f"""{ONE_RUN}
    import json, subprocess
    binary, path = json.loads(os.environ["ASK"])
    subprocess.run([binary, "pause", path], check=True)
    time.sleep(0.05)
    for _ in range(50):
        nrt.run(0)
    subprocess.run([binary, "resume", path], check=True)
    time.sleep(0.05)
    nrt.run(0)  # after
    """)
    assert job.rows("kernels")[0]["count"] == 2 and neuron.rows()("after")["neuroncore_us"] == 5 * MS
    assert job.ask("report")["warnings"] == []


def test_the_wrappers_are_preloaded_only_where_there_is_neuron(neuron, libraries):
    if shutil.which("neuron-monitor") or any(map(os.path.exists, ["/opt/aws/neuron", "/dev/neuron0"])):
        pytest.skip("this machine has Neuron")
    job, program = neuron.job, neuron.program(ONE_RUN + '    print(os.environ.get("LD_PRELOAD"))')
    job.env.pop("LD_PRELOAD", None)
    assert job.record(program).stdout == "None\n"
    assert job.ask("report")["neuron"] is None and all(row["nrt_us"] is None for row in job.rows("lines"))
    assert not any(
        word in neuron.text("report") + neuron.text("show", "lines") for word in ("NRT", "NC time", "unused")
    )
    job.env["LD_LIBRARY_PATH"] = str(libraries)
    assert job.record(program, "--force", "--no-neuron").stdout == "None\n"
    assert "steplens-neuron-" in job.record(program, "--force", "--memory", "--no-nvtx").stdout
    assert neuron.rows()("run")["neuroncore_us"] == 5 * MS


def test_calls_that_go_past_the_wrappers_are_told(neuron, libraries):
    job = neuron.record(f"""
        assert ctypes.CDLL(None).nrt_execute(0, 0, 0) == 1
        assert ctypes.CDLL("{libraries}/libnrt.so.1").nrt_init(1, b"a", b"b") == 0
        time.sleep(1)
    """)
    assert "no call of it was seen" in job.stderr and job.ask("report")["neuron"] is None
