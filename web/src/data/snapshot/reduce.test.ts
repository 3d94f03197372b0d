import { expect, test } from "vitest";
import { pack, unpack } from "../items";
import { reduceItems, reducePoints } from "./reduce";

const row = Array.from({ length: 500 }, (_, i) => [(i * 37) % 101, 1 + ((i * 53) % 211), i % 8, 1]).flat();
const items = unpack(row);

test("packing undoes unpacking", () => {
  expect(pack(items)).toEqual(row);
});

test.each([0.0003, 0.01, 0.7, 9])("at a scale of %f no event vanishes and none overlap", (scale) => {
  const [left, width] = [1234.5, 300];
  const reduced = reduceItems(items, { left, scale, width });
  reduced.forEach((item, i) => {
    expect(item.start).toBeGreaterThanOrEqual(reduced[i - 1]?.end ?? 0);
    expect(item.end).toBeGreaterThan(item.start);
  });
  for (const { start, end } of items.filter((item) => item.end > left && (item.start - left) * scale < width)) {
    const [from, to] = [(start - left) * scale, (end - left) * scale];
    expect(reduced.some((item) => item.start <= to && item.end >= from)).toBe(true);
  }
});

test("merged events lose their name and gain a density", () => {
  const sparse = unpack([0, 1, 0, 1, 10, 1, 0, 2]);
  expect(reduceItems(sparse, { left: 0, scale: 0.01, width: 5 })).toEqual([
    { start: 0, end: 1, hue: 0, density: 1, name: 0 },
  ]);
});

test("a counter starts with its earlier value, and keeps a spike", () => {
  const points = [0, 1, 1, 1, 50, 2, 2, 2, 120, 9, 9, 9, 125, 3, 3, 3, 900, 7, 7, 7];
  expect(reducePoints(points, { left: 100, scale: 0.1, width: 10 })).toEqual([0, 2, 2, 2, 2, 3, 9, 3]);
});
