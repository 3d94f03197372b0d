// Reduces the one very wide reply of an exported page to the pixels of a view.
import { firstEndingAfter, FULL_DENSITY, type Item } from "../items";

/** Stored pixels from `left` on become `width` pixels, `scale` for each. */
export interface Viewport {
  left: number;
  scale: number;
  width: number;
}

/** Items that share a pixel merge, so that none vanishes. */
export function reduceItems(items: Item[], { left, scale, width }: Viewport): Item[] {
  const reduced: Item[] = [];
  let covered = 0;
  for (let i = firstEndingAfter(items, left); i < items.length; i++) {
    const item = items[i]!;
    const [from, to] = [(item.start - left) * scale, (item.end - left) * scale];
    if (from >= width) break;
    const start = Math.max(0, Math.floor(from));
    const end = Math.min(width, Math.max(start + 1, Math.floor(to)));
    const last = reduced.at(-1);
    const cover = (to - from) * (item.density / FULL_DENSITY || 1);
    if (last && end <= last.end) {
      covered += cover;
      const eighths = Math.ceil((FULL_DENSITY * covered) / (last.end - last.start));
      last.density = Math.min(FULL_DENSITY, Math.max(1, eighths));
      last.name = 0;
    } else {
      reduced.push({ ...item, start: Math.max(start, last?.end ?? 0), end });
      covered = cover;
    }
  }
  return reduced;
}

export function reducePoints(points: number[], { left, scale, width }: Viewport): number[] {
  const reduced: number[] = [];
  for (let i = 0; i < points.length; i += 4) {
    const exact = Math.floor((points[i]! - left) * scale);
    if (exact >= width) break;
    const [least, greatest, last] = [points[i + 1]!, points[i + 2]!, points[i + 3]!];
    const at = reduced.length - 4;
    if (exact < 0) reduced.splice(0, 4, 0, last, last, last);
    else if (reduced[at] !== exact) reduced.push(exact, least, greatest, last);
    else reduced.splice(at + 1, 3, Math.min(reduced[at + 1]!, least), Math.max(reduced[at + 2]!, greatest), last);
  }
  return reduced;
}
