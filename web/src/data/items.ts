// The packed rows of a timeline reply.

export const HUES = 16;
export const INSTANT_HUE = 11;
export const FULL_DENSITY = 8;

/** One event, or several merged, in the pixels of its reply. */
export interface Item {
  start: number;
  end: number;
  hue: number;
  /** 0 for a single event; otherwise how many eighths of the item its events cover. */
  density: number;
  /** A position in the reply's names, from 1; 0 if it has none. */
  name: number;
}

export function unpack(row: number[]): Item[] {
  const items: Item[] = [];
  let end = 0;
  for (let i = 0; i < row.length; i += 4) {
    const start = end + row[i]!;
    end = start + row[i + 1]!;
    const style = row[i + 2]!;
    items.push({ start, end, hue: style % HUES, density: Math.floor(style / HUES), name: row[i + 3]! });
  }
  return items;
}

export function pack(items: Item[]): number[] {
  return items.flatMap((item, i) => [
    item.start - (items[i - 1]?.end ?? 0),
    item.end - item.start,
    item.hue + HUES * item.density,
    item.name,
  ]);
}

/** The position of the first item that ends after `pixel`. */
export function firstEndingAfter(items: Item[], pixel: number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (items[middle]!.end > pixel) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The position of the item nearest to `pixel`, if one is within `reach`. */
export function nearest(items: Item[], pixel: number, reach: number): number | undefined {
  const next = firstEndingAfter(items, pixel);
  const ahead = Math.max(0, (items[next]?.start ?? Infinity) - pixel);
  const behind = pixel - (items[next - 1]?.end ?? -Infinity);
  if (items.length === 0 || Math.min(ahead, behind) > reach) return undefined;
  return ahead <= behind ? next : next - 1;
}
