import { expect, test } from "vitest";
import { clamped, formatSpan, lengthOf, parseSpan, zoomed } from "./span";

test("a span of nanoseconds an hour into a run survives the URL", () => {
  const span = { from: 3.6e9 + 0.125, to: 3.6e9 + 0.25 };
  expect(parseSpan(formatSpan(span))).toEqual(span);
});

test("a malformed span is none", () => {
  for (const text of ["", "1", "2,1", "a,b", "0,Infinity"]) expect(parseSpan(text)).toBeUndefined();
});

test("zooming keeps its anchor in place, and has a limit", () => {
  expect(zoomed({ from: 0, to: 100 }, 0.5, 0.2)).toEqual({ from: 10, to: 60 });
  expect(lengthOf(zoomed({ from: 0, to: 100 }, 1e-30, 0))).toBe(0.01);
});

test("a view is pushed back into the run without changing its length", () => {
  const bounds = { from: 0, to: 100 };
  expect(clamped({ from: 90, to: 120 }, bounds)).toEqual({ from: 70, to: 100 });
  expect(clamped({ from: -50, to: 500 }, bounds)).toBe(bounds);
});
