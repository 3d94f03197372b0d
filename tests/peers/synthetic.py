"""Seeded traces of GPUs and TPUs, for steplens and a peer to read alike."""

import json
import random


def kineto(path, seed, launches=400):
    """Kernels, collectives and copies that overlap across three streams, in whole microseconds."""
    chance, events, free_at = random.Random(seed), [], {}
    kinds = [
        (7, "kernel", "gemm"),
        (7, "kernel", "softmax"),
        (8, "kernel", "ncclKernel_AllReduce_RING_LL_Sum_float"),
        (9, "gpu_memcpy", "Memcpy HtoD (Pinned -> Device)"),
    ]
    for correlation in range(1, launches + 1):
        stream, category, name = chance.choice(kinds)
        called = 1_000_000 + correlation * 30
        start, duration = max(called + 5, free_at.get(stream, 0)), chance.randint(1, 90)
        free_at[stream] = start + duration
        link = {"correlation": correlation, "External id": correlation}
        host = {"ph": "X", "pid": 40, "tid": 40, "ts": called}
        device = {"ph": "X", "pid": 0, "tid": stream, "ts": start, "dur": duration}
        events += [
            host | {"cat": "cpu_op", "name": f"aten::{name[:4]}", "dur": 9, "args": {"External id": correlation}},
            host | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "dur": 4, "args": link},
            device | {"cat": category, "name": name, "args": link | {"device": 0, "stream": stream}},
        ]
    path.write_text(json.dumps({"distributedInfo": {"rank": 0}, "traceEvents": events}, indent=1))
    return path


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def message(*fields):
    """Each field is a number and an integer, a string or bytes."""
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        else:
            payload = value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(payload)) + payload
    return out


def plane(name, lines, shared=None, own=None):
    """`lines` maps a name to events `(name, start, duration, stats)`; `shared` maps an event's name to stats.

    `own` holds the stats of the plane itself.
    """
    event_ids, stat_ids, shared = {}, {}, shared or {}

    def stats(number, values):
        def stat(key, value):
            field = {int: 4, str: 5, bytes: 6}[type(value)]
            return message((1, stat_ids.setdefault(key, len(stat_ids) + 1)), (field, value))

        return [(number, stat(key, value)) for key, value in values.items()]

    def event(name, start, duration, values):
        return message(
            (1, event_ids.setdefault(name, len(event_ids) + 1)), (2, start), (3, duration), *stats(4, values)
        )

    ordinal = name.rpartition(":")[2]
    fields = [(1, int(ordinal) if ordinal.isdigit() else 0), (2, name)]
    for line_id, (line, events) in enumerate(lines.items(), 1):
        fields.append((3, message((1, line_id), (2, line), *[(4, event(*each)) for each in events])))
    for key in shared:
        event_ids.setdefault(key, len(event_ids) + 1)
    fields += stats(6, own or {})
    for key, number in event_ids.items():
        metadata = message((1, number), (2, key), (4, key), *stats(5, shared.get(key, {})))
        fields.append((4, message((1, number), (2, metadata))))
    fields += [(5, message((1, number), (2, message((1, number), (2, key))))) for key, number in stat_ids.items()]
    return 1, message(*fields)


US = 1_000_000


def gpu_space(path, seed, steps=5):
    """Marked steps whose launches happen on another thread."""
    chance, main, worker, stream, free_at = random.Random(seed), [], [], [], 0
    for step in range(steps):
        begin = step * 1000 * US
        main += [
            ("train", begin, 50 * US, {"_r": 1, "step_num": step}),
            ("Execute", begin + US, US, {"_pt": 1, "_p": step + 1}),
        ]
        worker.append(("Run", begin + 60 * US, 500 * US, {"_ct": 1, "_c": step + 1}))
        for index in range(20):
            link, called = {"correlation_id": step * 100 + index + 1}, begin + (61 + index * 20) * US
            start, duration = max(called + 5 * US, free_at), chance.randint(1_000, 70_000) * 1000
            free_at = start + duration
            worker.append(("cuLaunchKernel", called, US, link))
            details = {"kernel_details": "regs:32 grid:1,1,1 block:32,1,1"}
            stream.append((chance.choice(["gemm", "softmax", "add"]), start, duration, link | details))
    host = plane("/host:CPU", {"main": main, "worker": worker})
    path.write_bytes(message(host, plane("/device:GPU:0", {"Stream #1(Compute)": stream})))
    return path


def tpu_space(path, seed, steps=5):
    """Loops with ops inside, under a line of steps."""
    chance, ops, marks, now = random.Random(seed), [], [], US
    categories = {"while.1": "while", "fusion.2": "loop fusion", "all-reduce.3": "all-reduce"}
    for step in range(steps):
        begin, body = now, []
        for _ in range(30):
            now += chance.randint(1, 999)
            body.append((chance.choice(["fusion.2", "all-reduce.3"]), now, chance.randint(US, 9 * US), {}))
            now += body[-1][2]
        ops += [("while.1", begin, now - begin, {}), *body]
        marks.append((str(step), begin, now - begin, {}))
        now += 20 * US
    shared = {
        name: {"hlo_category": category, "program_id": 7, "symbol_id": symbol, "flops": 1000, "bytes_accessed": 64}
        for symbol, (name, category) in enumerate(categories.items(), 1)
    }
    path.write_bytes(message(plane("/device:TPU:0", {"Steps": marks, "XLA Ops": ops}, shared)))
    return path
