import { expect, test } from "vitest";
import { furthest, gridOf, heatOf, tellingColumn } from "./grid";

/** 100 ranks of 9 steps of 1 ms, which compute for about 500 µs and wait for the rest. */
function job(extra: (rank: number, step: number) => number) {
  const rows = Array.from({ length: 900 }, (_, i) => {
    const [rank, step] = [Math.floor(i / 9), i % 9];
    const compute = 500 + ((rank * 7 + step * 3) % 5) + extra(rank, step);
    return { rank, step, duration_us: 1000, compute_us: compute, comm_exposed_us: 1000 - compute, idle_us: null };
  });
  return gridOf(rows);
}

test("a steady straggler has the full colour beside a far longer stall", () => {
  const grid = job((rank, step) => (rank === 70 ? 200 : rank === 3 && step === 4 ? 9000 : 0));
  expect(tellingColumn(grid)).toBe("compute_us");
  const heat = heatOf(grid, "compute_us");
  expect(heat.standouts).toEqual([{ rank: 70, excess: 200 }]);
  expect(heat.full).toBe(200);
  expect(furthest(heat, { rank: 64, step: 2 }, { rank: 64, step: 1 })).toEqual({ rank: 70, step: 2 });
  expect(heatOf(grid, "comm_exposed_us").standouts).toEqual([{ rank: 70, excess: -200 }]);
});

test("noise stays pale, and a step that is slow everywhere shows only against the whole run", () => {
  const grid = job((_, step) => (step === 0 ? 300 : 0));
  expect(tellingColumn(grid)).toBe("duration_us");
  expect(heatOf(grid, "compute_us")).toMatchObject({ standouts: [], full: 50 });
  expect(heatOf(grid, "compute_us").excess[1]![0]).toBe(0);
  expect(heatOf(grid, "compute_us", false).excess[1]![0]).toBe(300);
});

test("what is unknown or missing is never taken for zero", () => {
  const grid = gridOf([
    { rank: 8, step: 2, duration_us: 10, idle_us: null },
    { rank: 2, step: 1, duration_us: 10, idle_us: 4 },
  ]);
  expect([grid.ranks, grid.steps]).toEqual([
    [2, 8],
    [1, 2],
  ]);
  expect(heatOf(grid, "idle_us").excess.flat()).toEqual([0, NaN, NaN, NaN]);
});
