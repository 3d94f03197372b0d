// A small run for each tool, with round figures.
import { hloModule, type Instruction, metadataPlane, MODULE, PROGRAM } from "./hlo";
import { FAULTS } from "./faults";
import { writeProgram } from "./program";
import { launch, names, span, times, writeTrace } from "./traces";
import { type Field, message, nested, plane, type Stats, writeSpace, type XEvent } from "./xspace";

const opStats = (categories: Record<string, string>): Record<string, Stats> =>
  Object.fromEntries(
    Object.entries(categories).map(([name, category], i) => [
      name,
      { hlo_category: category, program_id: PROGRAM, symbol_id: i + 1 },
    ]),
  );

/** Two modules, one inside the other, whose kernels take 300 and 100 µs; and a copy of 1 MB in 50 µs. */
function torch(folder: string) {
  const details = (occupancy: number) => ({
    block: [128, 1, 1],
    "registers per thread": 96,
    "shared memory": 2000,
    "est. achieved occupancy %": occupancy,
  });
  const copy = { device: 0, stream: 7, bytes: 1e6 };
  writeTrace(folder, [
    ...names,
    span("python_function", "nn.Module: Net_0", 100, 100, 0, 700),
    span("python_function", "nn.Module: Linear_0", 100, 100, 5, 200),
    ...launch("aten::mm", "ampere_h16816gemm", 10, 300, details(30)),
    span("cuda_profiler_range", "ampere_h16816gemm", 0, 0, 110, 300, { smsp__inst_executed: 1234 }),
    ...launch("aten::relu", "relu", 400, 100, details(90)),
    span("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 0, 7, 800, 50, copy),
  ]);
}

/** 1 MB at 100 µs, 3 MB more at 200, and frees at 600 and 1,100. The host's allocator holds 1 kB. */
function memory(folder: string) {
  const change = (allocator: string, at: number, addr: number, size: number, used: number, op: string): XEvent => [
    size > 0 ? "MemoryAllocation" : "MemoryDeallocation",
    at,
    0,
    {
      allocator_name: allocator,
      addr,
      allocation_bytes: Math.abs(size),
      requested_bytes: Math.abs(size),
      bytes_allocated: used,
      bytes_reserved: 0,
      bytes_available: 1e7 - used,
      fragmentation: { real: used / 2e7 },
      tf_op: op,
      shape: `[${Math.abs(size) / 4}]`,
    },
  ];
  const events: XEvent[] = [
    ["work", 0, 1200],
    change("GPU_0_bfc", 100, 16, 1e6, 1e6, "weights"),
    change("GPU_0_bfc", 200, 32, 3e6, 4e6, "activations"),
    change("host", 300, 64, 1000, 1000, "staging"),
    change("GPU_0_bfc", 600, 32, -3e6, 1e6, ""),
    change("GPU_0_bfc", 1100, 16, -1e6, 0, ""),
  ];
  writeSpace(folder, [plane("/host:CPU", { main: events })]);
}

/** Each of 3 steps of 1 ms waits 400 µs for input: 100 to read and 280 to map. The first traces its function. */
function input(folder: string) {
  const events = times<XEvent>(3, (step) => {
    const at = step * 1000;
    return [
      ["train", at, 1000, { _r: 1, step_num: step }],
      ["IteratorGetNext:IteratorGetNext", at, 400],
      ["Iterator::Batch", at + 1, 390, { id: 1 }],
      ["Iterator::Batch::Map", at + 2, 380, { id: 2, parent_id: 1 }],
      ["Iterator::Batch::Map::TFRecord", at + 3, 100, { id: 3, parent_id: 2 }],
      ["update", at + 450, 500, { tf_function_call: step ? "notTraced-nonXla" : "traced-nonXla", tracing_count: 1 }],
      ["dense:MatMul", at + 460, 400],
    ];
  });
  writeSpace(folder, [plane("/host:CPU", { main: events })]);
}

/** Two hosts of two chips. The second host waits 200 µs longer for infeed, and step 1 computes 100 µs longer. */
function pod(folder: string) {
  const shared = opStats({ infeed: "infeed", fusion: "loop fusion", "all-reduce": "all-reduce" });
  for (const host of [0, 1]) {
    const infeed = 100 + 200 * host;
    const lines = {
      Steps: times<XEvent>(2, (step) => [[`${step}`, step * 1000, 800 + 100 * step]]),
      "XLA Ops": times<XEvent>(2, (step) => [
        ["infeed", step * 1000, infeed],
        ["fusion", step * 1000 + infeed, 400 + 100 * step],
        ["all-reduce", step * 1100 + infeed + 400, 400 - infeed],
      ]),
    };
    const details = (chip: number) => ({
      core_details: message([
        [1, `host${host}`],
        [2, chip],
        [4, chip],
        [5, 2 * host + chip],
      ]),
    });
    writeSpace(
      folder,
      [0, 1].map((chip) => plane(`/device:TPU:${chip}`, lines, shared, details(chip))),
      `host${host}`,
    );
  }
}

/** 1 MB passes between two slices, with 500 µs of computation to hide behind, and stalls for 130 µs. */
function dcn(folder: string) {
  const attributes = Object.entries({
    _xla_host_transfer_rendezvous: "gradients",
    _xla_megascale_transfer_type: "ONE_TO_ONE",
  });
  const named = nested(68, ...attributes.map(([key, value]) => nested(1, [1, key], [2, value])));
  const transfer = (name: string, channel: number, operands: string[], ...more: Field[]): Instruction => ({
    name,
    opcode: name,
    size: [250_000],
    operands,
    more: [[26, channel], [47, 1], ...more],
  });
  const main = [
    transfer("send", 1, [], named),
    transfer("send-done", 1, ["send"]),
    transfer("recv", 2, [], named),
    transfer("recv-done", 2, ["recv"]),
  ];
  const ops: XEvent[] = [
    ["send", 0, 10],
    ["recv", 10, 10],
    ["fusion", 20, 500],
    ["send-done", 520, 10],
    ["recv-done", 530, 100],
  ];
  const shared = opStats(
    Object.fromEntries(ops.map(([name]) => [name, name === "fusion" ? "loop fusion" : `host ${name}`])),
  );
  writeSpace(folder, [
    plane("/device:TPU:0", { "XLA Modules": [[MODULE, 0, 630]], "XLA Ops": ops }, shared),
    plane("/host:CPU", { runtime: [["MegaScale: Barrier.", 0, 5]] }),
    metadataPlane(hloModule({ main })),
  ]);
}

/** `ranker` answers 10 requests, in 100 to 1,000 µs, each in a batch of 8 with 2 of padding. `encoder` answers one. */
function serving(folder: string) {
  const requests = times(11, (i) => [
    { id: i + 1, at: i * 2000, model: i < 10 ? "ranker" : "encoder", length: i < 10 ? 100 * (i + 1) : 300 },
  ]);
  const client = requests.flatMap(({ id, at, model, length }): XEvent[] => [
    ["SessionRun", at, length, { _r: 1, model_id: model }],
    ["ScheduleWithoutSplit", at + 10, 5, { batching_input_task_size: 6 }],
    ["ScheduleOutputTask", at + 11, 1, { _pt: 4, _p: id }],
  ]);
  const batches = requests.flatMap(({ id, at, length }): XEvent[] => [
    ["ProcessBatch", at + 30, length - 40, { _r: 2, _ct: 4, _c: id }],
    ["ConcatInputTensors", at + 31, 9, { batch_size_after_padding: 8, padding_amount: 2 }],
  ]);
  writeSpace(folder, [plane("/host:CPU", { client, batches })]);
}

/** 100 W for 2 ms but for 500 W over 50 µs; an op that takes 250 mJ; and scalar units that are busy a quarter of the time. */
function power(folder: string) {
  const reading = (at: number, watts: number): XEvent => ["VDD Core Power Meter(W)", at, 0, { Power: watts }];
  const counter = (name: string, value: number): XEvent => [
    `VF_CHIP_DIE0_TC_TCS_TC_MISC_TCS_STATS_TCS_STATS_COUNTERS_UNPRIVILEGED_COUNT_${name}`,
    0,
    0,
    { counter_value: value },
  ];
  const lines: Record<string, XEvent[]> = {
    "XLA Ops": [["fusion", 0, 2000, { vdd_energy_j: { real: 0.25 } }]],
    _counters_: [reading(0, 100), reading(1000, 500), reading(1050, 100), reading(2000, 100)],
    sample: [counter("CYCLES", 1000), counter("SCALAR_ALU_INSTRUCTION_0", 500)],
  };
  writeSpace(folder, [
    plane("/device:TPU:0", lines, opStats({ fusion: "loop fusion" }), { device_type_string: "TPU v7x" }),
    plane("/host:tfstreamz", { snapshots: [["TFStreamz Snapshot", 0, 1, { "/tf/runs{kind=eager}": 8 }]] }),
  ]);
}

export const JOBS = { ...FAULTS, program: writeProgram, torch, memory, input, pod, dcn, serving, power };
