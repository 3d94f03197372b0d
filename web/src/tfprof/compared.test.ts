import { expect, test } from "vitest";
import type { TableInfo } from "../data/types";
import { compared } from "./compared";

const table = { name: "tfprof-scope", columns: [] } as unknown as TableInfo;
const rows = (...entries: [number, string, number][]) =>
  entries.map(([depth, name, total_micros]) => ({ depth, name, total_micros }));

test("rows are joined by their paths, with the greatest change first", () => {
  const base = rows([0, "root", 30], [1, "a", 20], [2, "x", 20], [1, "gone", 10]);
  const now = rows([0, "root", 28], [1, "a", 21], [2, "x", 21], [1, "x", 4], [1, "x", 3]);
  const joined = compared(table, base, now, ["micros"]).rows;
  expect(joined.map((row) => [row.depth, row.name, row.base_micros, row.new_micros, row.change_in_micros])).toEqual([
    [0, "root", 30, 28, -2],
    [1, "gone", 10, null, -10],
    [1, "x", null, 4, 4],
    [1, "x", null, 3, 3],
    [1, "a", 20, 21, 1],
    [2, "x", 20, 21, 1],
  ]);
});
