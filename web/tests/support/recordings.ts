// Writes recordings, as `steplens record` does, with round figures. Times are seconds.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { type Field, message, nested } from "./xspace";

/** Time 0, in seconds since 1970. */
export const EPOCH = 1_700_000_000;
export const PID = 100;

const STATES = ["python", "native", "system", "blocked", "gil", "runnable"] as const;
const ROLES = ["main", "launcher", "loader worker", "child"] as const;
type Frame = [file: string, name: string, firstLine: number, line: number];

const ns = (seconds: number) => Math.round(seconds * 1e9);
/** A record whose fields are numbered from 1. */
const record = (number: number, ...values: (number | string)[]) =>
  nested(number, ...values.map((value, i): Field => [i + 1, value]));

class Recording {
  private readonly fields: Field[] = [];
  private stacks = 0;

  source(path: string, text: string) {
    this.fields.push(record(4, path, text));
  }

  /** A process goes by its pid, and a thread by its tid. */
  process(pid: number, role: (typeof ROLES)[number], hasMemory: boolean, ...threads: number[]) {
    const parent = pid === PID ? 0 : PID;
    this.fields.push(
      record(2, pid, pid, parent, "train.py", ROLES.indexOf(role), 0, 1, "3.12.4", 0, ns(1e3), +hasMemory),
    );
    for (const tid of [pid, ...threads]) this.fields.push(record(3, tid, pid, tid, "python"));
  }

  stack(...frames: Frame[]): number {
    return frames.reduce((parent, [file, name, firstLine, line]) => {
      const id = ++this.stacks;
      this.fields.push(record(5, id, file, name, firstLine, 1), record(6, id, parent, id, line));
      return id;
    }, 0);
  }

  /** Stretches one after another, from time 0. */
  run(tid: number, stretches: [stack: number, state: (typeof STATES)[number], seconds: number][]) {
    let at = 0;
    for (const [stack, state, seconds] of stretches) {
      this.fields.push(record(7, tid, stack, STATES.indexOf(state), ns(at), ns(seconds)));
      at += seconds;
    }
  }

  awaits(stack: number, tasks: number, start: number, seconds: number) {
    this.fields.push(record(8, PID, stack, tasks, ns(start), ns(seconds)));
  }

  allocates(stack: number, at: number, { bytes = 0, python = 0, freed = 0, copied = 0 }) {
    this.fields.push(record(9, PID, stack, ns(at), bytes, python, freed, bytes, copied));
  }

  footprint(pid: number, at: number, resident: number, ...live: number[]) {
    this.fields.push(record(10, pid, ns(at), resident, ...live));
  }

  write(folder: string, seconds: number, isFinished = true) {
    const header = record(1, ns(EPOCH), "host0", "python train.py", 100, 1, "0.1.0");
    const progress = record(14, ns(seconds), ns(seconds / 50), 12e6, 2000, 10);
    const body = message([header, ...this.fields, progress, ...(isFinished ? [record(15, 0)] : [])]);
    const numbers = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
    const [opening, marker] = ["\x89steplens\r\n\x1a", "\xb5BLK"].map((text) => Buffer.from(text, "latin1"));
    mkdirSync(folder, { recursive: true });
    const parts = [opening!, numbers(1), marker!, numbers(body.length, crc32(body)), body];
    writeFileSync(join(folder, "job.steplens"), Buffer.concat(parts));
  }
}

const TRAIN = `"""Trains.

def not_code(): # <img src=x>
"""

def crunch(n):
    cold = 1
    total = sum(n)
    return f"""
if {slow(total)} else
"""

def hoard():
    KEPT.append(bytearray(N))
    return bytes(KEPT[0])

async def fetch():
    await sleep(1)

crunch(9)
hoard()
time.sleep(1)
`;

/** Ten seconds of a main thread, beside a thread that wants the GIL and a loader's worker. */
export function writeRecording(folder: string, hasMemory = true) {
  const job = new Recording();
  job.source("/job/train.py", TRAIN);
  job.source("/job/data.py", "def load():\n    return decode()\n");
  job.process(PID, "main", hasMemory, 101);
  job.process(200, "loader worker", false);
  const top = (line: number): Frame => ["/job/train.py", "<module>", 1, line];
  const crunch = (line: number) => job.stack(top(20), ["/job/train.py", "crunch", 6, line]);
  const hoard = (line: number) => job.stack(top(21), ["/job/train.py", "hoard", 13, line]);
  const [leak, copy] = [hoard(14), hoard(15)];
  job.run(PID, [
    [crunch(7), "python", 0.01],
    [crunch(8), "python", 2.99],
    [crunch(8), "gil", 1],
    [crunch(10), "native", 2],
    [leak, "system", 1],
    [copy, "native", 2],
    [job.stack(top(22)), "blocked", 1],
  ]);
  const load = job.stack(["/job/data.py", "load", 1, 2]);
  job.run(101, [
    [load, "gil", 3],
    [load, "python", 1],
  ]);
  job.run(200, [[load, "native", 0.5]]);
  job.awaits(job.stack(["/job/train.py", "fetch", 17, 18]), 3, 1, 2);
  for (let second = 1; second <= 10; second++) {
    if (hasMemory) job.allocates(leak, second, { bytes: 50e6, python: 10e6 });
    if (hasMemory) job.allocates(copy, second, { bytes: 400e6, python: 400e6, freed: 400e6, copied: 400e6 });
    job.footprint(PID, second, 100e6 + 50e6 * second, ...(hasMemory ? [50e6 * second] : []));
    job.footprint(200, second, 80e6);
  }
  job.write(folder, 10);
}

/** A recording that is still being written, with a sample for each of its seconds. */
export function writeUnfinished(folder: string, seconds: number) {
  const job = new Recording();
  job.process(PID, "main", false);
  const stack = job.stack(["/job/train.py", "<module>", 1, 1]);
  job.run(
    PID,
    Array.from({ length: seconds }, () => [stack, "python", 1]),
  );
  job.write(folder, seconds, false);
}

export const LONG_LINES = 20_000;

/** A file of more than a megabyte, in which every line has some time, and the last but one most. */
export function writeLongRecording(folder: string) {
  const job = new Recording();
  const line = (i: number) =>
    i % 4 ? `    value_${i} = combine(first_${i}, "second") if ready else None` : `def f${i}():`;
  job.source("/job/long.py", Array.from({ length: LONG_LINES }, (_, i) => `${line(i)}  # ${i + 1}\n`).join(""));
  job.process(PID, "main", false);
  const stretch = (i: number) => job.stack(["/job/long.py", `f${i - (i % 4)}`, i - (i % 4) + 1, i + 1]);
  job.run(
    PID,
    Array.from({ length: LONG_LINES }, (_, i) => [stretch(i), "python", i === LONG_LINES - 2 ? 5 : 0.001]),
  );
  job.write(folder, 25);
}
