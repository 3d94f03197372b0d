import { expect, test } from "vitest";
import { sharing } from "./sharing";

test("a request is shared while it is under way, and cancelled when the last has left", async () => {
  const shared = sharing<number>();
  const started: AbortSignal[] = [];
  const load = (signal: AbortSignal) => Promise.resolve(started.push(signal));
  const [first, second] = [new AbortController(), new AbortController()];
  const results = [shared("a", load, first.signal), shared("a", load, second.signal), shared("b", load)];
  first.abort();
  expect(started[0]!.aborted).toBe(false);
  second.abort();
  expect(started[0]!.aborted).toBe(true);
  expect(await Promise.all([...results, shared("a", load)])).toEqual([1, 1, 2, 3]);
  expect(await shared("b", load)).toBe(4);
});
