import { expect, test } from "vitest";
import type { Column } from "../types";
import { queryRows, toCsv } from "./table";

const columns: Column[] = [
  { name: "name", unit: "text", about: "", detail: false },
  { name: "total_us", unit: "us", about: "", detail: false },
];
const rows = [
  ["Add one", null],
  ["add two", 10],
  ["mul", 9],
];
const names = (query: object) => queryRows(rows, columns, query).map(([name]) => name);

test("nulls come last in either order", () => {
  expect(names({ sort: "total_us", order: "asc" })).toEqual(["mul", "add two", "Add one"]);
  expect(names({ sort: "total_us", order: "desc" })).toEqual(["add two", "mul", "Add one"]);
});

test("a filter needs every word, in any case", () => {
  expect(names({ filter: "ONE add" })).toEqual(["Add one"]);
});

test("CSV quotes text and defuses formulas, but not negative numbers", () => {
  expect(
    toCsv(
      [
        ["=1+1", -1],
        ['a,"b"', null],
      ],
      columns,
    ),
  ).toBe(`name,total_us\n'=1+1,-1\n"a,""b""",\n`);
});
