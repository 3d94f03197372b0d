"""The module among threads, signals and forks.

Reading from a pipe holds a call for as long as the test likes: opening the other end returns once the call has begun.
"""

import os

import pytest
from runs_kit import write_steps


@pytest.fixture
def run(installed, tmp_path):
    write_steps(tmp_path / "trace.json")
    os.mkfifo(tmp_path / "pipe")
    return lambda code: installed.run(code, cwd=tmp_path).stdout.split()


def test_other_threads_run_during_a_call_and_may_share_a_run(run):
    code = """
        import steplens
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as pool:
            opening = pool.submit(steplens.open, "pipe")
            with open("pipe", "w") as pipe:
                pipe.write(open("trace.json").read())
            print(*set(pool.map(lambda _: len(opening.result().table("steps")), range(16))))
    """
    assert run(code) == ["5"]


def test_ctrl_c_ends_the_wait_and_the_module_goes_on_working(run):
    code = """
        import os, signal, threading, steplens
        held = []
        def interrupt():
            held.append(open("pipe", "w"))
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            steplens.open("pipe")
        except KeyboardInterrupt:
            print("interrupted", len(steplens.open("trace.json").table("steps")))
    """
    assert run(code) == ["interrupted", "5"]


def test_a_forked_child_can_use_the_parents_run_and_open_its_own(run):
    code = """
        import multiprocessing, steplens
        run = steplens.open("trace.json")
        report = run.report()
        def work(_):
            return run.report() == steplens.open("trace.json").report() == report
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*set(pool.map(work, range(4))), run.report() == report)
    """
    assert run(code) == ["True", "True"]


def test_a_fork_waits_for_a_call_under_way(run):
    code = """
        import os, threading, steplens
        is_forking, is_fed = threading.Event(), threading.Event()
        threading.Thread(target=steplens.open, args=["pipe"]).start()
        pipe = open("pipe", "w")
        def feed():
            is_forking.wait()
            with pipe:
                pipe.write(open("trace.json").read())
                is_fed.set()
        threading.Thread(target=feed).start()
        # The hook that is registered last runs first.
        os.register_at_fork(before=is_forking.set)
        if os.fork() == 0:
            print(is_fed.is_set(), len(steplens.open("trace.json").table("steps")), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run(code) == ["True", "5"]
