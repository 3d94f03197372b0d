"""The probe stays out of the job's way, follows it into every process, and says what it cannot see."""

import ctypes.util
import os
import signal
import subprocess

import pytest
from kit import wait_for
from mebibytes import LIBC, about, by_line
from recording import Recording


def compile_c(job, text, *flags):
    subprocess.run(["cc", "-x", "c", "-", "-o", job.folder / "compiled", *flags], input=text, text=True, check=True)
    return str(job.folder / "compiled")


def test_fork_spawn_exec_and_other_programs(job, python):
    text = """
        import multiprocessing, os, subprocess, sys
        def forked():
            INHERITED.clear()
            return bytes(16 << 20)  # forked
        def spawned(): bytes(24 << 20)  # spawned
        if sys.argv[1:]:
            bytes(40 << 20)  # after
        elif __name__ == "__main__":
            INHERITED = [bytes(32 << 20)]  # before
            for method, target in [("fork", forked), ("spawn", spawned)]:
                child = multiprocessing.get_context(method).Process(target=target)
                child.start(), child.join()
                assert child.exitcode == 0
            subprocess.run("echo b a | tr ' ' '\\\\n' | sort", shell=True, check=True)
            os.execv(sys.executable, [sys.executable, __file__, "again"])
    """
    line = by_line(job.record(text, "--memory", python=python))
    assert (job.stdout, "warning" in job.stderr) == ("a\nb\n", False)
    marks = ["forked", "spawned", "before", "after"]
    assert [line(mark)["allocated"] for mark in marks] == [about(size) for size in (16, 24, 32, 40)]
    assert line("before")["live"] == about(32)
    assert len(set.union(*(line(mark)["pids"] for mark in marks))) == 3
    heard = [it.pid for it in Recording(job.path).processes.values() if it.has_memory]
    assert heard.count(*line("after")["pids"]) == 2


def test_many_forks_while_threads_allocate(job):
    text = """
        import os, threading
        def churn():
            while True: libc.free(P(libc.malloc(MIB)))
        for _ in range(2): threading.Thread(target=churn, daemon=True).start()
        for _ in range(200):
            if not os.fork():
                bytes(MIB), os._exit(0)  # child
            assert os.wait()[1] == 0
    """
    line = by_line(job.record(LIBC + text, "--memory"))
    assert (line("child")["allocated"], len(line("child")["pids"])) == (about(200), 200)


def test_a_job_that_closes_its_descriptors_and_is_killed(job):
    text = """
        import os
        os.closerange(0, 1 << 12), os.environ.clear()
        if not os.fork():
            bytes(16 << 20), os._exit(0)  # child
        os.wait()
        assert os.open("/dev/null", os.O_RDONLY) == 0
        kept = bytes(32 << 20)  # last
        os.kill(os.getpid(), 9)
    """
    line = by_line(job.finish(job.start(text, "--memory"), status=-signal.SIGKILL))
    assert (line("child")["allocated"], line("last")["live"]) == (about(16), about(32))


# More samples than a ring holds.
FLOOD = """
    import itertools, os, subprocess, sys
    print("ready", flush=True), input()
    for _ in itertools.repeat(None, 200_000): bytes(1 << 16)  # flood
    subprocess.run([sys.executable, "-c", "bytes(1 << 20)"], check=True)
    if not os.fork(): bytes(1 << 20), os._exit(0)
    print("done", os.wait()[1], flush=True), input()
"""


def flood(job, stop):
    process = job.start(FLOOD, "--memory")
    process.stdout.readline()
    process.send_signal(stop)
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "done 0\n"
    return process


def test_the_job_outlives_the_recorder(job):
    job.finish(flood(job, signal.SIGKILL), status=-signal.SIGKILL, input="\n")
    assert job.stderr == ""


def test_a_stopped_recorder_holds_nothing_up_and_still_gets_the_total(job):
    process = flood(job, signal.SIGSTOP)
    process.send_signal(signal.SIGCONT)
    line = by_line(job.finish(process, input="\n"))
    assert (line("flood")["allocated"], line("flood")["live"]) == (about(12_500), about(0))
    assert "fell behind" in job.stderr


def test_a_pause_books_frees_and_nothing_new(job, steplens):
    text = """
        early = bytes(16 << 20)  # early
        print(flush=True), input()
        known = bytes(16 << 20)  # known
        print(flush=True), input()
        known = early = bytes(16 << 20)  # paused
    """
    process = job.start(text, "--memory", "--paused")
    for request in ("resume", "pause"):
        process.stdout.readline()
        wait_for(lambda: job.path.stat().st_size > 16)
        steplens(request, job.path)
        # A batch that was made after the request shows that it has been obeyed.
        batches = len(Recording(job.path).progress)
        wait_for(lambda batches=batches: len(Recording(job.path).progress) > batches + 1)
        print(file=process.stdin, flush=True)
    line = by_line(job.finish(process))
    assert [line(mark)["allocated"] for mark in ("early", "known", "paused")] == [0, about(16), 0]
    assert line("known")["live"] == about(0)


NATIVE = """
        cpp = ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL) and ctypes.CDLL(None)
        cpp._Znwm.restype = P
        blocks = [libc.malloc(4096) for _ in range(8192)]  # malloc
        for block in blocks[::2]: libc.free(P(block))
        blocks = [cpp._Znwm(MIB) for _ in range(32)]  # new
        for block in blocks[::2]: cpp._ZdlPv(P(block))
        bytes(16 * MIB)  # object
        print(open("/proc/self/maps").read())
"""


@pytest.mark.parametrize("name", ["jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_another_allocator_is_kept_and_seen_through(job, name):
    job.env["LD_PRELOAD"] = ctypes.util.find_library(name) or pytest.skip(f"{name} is not installed")
    line = by_line(job.record(LIBC + NATIVE, "--memory"))
    assert f"lib{name}" in job.stdout
    for mark in ("malloc", "new"):
        assert (line(mark)["allocated"], line(mark)["live"]) == (about(32), about(16, 0.3)), mark
    assert "warning" not in job.stderr


COUNTING_MALLOC = """
    #include <stddef.h>
    void *__libc_malloc(size_t);
    int calls;
    void *malloc(size_t size) { return calls++, __libc_malloc(size); }
"""


def test_a_preloaded_library_still_gets_its_calls(job):
    job.env["LD_PRELOAD"] = compile_c(job, COUNTING_MALLOC, "-shared", "-fPIC")
    text = """
        calls = ctypes.c_int.in_dll(libc, "calls")
        before = calls.value
        for _ in range(100): libc.malloc(MIB)  # malloc
        assert calls.value - before >= 100
    """
    assert by_line(job.record(LIBC + text, "--memory"))("malloc")["allocated"] == about(100)


def record_through(job, *wrapper):
    command = job.command("import time\nwhile time.process_time() < 1: bytes(1 << 20)  # objects", "--memory")
    return job.finish(job.spawn([*command[:-2], *wrapper, *command[-2:]]))


def test_an_allocator_in_front_of_the_probe_is_told_of(job):
    library = compile_c(job, COUNTING_MALLOC, "-shared", "-fPIC")
    record_through(job, "sh", "-c", f'export LD_PRELOAD="{library}:$LD_PRELOAD"; exec "$@"', "sh")
    assert "another malloc comes before the probe's" in job.stderr
    assert by_line(job)("objects")["python"] > 100


def test_a_process_without_the_probe_is_told_of(job):
    record_through(job, "env", "-u", "LD_PRELOAD")
    assert "the allocations of job.py are not seen: whatever started it did not pass on LD_PRELOAD" in job.stderr
    assert not any(it.has_memory for it in Recording(job.path).processes.values())


def test_an_unsupported_interpreter_runs_as_usual(job, free_threaded_python):
    job.record("print(len(bytes(1 << 20)))", "--memory", python=free_threaded_python)
    assert (job.stdout, "no allocations were seen" in job.stderr) == ("1048576\n", True)


def test_the_library_is_unpacked_to_a_private_folder_and_mended(job):
    text = "bytes(16 << 20)  # object"
    job.record(text, "--memory")
    (library,) = (job.folder / "cache/steplens").glob("steplens-probe-*")
    assert library.parent.stat().st_mode & 0o777 == 0o700
    library.write_bytes(b"damaged")
    assert by_line(job.record(text, "--memory", "--force"))("object")["allocated"] == about(16)

    library.parent.chmod(0o777)
    job.env["TMPDIR"] = str(job.folder)
    assert by_line(job.record(text, "--memory", "--force"))("object")["allocated"] == about(16)
    assert (job.folder / f"steplens-{os.geteuid()}" / library.name).exists()

    job.env["TMPDIR"] = str(job.script)
    job.record("print('ran')", "--memory", "--force")
    assert (job.stdout, "memory is not recorded: the probe could not be unpacked" in job.stderr) == ("ran\n", True)
