"""The real `nvtx` package under `record`."""

import signal

from cuda_kit import events, nvtx_events
from kit import wait_for

RANGES = r"""
    import os, threading, time, nvtx
    with nvtx.annotate("outer \"é\" 🙂", color=0x123456, domain="mine", category="load", payload=-7):
        with nvtx.annotate("inner", domain="mine", payload=2.5):
            time.sleep(0.05)
        nvtx.mark("x" * 40_000, category=3)
    handed = nvtx.start_range("handed over")
    thread = threading.Thread(target=lambda: (nvtx.mark("from a thread"), nvtx.end_range(handed)))
    thread.start()
    thread.join()
    print(os.getpid(), thread.native_id)
"""
MARKS_ON_REQUEST = """
    import sys, nvtx
    for line in sys.stdin:
        for _ in range(int(line.split()[1])):
            nvtx.mark(line.split()[0] * int(line.split()[2]))
        print("ok", flush=True)
"""


def names(job):
    return [event["name"] for event in nvtx_events(job.binary, job.path)]


def mark(process, name, count=1, repeats=1):
    print(name, count, repeats, file=process.stdin, flush=True)
    assert process.stdout.readline() == "ok\n"


def test_ranges_come_through_intact(job):
    pid, tid = map(int, job.record(RANGES).stdout.split())
    outer, inner, long, handed, threads = nvtx_events(job.binary, job.path)
    assert (outer["name"], inner["name"], handed["name"]) == ('outer "é" 🙂', "inner", "handed over")
    assert (long["name"], long["ph"], long["args"]["category"]) == ("x" * 40_000, "i", 3)
    facts = {key: outer["args"][key] for key in ["domain", "category name", "payload"]}
    assert facts == {"domain": "mine", "category name": "load", "payload": -7}
    assert outer["args"]["color"].lower().endswith("123456")
    assert inner["args"]["payload"] == 2.5
    assert outer["ts"] < inner["ts"] < inner["ts"] + 50_000 <= inner["ts"] + inner["dur"] < outer["ts"] + outer["dur"]
    assert (outer["tid"], threads["tid"]) == (pid, tid)
    assert job.ask("report")["warnings"] == []


def test_ranges_share_the_clock_of_the_samples_and_leave_their_findings(job):
    job.record("""
        import time, nvtx
        def spin():
            while time.time() < end: pass  # spins
        end = time.time() + 1
        with nvtx.annotate("busy"):
            spin()
    """)
    everything = [event for event in events(job.binary, job.path) if event["ph"] == "X"]
    (busy,) = [event for event in everything if event["name"] == "busy"]
    spin = max((event for event in everything if event["name"].endswith(": spin")), key=lambda event: event["dur"])
    assert abs(spin["ts"] + spin["dur"] / 2 - busy["ts"] - busy["dur"] / 2) < 400_000
    assert job.number("spins") in [finding["line"] for finding in job.ask("report")["findings"]]


def test_nothing_is_lost_to_fork_exit_or_kill_and_no_thread_is_started(job):
    text = """
        import os, nvtx
        nvtx.mark("parent", category="named once")
        nvtx.push_range("open at the fork")
        if not os.fork():
            nvtx.pop_range()
            nvtx.mark("child", category="named once")
            os._exit(0)
        os.wait()
        nvtx.pop_range()
        nvtx.mark("last words")
        print(len(os.listdir("/proc/self/task")), flush=True)
        os.kill(os.getpid(), 9)
    """
    job.env["OPENBLAS_NUM_THREADS"] = "1"
    assert job.finish(job.start(text), status=-signal.SIGKILL).stdout == "1\n"
    parent, opened, child, last = nvtx_events(job.binary, job.path)
    assert (child["name"], child["args"]["category name"], last["name"]) == ("child", "named once", "last words")
    assert parent["pid"] == last["pid"] != child["pid"]
    assert opened["ts"] + opened["dur"] > child["ts"]


def test_a_pause_leaves_marks_out(job, steplens):
    process = job.start(MARKS_ON_REQUEST, "--paused")
    mark(process, "paused")
    steplens("resume", job.path)
    wait_for(lambda: mark(process, "resumed") or job.path.stat().st_size > 16 and names(job))
    job.finish(process, input="")
    assert set(names(job)) == {"resumed"}


def test_a_recorder_that_stands_still_costs_counted_drops_and_a_dead_one_nothing(job):
    process = job.start(MARKS_ON_REQUEST)
    mark(process, "first")
    process.send_signal(signal.SIGSTOP)
    mark(process, "y", count=1000, repeats=100_000)
    process.send_signal(signal.SIGCONT)
    wait_for(lambda: any("dropped" in warning for warning in job.ask("show", "inputs")["warnings"]))
    process.kill()
    mark(process, "z", count=1000, repeats=100_000)
    job.finish(process, status=-signal.SIGKILL, input="")
    assert 0 < job.rows("inputs")[0]["dropped"] < 1000


def test_another_tool_keeps_its_variable(job):
    job.env["NVTX_INJECTION64_PATH"] = "/theirs.so"
    job.record("import os, nvtx; nvtx.mark('a'); print(os.environ['NVTX_INJECTION64_PATH'])")
    assert (job.stdout, names(job)) == ("/theirs.so\n", [])
    assert "NVTX is not recorded: NVTX_INJECTION64_PATH names another tool" in job.stderr


def test_the_switch(job):
    assert names(job.record("import nvtx; nvtx.mark('a')", "--no-nvtx")) == []
