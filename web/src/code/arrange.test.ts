import { expect, test } from "vitest";
import type { Row } from "../data/rows";
import { arrange, hotRows } from "./arrange";
import { summedBy } from "./costs";
import { measureNamed, measuresOf } from "./measures";

const ROWS: Row[] = [
  { line: 3, function: "f", python_us: 900, wait_us: 0, alloc_bytes: 0 },
  { line: 4, function: "f", python_us: 5, wait_us: 0, alloc_bytes: 1 },
  { line: 8, function: "g", python_us: 0, wait_us: 1e9, alloc_bytes: 0 },
  { line: 12, function: "f", python_us: 1, wait_us: 0, alloc_bytes: 5000 },
  { line: 20, function: "<module>", python_us: 0, wait_us: 0, alloc_bytes: 2, leak: true },
];
const FUNCTIONS: Row[] = Object.entries({ 1: "<module>", 2: "f", 6: "g", 10: "f", 15: "h" }).map(([line, name]) => ({
  line: Number(line),
  function: name,
}));
const ALL = { rows: ROWS, functions: FUNCTIONS, length: 20, hotOnly: false };
const headings = (rows: Row[], sort = "") => measuresOf(rows, sort).map(({ heading }) => heading);

test("a line is hot by any column or by a leak, and a thread that only waits hides no work", () => {
  expect(hotRows(ROWS).map(({ line }) => line)).toEqual([3, 8, 12, 20]);
});

test("hot lines come under their own functions, if there is text to show for those", () => {
  expect(arrange(ALL)).toHaveLength(20);
  expect(arrange({ ...ALL, hotOnly: true })).toEqual([2, 3, 6, 8, 10, 12, 20]);
  expect(arrange({ ...ALL, hotOnly: true, length: undefined })).toEqual([3, 8, 12, 20]);
});

test("sorting keeps the lines that have something in the column", () => {
  const by = measureNamed("alloc_bytes")!;
  expect(arrange({ ...ALL, order: { by, ascending: false } })).toEqual([12, 20, 4]);
  expect(arrange({ ...ALL, hotOnly: true, order: { by, ascending: true } })).toEqual([20, 12]);
});

test("columns appear only with data", () => {
  expect(headings([{ python_us: 1, alloc_bytes: null, copy_bytes: 0, leak: false, nrt_us: null }])).toEqual(["Time"]);
  expect(headings(ROWS)).toEqual(["Time", "Allocated", "Leak"]);
  expect(headings(ROWS, "python_us")).toEqual(["Python", "Allocated", "Leak"]);
  expect(headings([{ device_us: 1, native_us: 1, neuroncore_us: 1 }])).toEqual(["Device", "Host", "NC time"]);
});

test("rows of one line add up their amounts, and keep their highest level and any leak", () => {
  const rows = [
    { source: "a:1", line: 1, python_us: 2, system_us: null, peak_bytes: 7, leak: false },
    { source: "a:1", line: 1, python_us: 3, system_us: null, peak_bytes: 4, leak: true },
  ];
  expect(summedBy(rows, "source")).toEqual([{ ...rows[0], python_us: 5, leak: true }]);
});
