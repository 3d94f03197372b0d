"""Seeded XSpaces of pods, input pipelines and servers. Run it with a folder to write one of each."""

import random
import sys
from pathlib import Path

from synthetic import US, message, plane

PROGRAM = 7
MODULE = f"jit_step({PROGRAM})"


def event(name, start, duration, **stats):
    return name, start * US, duration * US, stats


def op_stats(categories):
    return {
        name: {"hlo_category": category, "program_id": PROGRAM, "symbol_id": symbol}
        for symbol, (name, category) in enumerate(categories.items(), 1)
    }


def pod_space(path, seed, host=0, steps=8, cores=4):
    """One host of a TPU pod. Its cores wait for infeed, meet in an all-reduce, and each has a SparseCore."""
    chance = random.Random(seed * 100 + host)
    categories = {"infeed.1": "infeed", "fusion.2": "loop fusion", "all-reduce.3": "all-reduce", "outfeed.4": "outfeed"}
    planes = []
    for core in range(cores):
        marks, ops, sparse_marks, sparse_ops = [], [], [], []
        for step in range(steps):
            now = begin = 100 + step * 1000
            infeed, compute = chance.randint(20, 90) + 150 * host, chance.randint(350, 450)
            for name, duration in zip(categories, [infeed, compute, 880 - infeed - compute, 30], strict=True):
                ops.append(event(name, now, duration))
                now += duration
            marks.append(event(str(step), begin, 950))
            sparse_marks.append(event(str(step), begin, 950))
            sparse_ops.append(event("fusion.2", begin + 50, chance.randint(100, 200)))
        chip = host * cores + core
        details = {"core_details": message((1, f"host{host}"), (2, core), (4, core), (5, chip), (6, chip))}
        details["device_type_string"] = "TPU v5"
        sparse = {"Sparse Core Steps": sparse_marks, "Sparse Core Ops": sparse_ops}
        planes += [
            plane(f"/device:TPU:{core}", {"Steps": marks, "XLA Ops": ops}, op_stats(categories), details),
            plane(f"/device:TPU:{core} SparseCore 0", sparse, op_stats(categories)),
        ]
    path.write_bytes(message(*planes))
    return path


def input_space(path, seed, steps=6):
    """A job on the CPU whose pipeline reads one file on demand and another ahead, with a loader's stages beside it."""
    chance, main, reader = random.Random(seed), [], []
    for step in range(steps):
        begin, read, decode = 100 + step * 1000, chance.randint(20, 90), chance.randint(100, 300)
        work = read + decode
        main += [
            event("train", begin, 900, _r=1, step_num=step),
            event("IteratorGetNext:IteratorGetNext", begin + 1, work + 20),
            event("Iterator::Zip", begin + 2, work + 18),
            event("Iterator::Zip[0]::Map", begin + 3, work + 2),
            event("Iterator::Zip[0]::Map::TFRecord", begin + 4, read),
            event("Iterator::Zip[1]::Prefetch", begin + work + 6, 9),
            event("step", begin + 450, 400, tf_function_call="notTraced-nonXla" if step else "traced-nonXla"),
            event("dense:MatMul", begin + 460, 380),
        ]
        stage = {"_ipl_stage_name": "Map", "_ipl_stage_id": 1000, "_ipl_stage_cat": "preprocessing"}
        reader += [
            event("Iterator::Zip[1]::Prefetch::TextLine", begin + 500, chance.randint(50, 99)),
            event("MapDataset.__getitem__", begin + 700, chance.randint(50, 99), **stage),
        ]
    path.write_bytes(message(plane("/host:CPU", {"main": main, "tf_data_prefetch": reader})))
    return path


def transfer_module(collectives):
    """A module with a send, a recv and their ends for each of `(rendezvous, type, floats received)`."""
    token, instructions = message((2, 17)), []

    def array(element, *dimensions):
        layout = message(*[(1, axis) for axis in range(len(dimensions))])
        return message((2, element), *[(3, size) for size in dimensions], (5, layout))

    def add(name, opcode, shapes, operands, *fields):
        shape = message((2, 13), *[(4, each) for each in shapes]) if len(shapes) > 1 else shapes[0]
        own = (1, name), (2, opcode), (3, shape), (35, len(instructions) + 1)
        instructions.append((2, message(*own, *[(36, operand) for operand in operands], *fields)))
        return len(instructions)

    start = add("start", "after-all", [token], [])
    for index, (rendezvous, kind, floats) in enumerate(collectives):
        named = {"_xla_host_transfer_rendezvous": rendezvous, "_xla_megascale_transfer_type": kind}
        attributes = 68, message(*[(1, message((1, key), (2, value))) for key, value in named.items()])
        data, out, back = array(11, floats), [(26, 2 * index + 1), (47, 1)], [(26, 2 * index + 2), (47, 1)]
        value = add(f"value.{index}", "parameter", [data], [], (9, index))
        send = add(f"send.{index}", "send", [data, array(8), token], [value, start], *out, attributes)
        add(f"send-done.{index}", "send-done", [token], [send], *out)
        recv = add(f"recv.{index}", "recv", [data, array(8), token], [start], *back, attributes)
        add(f"recv-done.{index}", "recv-done", [data, token], [recv], *back)
    parameters = [field for name, _, floats in collectives for field in [(1, array(11, floats)), (3, name)]]
    signature = message(*parameters, (2, token))
    entry = message((1, "main"), *instructions, (4, signature), (5, 1), (6, start))
    return message((1, message((1, "jit_step"), (2, "main"), (3, entry), (4, signature), (6, 1))))


def dcn_space(path, seed, steps=6):
    """One core of a job on four slices, whose collectives overlap each other and some computation."""
    kinds = ["ALL_REDUCE", "ALL_GATHER", "REDUCE_SCATTER", "ALL_TO_ALL", "ONE_TO_ONE"]
    collectives = [(f"{kind.lower()}.{index}", kind, 2**18 << index) for index, kind in enumerate(kinds)]
    chance, ops, modules, now = random.Random(seed), [], [], 100
    categories = {"fusion.9": "loop fusion"}
    for _ in range(steps):
        begin = now
        for parts in [["send", "recv", "fusion"], ["fusion", "send-done", "recv-done"]]:
            for index, part in ((index, part) for index in range(len(kinds)) for part in parts):
                name = "fusion.9" if part == "fusion" else f"{part}.{index}"
                categories.setdefault(name, f"host {part}")
                duration = chance.randint(50, 400) if part in ("fusion", "recv-done") else chance.randint(1, 9)
                ops.append(event(name, now, duration))
                now += duration
        modules.append(event(MODULE, begin, now - begin))
        now += 50
    shared = op_stats(categories)
    group = message(*[(1, message((1, index))) for index in range(4)])
    for index, kind in enumerate(kinds):
        shared[f"send.{index}"]["dcn_collective_info"] = message((3, b"") if kind == "ONE_TO_ONE" else (2, group))
    path.write_bytes(
        message(
            plane("/device:TPU:0", {"XLA Modules": modules, "XLA Ops": ops}, shared),
            plane("/host:CPU", {"runtime": [event("MegaScale: Barrier.", 10, 5)]}),
            plane("/host:metadata", {}, {MODULE: {"Hlo Proto": transfer_module(collectives)}}),
        )
    )
    return path


def serving_space(path, seed, batches=12):
    """A server with two models on one TPU. Each batch holds up to four requests and is padded to eight examples."""
    chance, clients, scheduler, runtime, programs = random.Random(seed), [[] for _ in range(4)], [], [], []
    for batch in range(1, batches + 1):
        model, formed = chance.choice(["ranker:1", "ranker:1", "encoder:3"]), batch * 4000
        launched = formed + chance.randint(150, 200)
        started = launched + chance.randint(20, 300)
        done = started + chance.randint(400, 900) * (2 if model == "encoder:3" else 1)
        sizes = [chance.randint(1, 2) for _ in range(chance.randint(1, 4))]
        for client, size in zip(clients, sizes, strict=False):
            start = formed - chance.randint(100, 900)
            client += [
                event("SessionRun", start, done + chance.randint(150, 250) - start, _r=1, model_id=model),
                event("ScheduleWithoutSplit", start + chance.randint(10, 60), 5, batching_input_task_size=size),
            ]
            client.append(("ScheduleOutputTask", client[-1][1] + US, US, {"_pt": 4, "_p": batch}))
        scheduler += [
            event("ProcessBatch", formed, done + 120 - formed, _r=2, _ct=4, _c=batch),
            event("ConcatInputTensors", formed + 10, 30, batch_size_after_padding=8, padding_amount=8 - sum(sizes)),
            event("TransferH2DRequest", formed + 50, 40),
            event("tpu::System::Execute", formed + 100, 10, _pt=7, _p=batch),
            event("TransferD2HRequest", done + 30, 50),
        ]
        runtime += [
            event("tpu::System::Execute=>IssueSequencedEvent", launched - 5, 20, _ct=7, _c=batch),
            event("DoEnqueueProgram", launched, 10, _pt=12, _p=batch),
            event("CompleteCallbacks", done + 15, 10, _ct=12, _c=batch),
        ]
        programs.append(event(MODULE, started, done - started, _ct=12, _c=batch))
    threads = {f"client {index}": events for index, events in enumerate(clients)}
    ops = [("fusion.1", start, duration, {}) for _, start, duration, _ in programs]
    device = plane("/device:TPU:0", {"XLA Modules": programs, "XLA Ops": ops}, op_stats({"fusion.1": "loop fusion"}))
    path.write_bytes(message(plane("/host:CPU", threads | {"batches": scheduler, "runtime": runtime}), device))
    return path


if __name__ == "__main__":

    def file(job, host=0):
        folder = Path(sys.argv[1], job)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"host{host}.xplane.pb"

    for host in range(2):
        pod_space(file("tpu-pod", host), 1, host)
    input_space(file("input"), 1)
    dcn_space(file("dcn"), 1)
    serving_space(file("serving"), 1, batches=200)
