import { expect, test } from "vitest";
import { bytes, commonFolder, duration, formatTick, moment, parseTime, roundStep, signed, title } from "./format";

test("a duration has three digits in the largest unit that fits", () => {
  expect([0, 0.004, 26.618, 999.7, 222_442, 3.6e9].map(duration)).toEqual([
    "0",
    "4 ns",
    "26.6 µs",
    "1.00 ms",
    "222 ms",
    "3600 s",
  ]);
  expect([12, 1_500_000].map(bytes)).toEqual(["12 B", "1.50 MB"]);
});

test("a moment has the digits that its resolution needs", () => {
  expect(moment(1_500_000, 100_000)).toBe("1.5 s");
  expect(moment(1_500_020, 20)).toBe("1.50002 s");
  expect(moment(200_000, 50_000)).toBe("200 ms");
});

test("a time is read with or without a unit", () => {
  expect(["1.5s", "20 ms", "7us", "7", "0"].map(parseTime)).toEqual([1.5e6, 20_000, 7, 7, 0]);
  expect(["", "soon", "1h"].map(parseTime)).toEqual([undefined, undefined, undefined]);
});

test("steps are round, and titles keep acronyms", () => {
  expect([0.03, 1, 1.1, 600].map(roundStep)).toEqual([0.05, 1, 2, 1000]);
  expect(title("hlo-ops")).toBe("HLO ops");
});

test("a tick drops the zeros after the point, and no others", () => {
  const ticks = [
    formatTick(1e13, "flops/s"),
    formatTick(1.5e6, "bytes"),
    formatTick(1, "fraction"),
    formatTick(0.05, "real"),
    formatTick(2.05, "watts"),
  ];
  expect(ticks).toEqual(["10 TFLOP/s", "1.5 MB", "100%", "0.05", "2.05 W"]);
});

test("a change has its sign, unless it is none", () => {
  expect([1500, -20, 0].map((us) => signed(us, duration))).toEqual(["+1.50 ms", "−20.0 µs", "0"]);
});

test("a common folder is made of whole names, and leaves each path something", () => {
  expect(commonFolder(["/logs/run1/a", "/logs/run12/a"])).toBe("/logs/");
  expect(commonFolder(["logs/a/b", "logs/a"])).toBe("logs/");
  expect(commonFolder(["a/x", "b/x"])).toBe("");
});
