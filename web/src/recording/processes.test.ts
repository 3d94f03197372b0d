import { expect, test } from "vitest";
import { byProcess, carriedForward, processName } from "./processes";

test("threads add up to their processes, which keep their rank, role and pid", () => {
  const threads = [
    { rank: 1, pid: 7, role: "main", process: "train.py", python_us: 1, wait_us: 90 },
    { rank: 1, pid: 7, role: "main", process: "train.py", python_us: 2, wait_us: null },
    { rank: 2, pid: 7, role: "loader worker", process: "train.py", python_us: 5, wait_us: 0 },
    { rank: null, pid: 3, role: "launcher", process: "torchrun", python_us: 0, wait_us: 1 },
  ];
  expect(byProcess(threads).map((row) => [processName(row, true), row.python_us, row.wait_us])).toEqual([
    ["rank 2, loader worker, pid 7", 5, 0],
    ["rank 1, train.py, pid 7", 3, 90],
    ["launcher, pid 3", 0, 1],
  ]);
});

test("a figure holds until it changes, and is unknown before its first point", () => {
  const points = [
    { a: 1, b: null },
    { a: null, b: 0 },
    { a: 2, b: null },
  ];
  expect(carriedForward(points, ["a", "b"])).toEqual([
    { a: 1, b: null },
    { a: 1, b: 0 },
    { a: 2, b: 0 },
  ]);
});
