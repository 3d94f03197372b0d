// Numbers as people read them.
import type { Unit, Value } from "../data/types";

type Scale = [size: number, suffix: string][];

const TIME: Scale = [
  [1e6, "s"],
  [1e3, "ms"],
  [1, "µs"],
  [1e-3, "ns"],
];
const decimalScale = (suffixes: string[]): Scale =>
  suffixes.map<Scale[0]>((suffix, i) => [1000 ** i, suffix]).reverse();
const BYTES = decimalScale(["B", "kB", "MB", "GB", "TB", "PB"]);
const FLOPS = decimalScale(["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"]);
const WATTS: Scale = [...decimalScale(["W", "kW", "MW"]), [1e-3, "mW"]];
const JOULES: Scale = [...decimalScale(["J", "kJ", "MJ"]), [1e-3, "mJ"], [1e-6, "µJ"], [1e-9, "nJ"]];
const PLAIN = decimalScale(["", "k", "M", "G", "T", "P"]);

/** The unit in which `value`, once rounded to three digits, is at least 1. */
const unitFor = (value: number, scale: Scale) =>
  scale.find(([size]) => Math.abs(value) >= size * 0.9995) ?? scale.at(-1)!;

function scaled(value: number, scale: Scale): string {
  if (value === 0) return "0";
  const [size, suffix] = unitFor(value, scale);
  const number = value / size;
  const whole = Math.abs(number) >= 99.95 || (size === scale.at(-1)![0] && Number.isInteger(number));
  return `${whole ? number.toFixed(0) : number.toPrecision(3)} ${suffix}`.trim();
}

export const duration = (us: number) => scaled(us, TIME);
export const bytes = (size: number) => scaled(size, BYTES);
export const compact = (value: number) => scaled(value, PLAIN);
export const count = (value: number) => value.toLocaleString("en-US");
export const percent = (fraction: number) => `${(fraction * 100).toFixed(1)}%`;
export const signed = (value: number, format: (value: number) => string) =>
  (value > 0 ? "+" : value < 0 ? "−" : "") + format(Math.abs(value));
export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text: string) => capital(text) + (text.endsWith(".") ? "" : ".");

/** A moment, with enough digits to tell it from one `resolution` microseconds away. */
export function moment(us: number, resolution: number): string {
  if (us === 0) return "0";
  const [size, suffix] = unitFor(us, TIME);
  const digits = Math.min(12, Math.max(0, Math.ceil(Math.log10(size / resolution) - 1e-9)));
  return `${(us / size).toFixed(digits)} ${suffix}`;
}

/** Reads `1.5s`, `20 ms` or a bare number of microseconds. */
export function parseTime(text: string): number | undefined {
  const match = /^(\d+\.?\d*|\.\d+)\s*(s|ms|us|µs|ns)?$/.exec(text.trim());
  if (!match) return undefined;
  const suffix = (match[2] ?? "µs").replace("u", "µ");
  return Number(match[1]) * TIME.find((unit) => unit[1] === suffix)![0];
}

const FORMATS: Partial<Record<Unit, (value: number) => string>> = {
  us: duration,
  bytes,
  count,
  fraction: percent,
  flops: (flops) => scaled(flops, FLOPS),
  "flops/s": (rate) => (rate ? `${scaled(rate, FLOPS)}/s` : "0"),
  "bytes/s": (rate) => (rate ? `${bytes(rate)}/s` : "0"),
  watts: (watts) => scaled(watts, WATTS),
  joules: (joules) => scaled(joules, JOULES),
  real: (value) => (Math.abs(value) >= 1000 ? compact(value) : String(Number(value.toPrecision(3)))),
};

/** Whether values of the unit are amounts, which have bars and sort largest first. */
export const isAmount = (unit: Unit) => unit in FORMATS;

export function formatValue(value: Value, unit: Unit): string {
  if (value === null) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return value;
  return (FORMATS[unit] ?? String)(value);
}

/** A round value on an axis, without the zeros that a measurement would keep. */
export const formatTick = (value: number, unit: Unit) =>
  formatValue(value, unit).replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, "$1");

/** The end of a long path to a file or an op, which is the part that tells it from others. */
export const shortPath = (path: string) => (path.length > 36 ? path.replace(/^.+(?=\/[^/]*\/[^/]*$)/, "…") : path);

/** The folders that all paths begin with, up to and with a slash. */
export function commonFolder([first = "", ...others]: string[]): string {
  const folders = first.split("/").slice(0, -1);
  const starts = folders.map((_, i) => `${folders.slice(0, i + 1).join("/")}/`);
  return starts.findLast((start) => others.every((path) => path.startsWith(start))) ?? "";
}

/** A column's name as a heading. */
export const columnLabel = (name: string) =>
  name
    .replace(/_(us|bytes|watts|joules)$/, "")
    .replace(/_fraction$/, " %")
    .replace(/_per_s$/, "/s")
    .replaceAll("_", " ");

/** The least of 1, 2 or 5 times a power of ten that is at least `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** A table's name as a heading. */
export const title = (name: string) =>
  name
    .replaceAll("-", " ")
    .replace(/\b(hlo|gpu|tpu|xla|dcn|tf)\b/g, (acronym) => acronym.toUpperCase())
    .replace(/^./, (first) => first.toUpperCase());
