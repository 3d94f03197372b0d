// Small traces in PyTorch's format, with round times, so that tests can name what lies where.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const START = 1_000_000;
export const STEP_US = 1000;
const STEPS = 4;

export const span = (cat: string, name: string, pid: number, tid: number, at: number, dur: number, args = {}) => ({
  ph: "X",
  cat,
  name,
  pid,
  tid,
  ts: START + at,
  dur,
  args,
});
const threadName = (pid: number, tid: number, name: string) => ({
  ph: "M",
  name: "thread_name",
  pid,
  tid,
  args: { name },
});
const processName = (pid: number, name: string) => ({ ph: "M", name: "process_name", pid, tid: 0, args: { name } });

/** An op of 150 µs on the main thread, which launches a kernel that starts 100 µs after the op does. */
export function launch(op: string, kernel: string, at: number, length: number, more = {}) {
  const correlation = at + 1;
  return [
    span("cpu_op", op, 100, 100, at, 150, { "Input Dims": [[64, 32]] }),
    span("cuda_runtime", "cudaLaunchKernel", 100, 100, at + 20, 40, { correlation }),
    span("kernel", kernel, 0, 7, at + 100, length, { device: 0, stream: 7, correlation, grid: [64, 1, 1], ...more }),
  ];
}

export const times = <T>(count: number, make: (i: number) => T[]) =>
  Array.from({ length: count }, (_, i) => make(i)).flat();
export const names = [
  processName(100, "trainer"),
  threadName(100, 100, "main"),
  processName(0, "GPU 0"),
  threadName(0, 7, "stream 7"),
];

/** In each step `gemm` runs from 100 to 400 µs, `relu` from 450 to 500, and an all-reduce from 700 to 900. */
export function training(rank = 0): object[] {
  const steps = times<object>(STEPS, (step) => {
    const at = step * STEP_US;
    return [
      span("user_annotation", `ProfilerStep#${step}`, 100, 100, at, STEP_US),
      ...launch("aten::mm", "gemm", at, 300),
      ...launch("aten::relu", "relu", at + 350, 50),
      ...launch("c10d::allreduce_", "ncclDevKernel_AllReduce", at + 600, 200),
      { ph: "C", name: "queue", pid: 100, tid: 100, ts: START + at, args: { length: 10 + step + rank } },
    ];
  });
  return [...names, ...steps, { ph: "i", s: "t", name: "checkpoint", pid: 100, tid: 100, ts: START + 2950 }];
}

/** Training beside a stack 60 deep, 30 quiet threads, and 3,000 ops of 10 ns, each with its own name. */
export function crowded(): object[] {
  return [
    ...training(),
    threadName(100, 101, "deep"),
    ...times(60, (i) => [span("python_function", `frame ${i}`, 100, 101, i, 3000 - 2 * i)]),
    threadName(100, 102, "ticks"),
    ...times(3000, (i) => [span("cpu_op", `tick ${String(i).padStart(4, "0")}`, 100, 102, i, 0.01)]),
    ...times<object>(30, (i) => [
      threadName(100, 200 + i, `worker ${i}`),
      span("cpu_op", `chore ${i}.`, 100, 200 + i, 500, 100),
    ]),
  ];
}

export const MARKUP = ["<img src=x onerror=alert(1)>", "</script><b>注意力", "=1+1", "constructor"];

export function markup(): object[] {
  return [...names, ...MARKUP.flatMap((name, i) => launch(name, name, i * 200, 90))];
}

/** The file appears whole, as it must for a server that is watching. */
export function writeTrace(folder: string, traceEvents: object[], rank = 0, ranks = 1) {
  const path = join(folder, `rank-${rank}.json`);
  const partial = join(folder, ".partial");
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    partial,
    JSON.stringify({ schemaVersion: 1, distributedInfo: { rank, world_size: ranks }, traceEvents }),
  );
  renameSync(partial, path);
}
