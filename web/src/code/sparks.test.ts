import { expect, test } from "vitest";
import { sparkPaths } from "./sparks";

test("lines share the time axis, fill their own height, and hold their last value", () => {
  const point = (line: number, time_us: number, live_bytes: number) => ({ line, time_us, live_bytes });
  const paths = sparkPaths([point(1, 150, 8), point(1, 100, 4), point(2, 175, 1e9), point(2, 900, 0)], 100, 200);
  expect(paths.get(1)).toBe("M0 14H0.0V7.0H30.0V0.0H60");
  expect(paths.get(2)).toBe("M0 14H45.0V0.0H60.0V14.0H60");
});

test("a run without length and a line without bytes still give numbers", () => {
  expect(sparkPaths([{ line: 1, time_us: 5, live_bytes: 0 }], 5, 5).get(1)).toBe("M0 14H0.0V14.0H60");
});
