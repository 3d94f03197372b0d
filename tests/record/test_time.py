"""Where the time of real programs goes. Each measures itself, so a busy machine changes both sides alike."""

import json
import sys

import pytest
from recording import Recording

SPIN = """
import json, os, sys, threading, time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(100_000): x = i * i % 7  # spin
"""


def share(row, kind):
    """Of the time on a core."""
    return row[f"{kind}_us"] / (row["python_us"] + row["native_us"] + row["system_us"])


KINDS = """
import hashlib, json, os, random, time
clock, seconds = time.perf_counter, [0] * 5
numbers, block, buffers = [random.random() for _ in range(300_000)], bytes(60 << 20), [bytearray(1 << 20)]
source = os.open("/dev/urandom", os.O_RDONLY)
while min(seconds) < 0.3:
    a = clock()
    for i in range(1_000_000): x = i * i % 7  # python
    b = clock()
    sorted(numbers); sorted(numbers)  # holds the GIL
    c = clock()
    hashlib.sha512(block)  # releases the GIL
    d = clock()
    for _ in range(40): os.readv(source, buffers)  # system
    e = clock()
    time.sleep(0.1)  # sleep
    seconds = [s + end - start for s, start, end in zip(seconds, [a, b, c, d, e], [b, c, d, e, clock()])]
print(json.dumps(seconds))
"""


def check_kinds(job, least_share):
    line = job.lines()
    marks = ["python", "holds the GIL", "releases the GIL", "system", "sleep"]
    for mark, seconds in zip(marks, json.loads(job.stdout), strict=True):
        assert line(mark)["host_us"] / 1e6 == pytest.approx(seconds, rel=0.2), mark
    for mark, kind in zip(marks, ["python", "native", "native", "system"], strict=False):
        assert share(line(mark), kind) > least_share, (mark, line(mark))
    assert line("sleep")["wait_us"] > 0.9 * line("sleep")["host_us"]


def test_each_kind_of_time_lands_on_its_line(job, python):
    job.record(KINDS, "--rate=400", python=python)
    check_kinds(job, 0.3 if "refuses perf" in job.stderr else 0.6)


def test_without_perf_events_the_split_is_an_estimate_and_says_so(job):
    check_kinds(job.record(KINDS, "--rate=200", "--no-perf"), 0.3)
    assert any("estimate" in note for note in job.ask("show", "lines")["notes"])


def test_lines_are_right_in_awkward_code(job, python):
    text = f"""
import time
class Wörker:
    def __init__(self):
        time.sleep(0.2)  # init
def numbers():
    yield (
        1,
        time.sleep(0.2),  # generator
    )
def 深(depth):
    if depth: return 深(depth - 1)
{"    # far" + chr(10) * 400}
    try:
        raise ValueError
    except ValueError:
        time.sleep(0.2)  # handler
Wörker(), list(numbers()), 深(300)
[time.sleep(0.2) for _ in [0]]  # comprehension
"""
    job.script = job.folder / "naïve 🙂.py"
    line = job.record(text, python=python).lines()
    for mark in ["init", "generator", "handler", "comprehension"]:
        assert line(mark)["wait_us"] > 150_000, mark
    assert line("handler")["function"] == "深"
    assert max(map(len, Recording(job.path).user_stacks())) == 302


def test_no_stack_is_torn_when_two_callers_alternate(job, python):
    text = """
        import time
        def x(): return 1
        def y(): return 2
        def a(): return x()
        def b(): return y()
        def main():
            while time.thread_time() < 1.5:
                for _ in range(10_000):
                    a()  # a
                    b()  # b
        main()
    """
    stacks = Recording(job.record(text, "--rate=1000", python=python).path).user_stacks()
    true = {job.number("a"): ("a", "x"), job.number("b"): ("b", "y")}
    seen = {(stack[1][1], tuple(name for name, _ in stack[2:])) for stack in stacks if len(stack) > 2}
    assert seen == {(line, names[:depth]) for line, names in true.items() for depth in (1, 2)}


def test_code_that_is_freed_while_it_is_read_gives_no_false_name(job, python):
    text = """
        import time
        while time.thread_time() < 1:
            for number in range(100):
                # On a fast machine, only the first lives long enough to be named.
                exec(compile(f"for _ in range({800 if number else 200_000}): pass", f"/made/{number}.py", "exec"))
                [bytes([number % 32]) * size for size in range(20, 200, 16)]
    """
    codes = Recording(job.record(text, "--rate=2000", python=python).path).codes.values()
    files = {code.file for code in codes if code.is_user} - {str(job.script)}
    assert files and files <= {f"/made/{number}.py" for number in range(100)}


def test_code_in_the_place_of_freed_code_has_its_own_name(job, python):
    text = """
        import time
        for number in range(10):
            end = time.thread_time() + 0.08
            exec(compile("while time.thread_time() < end: pass", f"/made/{number}.py", "exec"))
    """
    codes = Recording(job.record(text, "--rate=1000", python=python).path).codes.values()
    assert {code.file for code in codes} >= {f"/made/{number}.py" for number in range(10)}


def test_threads_that_contend_for_the_gil(job, python):
    text = (
        SPIN
        + """
threads = [threading.Thread(target=spin, args=[0.5]) for _ in range(3)]
[thread.start() for thread in threads]
for thread in threads: thread.join()  # join
"""
    )
    line = job.record(text, "--rate=400", python=python).lines()
    # On a crowded machine, some of the time on a core is booked as waiting for one.
    assert 0.75e6 - line("spin")["runnable_us"] / 10 < line("spin")["python_us"] < 2.25e6
    assert line("spin")["gil_us"] > 0.7e6
    assert line("join")["gil_us"] < 0.2 * line("join")["wait_us"]
    assert sum(row["gil_us"] > 0.1e6 for row in job.rows("threads")) >= 3


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children(job, python, method):
    text = f"""
        import multiprocessing, time
        def child():
            time.sleep(0.5)  # child
        if __name__ == "__main__":
            process = multiprocessing.get_context("{method}").Process(target=child)
            process.start()
            print(process.pid)
            process.join()  # parent
    """
    line = job.record(text, python=python).lines()
    assert line("child")["wait_us"] == pytest.approx(0.5e6, rel=0.3)
    assert line("parent")["wait_us"] > 0.3e6
    assert {row["role"] for row in job.rows("threads") if row["pid"] == int(job.stdout)} == {"child"}


def test_a_shell_an_exec_and_an_orphan(job):
    text = """
        import os, sys, time
        if len(sys.argv) == 1:
            time.sleep(0.3)  # before
            os.execv(sys.executable, [sys.executable, __file__, "again"])
        if os.fork() == 0:
            if os.fork() == 0:
                time.sleep(0.5)  # orphan
            os._exit(0)
        time.sleep(0.8)  # after
    """
    shell = ["sh", "-c", f"sleep 0.2; {sys.executable} {job.write(text)}; true"]
    line = job.finish(job.spawn([job.binary, "record", "-o", job.path, "--", *shell])).lines()
    for mark, seconds in [("before", 0.3), ("orphan", 0.5), ("after", 0.8)]:
        assert line(mark)["wait_us"] / 1e6 == pytest.approx(seconds, rel=0.3), mark


def test_commands_that_the_job_runs_are_not_taken_for_python(job):
    job.record("import subprocess\nfor _ in range(400): subprocess.run('true')", "--rate=2000")
    assert [process.name for process in Recording(job.path).processes.values() if process.python] == ["job.py"]


def test_tasks_are_charged_to_their_innermost_await(job, python):
    text = """
        import asyncio, time
        async def fetch():
            await asyncio.sleep(1)  # fetch
        async def handle():
            await fetch()  # handle
        async def main():
            await asyncio.gather(*(handle() for _ in range(3)))  # gather
            time.sleep(0.3)  # blocks
        asyncio.run(main())
    """
    line = job.record(text, python=python).lines()
    assert (line("fetch")["await_us"], line("fetch")["await_tasks"]) == pytest.approx((1e6, 3), rel=0.25)
    assert line("gather")["await_us"] == pytest.approx(1e6, rel=0.25)
    assert line("handle")["await_us"] + line("blocks")["await_us"] < 0.1e6
    assert line("blocks")["wait_us"] > 0.2e6


def test_cpu_of_a_thread_without_python(job):
    text = """
        import ctypes, subprocess, time
        source = "long clock(); void burn() { while (clock() < 900000) for (volatile int i = 0; i < 1e6; i++); }"
        subprocess.run("cc -xc -shared -fPIC -o burn.so -".split(), input=source.encode(), check=True)
        libc, thread, before = ctypes.CDLL(None), ctypes.c_void_p(), time.process_time()
        libc.pthread_create(ctypes.byref(thread), None, ctypes.CDLL("./burn.so").burn, None)
        libc.pthread_join(thread, None)  # join
        print(time.process_time() - before)
    """
    line = job.record(text).lines()
    frameless = [row["native_us"] for row in job.rows("threads") if row["role"] == "main" and row["tid"] != row["pid"]]
    assert frameless == [pytest.approx(float(job.stdout) * 1e6, abs=0.2e6)]
    assert line("join")["native_us"] < 0.1e6


def test_include_and_exclude(job):
    (job.folder / "helper.py").write_text("import threading\ndef wait(): threading.Event().wait(0.4)\n")
    for flags, file in [([], "helper.py"), (["--exclude=helper"], "job.py"), (["--include=threading"], "threading.py")]:
        job.record("import helper\nhelper.wait()", "--force", *flags)
        assert max(job.rows("lines"), key=lambda row: row["wait_us"] or 0)["file"].endswith(file)
