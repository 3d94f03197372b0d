import { expect, test } from "vitest";
import { framesAround, matchedTime, placeFrames } from "./frames";

const node = (name: string, depth: number, total_us: number) => ({ name, depth, total_us, self_us: 0, hue: 0 });
const frames = placeFrames([node("all", 0, 10), node("a", 1, 6), node("a", 2, 4), node("b", 1, 3), node("c", 2, 1)]);

test("children start where their parent does, and siblings follow one another", () => {
  expect(frames.map(({ left }) => left)).toEqual([0, 0, 0, 6, 6]);
});

test("a focus shows its ancestors and its wide enough descendants", () => {
  expect(framesAround(frames, frames[3]!, 0).map(({ name }) => name)).toEqual(["all", "b", "c"]);
  expect(framesAround(frames, frames[3]!, 0.5).map(({ name }) => name)).toEqual(["all", "b"]);
});

test("a recursive match counts once", () => {
  expect(matchedTime(frames, ({ name }) => name === "a" || name === "c")).toBe(7);
});
