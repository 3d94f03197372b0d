// PyTorch jobs on a GPU with stacks, whose losses are known by construction.
import { names, span, times, writeTrace } from "./traces";

const frame = (name: string, at: number, length: number) => span("python_function", name, 100, 100, at, length);
const note = (name: string, at: number, length: number) => span("user_annotation", name, 100, 100, at, length);
const marker = (step: number, at: number, length: number) => note(`ProfilerStep#${step}`, at, length);

/** A function of 8 µs, whose kernel starts 5 µs after it does and ends 5 µs before `length` is over. */
export function work(name: string, op: string, kernel: string, at: number, length: number) {
  const correlation = at + 1;
  return [
    frame(name, at, 8),
    span("cpu_op", op, 100, 100, at + 1, 6),
    span("cuda_runtime", "cudaLaunchKernel", 100, 100, at + 2, 2, { correlation }),
    span("kernel", kernel, 0, 7, at + 5, length - 10, { device: 0, stream: 7, correlation }),
  ];
}

export const forward = (at: number, length: number) => work("model.py(10): forward", "aten::mm", "gemm", at, length);

/** Marked steps of one length, with the events that `body` makes from each one's start. */
export const loop = (steps: number, length: number, body: (at: number) => object[]) => [
  ...names,
  ...times(steps, (step) => [marker(step, step * length, length), ...body(step * length)]),
];

/** Six steps of 10 ms, in each of which the GPU waits 4 ms for `__getitem__`, and then the host for the GPU. */
function starved(folder: string) {
  const step = (at: number) => [
    note("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at, 4000),
    frame("data.py(88): __getitem__", at + 2, 3990),
    ...forward(at + 4000, 6000),
    span("cuda_runtime", "cudaStreamSynchronize", 100, 100, at + 4010, 5987),
  ];
  writeTrace(folder, loop(6, 10_000, step));
}

/** Steps of 10 ms. The rank that is `slow` computes for 9 ms and the others for 3, and its clock is 2.5 ms ahead. */
export function crowd(folder: string, ranks: number, slow: number, steps = 5) {
  for (let rank = 0; rank < ranks; rank++) {
    const [busy, clock] = rank === slow ? [9000, 2500] : [3000, 0];
    const step = (at: number) => [
      ...forward(at, busy),
      ...work("train.py(20): average", "c10d::allreduce_", "ncclDevKernel_AllReduce", at + busy, 10_000 - busy),
    ];
    const shifted = (event: object) => ("ts" in event ? { ...event, ts: Number(event.ts) + clock } : event);
    writeTrace(folder, loop(steps, 10_000, step).map(shifted), rank, ranks);
  }
}

const straggler = (folder: string) => crowd(folder, 2, 1, 8);

const trainStep = (at: number) => [
  ...forward(at, 4000),
  ...work("train.py(30): learn", "autograd::engine::evaluate_function: MmBackward0", "dgemm", at + 4000, 6000),
  note("Optimizer.step#SGD.step", at + 9900, 90),
];

/** Three times: two training steps of 10 ms, then an evaluation. */
function kinds(folder: string, evaluation = 4000) {
  const round = (i: number, at = i * (20_000 + evaluation)) => [
    ...[0, 1].flatMap((j) => [marker(3 * i + j, at + j * 10_000, 10_000), ...trainStep(at + j * 10_000)]),
    marker(3 * i + 2, at + 20_000, evaluation),
    ...forward(at + 20_000, evaluation),
  ];
  writeTrace(folder, [...names, ...times(3, round)]);
}

function unmarked(folder: string) {
  writeTrace(folder, [...names, ...times(8, (step) => trainStep(step * 10_000))]);
}

export const FAULTS = { starved, straggler, kinds, unmarked };
