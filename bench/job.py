"""Writes the traces of a data-parallel PyTorch job in which one rank is late in every step.

Between two collectives each rank takes one of a few speeds at random. So the text of each stretch is made only a few
times, and a thousand ranks take no longer to make than to write.
"""

from __future__ import annotations

import argparse
import json
import random
from dataclasses import dataclass, field
from pathlib import Path

RANKS_PER_HOST = 8
SPEEDS = 6
STRETCHES = 8
#: About the text of one op with its launch and its kernel, and the most ops between two collectives.
OP_BYTES, MOST_OPS = 960, 64
KERNEL_US, INPUT_US = 90, 40
#: The straggler's extra time and the all-reduces' own, as shares of the time that a rank computes.
LATENESS, TRANSFER = 0.25, 0.04
CULPRIT = "data.py(58): pad_to_longest"
OPS = ["addmm", "bmm", "layer_norm", "gelu", "softmax", "add", "mul", "dropout"]
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


@dataclass
class Events:
    """Kineto's events, as text."""

    next_id: int
    lines: list[str] = field(default_factory=list)

    def span(self, category: str, name: str, start: float, length: float, **args: object) -> None:
        pid, tid = (0, args["stream"]) if category == "kernel" else (4000, 4000)
        times = {"ts": round(start, 3), "dur": round(length, 3)}
        event = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, **times, "args": args}
        self.lines.append(f",\n{json.dumps(event)}")

    def kernel(self, name: str, launched: float, start: float, length: float, stream: int) -> None:
        self.next_id += 1
        ids = {"External id": self.next_id, "correlation": self.next_id}
        self.span("cuda_runtime", "cudaLaunchKernel", launched, 4, cbid=211, **ids)
        shape = {"registers per thread": 64, "shared memory": 0, "grid": [432, 1, 1], "block": [128, 1, 1]}
        self.span("kernel", name, start, length, device=0, context=1, stream=stream, **ids, **shape)
        for phase, pid, tid, time in [("s", 4000, 4000, launched), ("f", 0, stream, start)]:
            flow = {"ph": phase, "id": self.next_id, "pid": pid, "tid": tid, "ts": round(time, 3), "bp": "e"}
            self.lines.append(f",\n{json.dumps(flow | {'cat': 'ac2g', 'name': 'ac2g'})}")

    def text(self) -> bytes:
        return "".join(self.lines).encode()


@dataclass
class Job:
    ranks: int
    ops: int
    steps: int

    @property
    def lateness(self) -> float:
        return LATENESS * STRETCHES * self.ops * KERNEL_US

    def stretch(self, number: int, start: float, end: float, speed: int, is_late: bool) -> bytes:
        """One rank's ops, and the all-reduce that every rank leaves at `end`."""
        events, part, now = Events(number * (self.ops + 1)), number % STRETCHES, start + 2
        if part == 0:
            extra = self.lateness if is_late else 0
            events.span("python_function", "data.py(41): next_batch", now, INPUT_US + extra)
            events.span("python_function", CULPRIT, now + 10, INPUT_US / 2 + extra)
            events.span("cpu_op", "aten::constant_pad_nd", now + 12, INPUT_US / 2 - 4 + extra)
            now += INPUT_US + extra + 1
        events.span("python_function", f"model.py({20 + 10 * part}): block_{part}", now, 12 * self.ops + 1)
        device = now + 10
        for op in range(self.ops):
            name, length = OPS[op % len(OPS)], KERNEL_US * (1 - speed / 200)
            shapes = {"Input Dims": [[4096, 1024], [1024, 1024]], "Input type": ["c10::BFloat16"] * 2}
            events.span("cpu_op", f"aten::{name}", now + 1, 10, **shapes)
            kernel = f"void at::native::{name}_kernel<c10::BFloat16, {part}, {op % 32}>(int, c10::BFloat16 const*)"
            events.kernel(kernel, now + 3, device, length - 0.5, stream=7)
            now, device = now + 12, device + length
        group = {"Collective name": "allreduce", "Process Group Name": "0", "Group size": self.ranks}
        sizes = {"In msg nelems": 6_553_600, "Out msg nelems": 6_553_600, "dtype": "Float"}
        events.span("cpu_op", "record_param_comms", now + 2, 10, **group, **sizes)
        events.span("user_annotation", "nccl:all_reduce", now + 3, 8)
        events.kernel(ALL_REDUCE, now + 4, device, end - device, stream=20)
        events.span("cuda_runtime", "cudaStreamSynchronize", now + 13, end - now - 13, cbid=131)
        return events.text()

    def pieces(self) -> list[tuple[list[bytes], bytes]]:
        """In order, each stretch and each step's marker, at every speed and as the straggler has it."""
        pieces, now = [], 1000.0
        for step in range(self.steps):
            began = now
            for part in range(STRETCHES):
                end = now + 12 + self.ops * KERNEL_US * (1 + TRANSFER) + (part == 0) * (INPUT_US + self.lateness)
                number = step * STRETCHES + part
                usual = [self.stretch(number, now, end, speed, is_late=False) for speed in range(SPEEDS)]
                pieces.append((usual, self.stretch(number, now, end, 0, is_late=True)))
                now = end + 1
            marker = Events(0)
            marker.span("user_annotation", f"ProfilerStep#{step}", began, now - began)
            marker.span("python_function", "train.py(52): train_step", began + 1, now - began - 1.5)
            pieces.append(([marker.text()], marker.text()))
        return pieces


def write(folder: Path, ranks: int, megabytes: float, seed: int = 1) -> int:
    """Gives the rank of the straggler."""
    steps = max(8, round(megabytes * 1e6 / (STRETCHES * MOST_OPS * OP_BYTES)))
    pieces = Job(ranks, max(1, round(megabytes * 1e6 / (steps * STRETCHES * OP_BYTES))), steps).pieces()
    chance = random.Random(seed)
    straggler = chance.randrange(ranks)
    folder.mkdir(parents=True, exist_ok=True)
    for rank in range(ranks):
        host = rank // RANKS_PER_HOST
        head = {
            "schemaVersion": 1,
            "deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0}],
            "distributedInfo": {"backend": "nccl", "rank": rank, "world_size": ranks, "pg_count": 1},
            "host_name": f"node-{host}",
            # Each host's clock is up to 300 microseconds off.
            "baseTimeNanoseconds": 1_750_000_000 * 10**9 + host * 7 % 4 * 100_000,
            "traceEvents": [{"ph": "M", "name": "process_name", "pid": 4000, "tid": 0, "args": {"name": "python"}}],
        }
        with (folder / f"rank-{rank}.json").open("wb") as file:
            file.write(json.dumps(head).removesuffix("]}").encode())
            file.writelines(late if rank == straggler else chance.choice(usual) for usual, late in pieces)
            file.write(b"\n]}\n")
    return straggler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--mb", type=float, default=10, help="the size of each rank's file (default: 10)")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    print(f"the straggler is rank {write(args.folder, args.ranks, args.mb, args.seed)}")


if __name__ == "__main__":
    main()
