import { expect, test } from "vitest";
import { matchingNames } from "./names";

const names = ["add", "elementwise<Add<float>…>", "elementwise<Mul<float>…>"];

test("a part of a name finds every name that holds it", () => {
  expect(matchingNames(names, "ADD")).toEqual([true, true, false]);
  expect(matchingNames(names, "padding")).toEqual([false, false, false]);
});

test("a kernel's whole name finds its shortened one", () => {
  expect(matchingNames(names, "void at::elementwise<4, at::Add<float>, char*>(int)")).toEqual([false, true, false]);
  expect(matchingNames(names, "void other<int>(int)")).toEqual([false, false, false]);
});
