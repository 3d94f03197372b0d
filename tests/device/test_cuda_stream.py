"""A process that profiles itself, with a stand-in for each release of CUPTI."""

import sys
import textwrap

import pytest
from cuda_kit import RELEASES, events, records

START = """
import ctypes as c, os, sys, threading, time
collector, cuda = c.CDLL(os.environ["COLLECTOR"]), c.CDLL(os.environ["STEPLENS_CUPTI"])
collector.steplens_message.restype = c.c_char_p
out, is_open, has_written = open("out.bin", "wb", buffering=0), threading.Event(), threading.Event()
is_open.set()
@c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p, c.c_size_t)
def write(_, frame, size):
    has_written.set()
    is_open.wait()
    return out.write(c.string_at(frame, size)) != size
def init(period=0, async_allocations=0, required=1):
    writer = (c.c_void_p * 3)(c.cast(write, c.c_void_p), None, None)
    status = collector.steplens_init(writer, (c.c_uint32 * 10)(40, 0, 1 << 20, 0, period, async_allocations, required))
    return status, collector.steplens_message().decode()
def flag(name): return c.c_int.in_dll(cuda, name)
start, stop, shutdown = collector.steplens_start, collector.steplens_stop, collector.steplens_shutdown
"""


@pytest.fixture
def play(job, collector, stand_in):
    """Runs a program, and gives the records of its stream."""

    def play(text, release="13.0"):
        job.env |= {"COLLECTOR": collector, "STEPLENS_CUPTI": stand_in(release)}
        job.path = job.folder / "out.bin"
        job.finish(job.spawn([sys.executable, job.write(f"{START}{textwrap.dedent(text)}\nassert shutdown() == 0")]))
        return records(job.binary, job.path)

    return play


def has(record, **fields):
    return {key: record.get(key) for key in fields} == fields


def kernel_names(found):
    return [kernel.get("name") for kernel in found.get("kernel", [])]


@pytest.mark.parametrize("release", RELEASES)
def test_every_kind_of_record(play, job, release):
    text = """
        cuda.play_init()
        assert init() == (0, "") and start() == 0
        cuda.play_kernel(b"_Z4gemmv", 10), cuda.play_the_rest(), cuda.play_graph(2, 1), cuda.play_kernel(None, 1)
        cuda.play_copy(100, 2), cuda.play_peer_copy(200, 3), cuda.play_fill(300, 4)
        cuda.play_call(10), cuda.play_call(373)
    """
    found = play(text, release)
    assert kernel_names(found) == ["_Z4gemmv", "node", "node", None]
    gemm, first, second, _ = found["kernel"]
    assert gemm["end"] - gemm["start"] == 10_000
    assert has(gemm, grid_x=2, grid_y=3, grid_z=4, block_x=128, block_y=5, block_z=6, registers_per_thread=40)
    assert has(gemm, static_shared_memory=1024, dynamic_shared_memory=2048, stream_id=7, context_id=1, grid_id=9)
    assert has(gemm, requested=1, executed=2, channel_id=11, cluster_x=12, local_memory_total_v2=1 << 33)
    assert has(first, graph_id=8, graph_node_id=1, correlation_id=2) and has(second, graph_node_id=2, correlation_id=2)
    copy, peer, fill = *found["memcpy"], *found["memset"]
    assert has(copy, copy_kind="HtoD", src_kind="Pinned", dst_kind="Device", bytes=100, correlation_id=4)
    assert has(peer, copy_kind="PtoP", bytes=200, correlation_id=5)
    assert has(fill, value=255, memory_kind="Device", bytes=300, correlation_id=6)
    for transfer in copy, peer, fill:
        assert has(transfer, flags="Async", graph_id=3, graph_node_id=4, channel_id=5, channel_type="AsyncMemcpy")
    assert [call["cbid"] for call in found["api"]] == [211, 307, 311, 211, 41, 41, 51]
    assert has(found["api"][1], kind="Driver", return_value=700, thread_id=found["api"][0]["process_id"])
    assert has(found["device"][0], name="Stand-in GPU", num_multiprocessors=132, global_memory_size=80 << 30)
    assert has(found["device"][1], name=None, id=1, compute_capability_major=9, ecc_enabled=1)
    assert has(found["marker_data"][0], color=0xFF0000FF, category=6)
    assert "dropped" not in found
    everything = events(job.binary, job.path)
    assert {"Buffer flush", "Lazy function loading", "theirs"} <= {event["name"] for event in everything}
    assert "driver" in [event["args"]["name"] for event in everything if event["name"] == "thread_name"]


def test_windows_a_reset_and_a_second_session(play):
    text = """
        assert init(async_allocations=1)[0] == 0
        cuda.play_kernel(b"before", 1), start(), start(), cuda.play_kernel(b"first", 1), cuda.play_call(373)
        size = out.tell()
        assert stop() == 0 and out.tell() > size
        cuda.play_kernel(b"between", 1), stop(), start(), cuda.play_kernel(b"second", 1), cuda.play_call(164)
        assert shutdown() == 0 and flag("enabled_kinds").value == flag("is_subscribed").value == 0
        out = open("again.bin", "wb", buffering=0)
        assert init()[0] == 0
    """
    found = play(text)
    assert (kernel_names(found), len(found["device"])) == (["first", "second"], 2)
    assert 373 in [call["cbid"] for call in found["api"]]


def test_a_buffer_that_comes_after_the_end_is_harmless(play):
    text = """
        init(), start(), cuda.play_kernel(b"on time", 1), stop()
        flag("is_slow").value = 1
        start(), cuda.play_kernel(b"late", 1), shutdown(), cuda.play_late_buffer()
    """
    assert kernel_names(play(text)) == ["on time"]


def test_a_writer_that_is_stuck_costs_counted_drops_and_bounded_memory(play):
    text = """
        init(period=1), start(), stop()
        is_open.clear(), has_written.clear()
        start(), cuda.play_kernel(b"k", 1), has_written.wait()
        cuda.play_trivia(7_000_000)
        is_open.set()
    """
    kept = 256 * (2**20 // 40)
    assert sum(it["num_dropped"] for it in play(text)["dropped"]) == pytest.approx(7_000_000 - kept, abs=10)


def test_another_clock_is_replaced(play):
    text = """
        c.c_uint64.in_dll(cuda, "clock_offset").value = 10**18
        init(), start(), cuda.play_kernel(b"k", 1)
    """
    assert play(text)["kernel"][0]["start"] > 1.6e18


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ('flag("has_rival").value = 1', "another tool holds CUPTI"),
        ('flag("version").value = 140000', "has API version 140000, which is not CUDA 12 or 13"),
        ('os.environ["STEPLENS_CUPTI"] = "/none.so"', "/none.so cannot be loaded"),
        ('os.environ["STEPLENS_CUPTI"] = "libm.so.6"', "libm.so.6 has no cuptiGetVersion"),
    ],
)
def test_without_cupti_init_says_why_and_fails_only_on_demand(play, job, setting, reason):
    text = f"""
        {setting}
        status, message = init()
        assert (status, len(os.listdir("/proc/self/task")), out.tell()) == (2, 1, 0)
        assert init(required=0) == (0, message) and start() == 0
        assert flag("registrations").value == flag("enabled_kinds").value == 0
        print(message)
    """
    assert play(text) == {}
    assert reason in job.stdout


def test_a_kind_that_is_refused_is_named(play, job):
    found = play('flag("refused_kind").value = 22; init(), start(), cuda.play_kernel(b"k", 1)')
    assert kernel_names(found) == ["k"]
    assert "CUDA's copies between devices are not recorded" in job.stderr
