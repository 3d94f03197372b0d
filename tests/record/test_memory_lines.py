"""What `--memory` sees, on programs whose figures are known."""

import sys

import pytest
from mebibytes import LIBC, MIB, about, by_line
from recording import Recording

OBJECTS = """
    import itertools
    KEPT = [None] * 400_000
    def main():
        for index in range(len(KEPT)):
            KEPT[index] = bytes(127)  # small
        for _ in itertools.repeat(None, 4000):
            bytes(20_447)  # churn
        large = bytearray(48 << 20)  # large
        clone = bytes(large)  # copy
    main()
"""


def check_objects(job):
    line = by_line(job)
    for mark, size in [("small", 400_000 * 160), ("churn", 4000 * 20_480), ("large", 48 * MIB), ("copy", 48 * MIB)]:
        assert (line(mark)["allocated"], line(mark)["python"]) == (about(size / MIB), about(size / MIB)), mark
        assert line(mark)["live"] == about(size / MIB if mark == "small" else 0), mark
        assert line(mark)["copied"] == about(48 if mark == "copy" else 0), mark
    return line


def test_objects_churn_and_copies(job, python):
    line = check_objects(job.record(OBJECTS, "--memory", python=python))
    assert (line("churn")["peak"], line("large")["peak"]) == (about(0), about(48))
    recording = Recording(job.path)
    assert max(it.live_bytes for it in recording.footprints) / MIB == pytest.approx(61 + 3 + 96, abs=10)
    assert recording.progress[-1].lost_allocations == 0
    assert "warning" not in job.stderr


@pytest.mark.parametrize("setting", ["PYTHONMALLOC=malloc", "PYTHONMALLOC=debug", "PYTHONDEVMODE=1"])
def test_whichever_allocator_python_chooses(job, python, setting):
    job.env.update([setting.split("=")])
    check_objects(job.record(OBJECTS, "--memory", python=python))


def test_after_tracemalloc_has_come_and_gone(job, python):
    job.env["PYTHONTRACEMALLOC"] = "1"
    check_objects(job.record("    import tracemalloc; tracemalloc.stop()" + OBJECTS, "--memory", python=python))


def test_small_lines_that_take_turns(job):
    text = """
        import itertools
        for _ in itertools.repeat(None, 1 << 16):
            a = bytes(512 - 33)  # one
            b = bytes(1024 - 33)  # two
            c = bytes(2560 - 33)  # five
    """
    line = by_line(job.record(text, "--memory"))
    assert [line(mark)["allocated"] for mark in ("one", "two", "five")] == [about(32 * n, 0.2) for n in (1, 2, 5)]


def test_each_way_to_allocate(job):
    text = """
        blocks, block = [libc.malloc(8 * MIB)], P()  # malloc
        blocks.append(libc.calloc(4, 2 * MIB))  # calloc
        blocks.append(libc.realloc(None, 8 * MIB))  # realloc
        blocks.append(libc.reallocarray(None, 8, MIB))  # reallocarray
        blocks.append(libc.aligned_alloc(64, 8 * MIB))  # aligned_alloc
        blocks.append(libc.memalign(64, 8 * MIB))  # memalign
        blocks.append(libc.valloc(8 * MIB))  # valloc
        blocks.append(libc.pvalloc(8 * MIB))  # pvalloc
        libc.posix_memalign(ctypes.byref(block), 64, 8 * MIB)  # posix_memalign
        libc.memcpy(block, P(blocks[0]), 8 * MIB)  # memcpy
        libc.memmove(block, P(blocks[0]), 8 * MIB)  # memmove
        libc.__memcpy_chk(block, P(blocks[0]), 8 * MIB, 8 * MIB)  # memcpy_chk
        for _ in range(8192): libc.__memmove_chk(block, P(blocks[0]), 1024, 1024)  # memmove_chk
        for address in [*blocks, block.value]: libc.free(P(address))
    """
    line = by_line(job.record(LIBC + text, "--memory"))
    aligned = ["aligned_alloc", "memalign", "valloc", "pvalloc", "posix_memalign"]
    for mark in ["malloc", "calloc", "realloc", "reallocarray", *aligned]:
        assert [line(mark)[it] for it in ("allocated", "python", "live")] == [about(8), about(0), about(0)], mark
    assert [line(mark)["copied"] for mark in ("memcpy", "memmove", "memcpy_chk", "memmove_chk")] == [about(8)] * 4


def test_resizing_and_failing_to(job):
    text = """
        import errno
        grown, piece, too_much = bytearray(), bytes(MIB), ctypes.c_size_t(1 << 62)
        for _ in range(64): grown += piece  # grows
        block = libc.malloc(16 * MIB)  # stays
        assert not libc.realloc(P(block), too_much) and not libc.malloc(too_much)  # fails
        assert ctypes.get_errno() == errno.ENOMEM
        gone = libc.malloc(16 * MIB)  # goes
        assert not libc.realloc(P(gone), too_much)
        libc.realloc(P(gone), 0)
        ctypes.set_errno(0), libc.free(P(libc.malloc(MIB)))
        assert ctypes.get_errno() == 0
    """
    line = by_line(job.record(LIBC + text, "--memory"))
    assert 64 <= line("grows")["allocated"] < 64 * 1.13
    assert [line(mark)["live"] for mark in ("stays", "goes")] == [about(16), about(0)]
    assert line("fails")["allocated"] == about(0)


def test_mappings(job):
    text = """
        import mmap
        PRIVATE, NORESERVE, MAYMOVE = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, 0x4000, 1
        start = libc.mmap(None, 64 * MIB, 3, PRIVATE, -1, P())  # holed
        libc.munmap(P(start + 8 * MIB), 16 * MIB)
        small = libc.mmap(None, 4096, 3, PRIVATE, -1, P())
        libc.mremap(P(small), 4096, 32 * MIB, MAYMOVE)  # remapped
        mmap.mmap(-1, 24 * MIB).close()  # closed
        libc.mmap(None, 256 * MIB, 3, PRIVATE | NORESERVE, -1, P())  # reserved
        with open("file", "w+b") as file: file.truncate(64 * MIB), mmap.mmap(file.fileno(), 0)  # file
    """
    line = by_line(job.record(LIBC + text, "--memory"))
    expected = {"holed": (64, 48), "remapped": (32, 32), "closed": (24, 0), "reserved": (0, 0), "file": (0, 0)}
    for mark, (allocated, live) in expected.items():
        assert (line(mark)["allocated"], line(mark)["live"]) == (about(allocated), about(live)), mark
    assert "reserved a large range of memory" in job.stderr


def test_threads_with_and_without_the_gil_or_a_frame(job, python):
    text = """
        import itertools, queue, threading
        blocks = queue.Queue()
        def native():
            for _ in range(500): blocks.put(libc.malloc(128 << 10))  # native
        def objects():
            for _ in itertools.repeat(None, 100_000): bytes(512 - 33)  # objects
        def frees():
            for _ in range(2000): libc.free(P(blocks.get()))
        threads = [threading.Thread(target=it) for it in [native] * 4 + [objects] * 2 + [frees]]
        [it.start() for it in threads], [it.join() for it in threads]
        thread = P()
        libc.pthread_create(ctypes.byref(thread), None, libc.malloc, P(300 * MIB)), libc.pthread_join(thread, None)
    """
    line = by_line(job.record(LIBC + text, "--memory", python=python))
    assert (line("native")["allocated"], line("native")["live"]) == (about(250), about(0))
    assert line("objects")["allocated"] == about(200_000 * 512 / MIB)
    assert line(None)["allocated"] == about(300)
    assert "threads that run no Python" in job.stderr


def test_generators_constructors_and_deep_stacks(job, python):
    text = """
        import asyncio
        def generate():
            while True: yield bytes(1 << 20)  # generator
        async def wait():
            await asyncio.sleep(0)
            return bytes(16 << 20)  # coroutine
        class Größe:
            def __init__(self): self.data = bytes(1 << 17)  # constructor
        def descend(depth):
            if depth: return descend(depth - 1)
            return bytes(16 << 20)  # deep
        for _ in zip(range(16), generate()): pass
        for _ in range(128): Größe()
        asyncio.run(wait()), descend(900)
    """
    line = by_line(job.record(text, "--memory", python=python))
    assert [line(mark)["allocated"] for mark in ("generator", "coroutine", "constructor", "deep")] == [about(16)] * 4
    assert "__init__" not in {code.file for code in Recording(job.path).codes.values()}


def check_passing_code(job, python, count):
    text = f"""
        import time
        kept = bytes(32 << 20)  # kept
        code = compile("bytes(size)", "", "eval")
        for index in range({count}):
            eval(code.replace(co_name=str(index)), dict(size=(1 << 16) + index))
            if index % 2000 == 0: time.sleep(0.05)
        del kept
    """
    recording, right = Recording(job.record(text, "--memory", python=python).path), 0
    for record in filter(lambda it: it.stack, recording.allocations):
        name = recording.codes[recording.stacks[record.stack].code].function
        right += name.isdigit() and record.allocated_bytes == (1 << 16) + int(name) + sys.getsizeof(b"")
    # A small block on the same line is now and then sampled too.
    assert right > count * (0.1 if "fell behind" in job.stderr else 0.98)
    kept = by_line(job)("kept")
    assert (kept["allocated"], kept["live"]) == (about(32), about(0))


def test_code_at_the_address_of_freed_code_has_its_own_name(job, python):
    check_passing_code(job, python, 1000)


def test_more_code_than_the_probe_remembers(job):
    check_passing_code(job, sys.executable, 70_000)


def test_numpy_pytorch_and_jax(job):
    text = """
        import jax, numpy, torch
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        array = numpy.ones(64 << 20, numpy.uint8)  # numpy
        clone = array.copy()  # copy
        tensor = torch.ones(64 << 20, dtype=torch.uint8)  # torch
        for _ in range(4): tensor + tensor  # temporaries
        step = jax.jit(lambda x: x + 1)
        x = step(jax.numpy.ones(64 << 20, numpy.uint8))
        y = step(x).block_until_ready()  # jax
    """
    line = by_line(job.record(text, "--memory"))
    for mark in ("numpy", "copy", "torch", "jax"):
        assert [line(mark)[it] for it in ("allocated", "live", "python")] == [about(64), about(64), about(0)], mark
    assert [line("temporaries")[it] for it in ("allocated", "peak", "live")] == [about(256), about(64), about(0)]
    assert line("copy")["copied"] == about(64)


def test_only_the_leaks_are_called_leaks(job):
    text = """
        import collections, time
        LEAKED, RECENT, ONCE = [], collections.deque(maxlen=4), bytes(64 << 20)  # once
        def main():
            for_now = []
            for _ in range(80):
                LEAKED.append(bytes(1 << 20))  # leak
                libc.malloc(1 << 19)  # native leak
                RECENT.append(bytes(1 << 20))  # bounded
                for_now.append(bytes(1 << 20))  # freed
                bytes(4 << 20)  # churn
                time.sleep(0.03)
        main()
    """
    line = job.record(LIBC + text, "--memory").lines()
    leaks = {row["line"] for row in job.rows("lines") if row["leak"]}
    assert leaks == {job.number("leak"), job.number("native leak")}
    assert (line("leak")["alloc_bytes"] / MIB, line("churn")["alloc_bytes"] / MIB) == (about(80), about(320))
