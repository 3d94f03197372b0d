import { expect, test } from "vitest";
import { ancestorsOf, buildTree, firstOpen, visibleRows } from "./tree";

//              0  1  2  3  4  5  6
const DEPTHS = [0, 1, 2, 2, 1, 2, 0];
const ALL = new Set(DEPTHS.keys());

test("siblings take the given order, and stay under their parents", () => {
  expect(visibleRows(buildTree(DEPTHS), ALL)).toEqual([0, 1, 2, 3, 4, 5, 6]);
  expect(visibleRows(buildTree(DEPTHS, [6, 5, 4, 3, 2, 1, 0]), ALL)).toEqual([6, 0, 4, 5, 1, 3, 2]);
});

test("whole levels open while they fit", () => {
  const tree = buildTree(DEPTHS);
  expect([3, 4, 7].map((room) => visibleRows(tree, firstOpen(tree, room)).length)).toEqual([2, 4, 7]);
});

test("a match keeps its ancestors and what is below it", () => {
  expect(visibleRows(buildTree(DEPTHS), ALL, new Set([4]))).toEqual([0, 4, 5]);
});

test("a chain of 100,000 rows takes no stack", () => {
  const tree = buildTree(Array.from({ length: 100_000 }, (_, depth) => depth));
  expect(visibleRows(tree, ancestorsOf(tree, [99_999]))).toHaveLength(100_000);
});
