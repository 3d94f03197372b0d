import { expect, test } from "vitest";
import type { Track } from "../data/types";
import { type Choices, layOut, ROW_HEIGHT, rowAt, rowHeight, rowOffset, type TrackLane } from "./layout";

const track = (id: number, kind: Track["kind"], events: number): Track => ({
  id,
  name: `t${id}`,
  kind,
  rows: 1,
  events,
});
const none: Choices = { pins: new Set(), open: new Set(), shut: new Set(), filter: "" };
// Each stream is busier than the one before it, and is followed by a derived track.
const tracks = Array.from({ length: 10 }, (_, i) => [track(2 * i, "spans", i), track(2 * i + 1, "derived", 0)]).flat();
const keys = (choices: Partial<Choices>) =>
  layOut([{ name: "GPU", clock_offset_us: 0, rank: 12, tracks }], { ...none, ...choices }).lanes.map(
    (lane) => lane.key,
  );

test("the quietest streams are left out with their derived tracks, until asked for", () => {
  expect(keys({}).slice(0, 3)).toEqual(["g0", "4", "5"]);
  expect(keys({}).at(-1)).toBe("g0+");
  expect(keys({ open: new Set(["g0"]) }).slice(0, 3)).toEqual(["g0", "0", "1"]);
});

test("a pinned track comes first, whatever hides its group", () => {
  expect(keys({ pins: new Set(["3"]), shut: new Set(["g0"]) })).toEqual(["3", "g0"]);
});

test("a filter needs every word, and a rank matches whole", () => {
  expect(keys({ filter: "gpu T0 rank:12" })).toEqual(["g0", "0"]);
  expect(keys({ filter: "rank:1" })).toEqual([]);
});

test.each([true, false])("a squeezed track's rows fill its lane and are found again; sampled: %s", (sampled) => {
  const deep = { ...track(0, "spans", 1), rows: 70, sampled };
  const lane = layOut([{ name: "", clock_offset_us: 0, rank: 0, tracks: [deep] }], none).lanes[1] as TrackLane;
  const rows = Array.from({ length: 70 }, (_, row) => row);
  expect(rows.map((row) => rowAt(lane, rowOffset(lane, row) + rowHeight(lane, row) / 2))).toEqual(rows);
  expect(rowOffset(lane, 70) + rowOffset(lane, 0)).toBeCloseTo(lane.height);
  expect(rowHeight(lane, 0) === ROW_HEIGHT).toBe(sampled);
});
