// Writes XSpace files. Times are microseconds.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import protobuf from "protobufjs";

/** A whole number is a varint, `{ real }` a double, and anything else has a length. */
type FieldValue = number | { real: number } | string | Uint8Array;
export type Field = [number: number, value: FieldValue];
export type Stats = Record<string, FieldValue>;
export type XEvent = [name: string, start: number, duration: number, stats?: Stats];

export function message(fields: Field[]): Uint8Array {
  const writer = protobuf.Writer.create();
  for (const [number, value] of fields) {
    if (typeof value === "number") writer.uint32(number << 3).int64(value);
    else if (typeof value === "string") writer.uint32((number << 3) | 2).string(value);
    else if ("real" in value) writer.uint32((number << 3) | 1).double(value.real);
    else writer.uint32((number << 3) | 2).bytes(value);
  }
  return writer.finish();
}

export const nested = (number: number, ...fields: Field[]): Field => [number, message(fields)];
export const repeated = (number: number, values: FieldValue[]) => values.map((value): Field => [number, value]);

const idIn = (ids: Map<string, number>, name: string) => ids.get(name) ?? ids.set(name, ids.size + 1).size;
const statField = (value: FieldValue) =>
  typeof value === "number" ? 4 : typeof value === "string" ? 5 : "real" in value ? 2 : 6;

/** `shared` has the stats of all events of a name, and `own` those of the plane. */
export function plane(
  name: string,
  lines: Record<string, XEvent[]>,
  shared: Record<string, Stats> = {},
  own: Stats = {},
): Field {
  const [eventIds, statIds] = [new Map<string, number>(), new Map<string, number>()];
  const stats = (number: number, values: Stats = {}) =>
    Object.entries(values).map(([key, value]) => nested(number, [1, idIn(statIds, key)], [statField(value), value]));
  const event = ([name, start, duration, values]: XEvent) =>
    nested(4, [1, idIn(eventIds, name)], [2, start * 1e6], [3, duration * 1e6], ...stats(4, values));
  const entry = (number: number, id: number, ...fields: Field[]) =>
    nested(number, [1, id], nested(2, [1, id], ...fields));

  const body = Object.entries(lines).map(([line, events], i) => nested(3, [1, i + 1], [2, line], ...events.map(event)));
  for (const key of Object.keys(shared)) idIn(eventIds, key);
  body.push(
    ...stats(6, own),
    ...[...eventIds].map(([key, id]) => entry(4, id, [2, key], [4, key], ...stats(5, shared[key]))),
  );
  return nested(1, [2, name], ...body, ...[...statIds].map(([key, id]) => entry(5, id, [2, key])));
}

export function writeSpace(folder: string, planes: Field[], host = "host0") {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${host}.xplane.pb`), message(planes));
}
