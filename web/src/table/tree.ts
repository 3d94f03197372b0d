// A tree whose rows come in depth-first order. Nothing recurses, since a trace decides how deep it is.

export interface Tree {
  depths: number[];
  /** -1 for a root. */
  parents: number[];
  roots: number[];
  children: number[][];
}

/** `order` has every row, in the order that siblings are to take. */
export function buildTree(depths: number[], order: Iterable<number> = depths.keys()): Tree {
  const path: number[] = [];
  const parents = depths.map((depth, row) => {
    while (path.length && depths[path.at(-1)!]! >= depth) path.pop();
    path.push(row);
    return path.at(-2) ?? -1;
  });
  const roots: number[] = [];
  const children = depths.map((): number[] => []);
  for (const row of order) (children[parents[row]!] ?? roots).push(row);
  return { depths, parents, roots, children };
}

/** The rows that have any of `rows` below them. */
export function ancestorsOf({ parents }: Tree, rows: Iterable<number>): Set<number> {
  const found = new Set<number>();
  for (const row of rows) {
    for (let above = parents[row]!; above >= 0 && !found.has(above); above = parents[above]!) found.add(above);
  }
  return found;
}

/** The rows to open at first: as many whole levels as keep the list within `room` rows, and at least a lone root. */
export function firstOpen({ roots, children }: Tree, room: number): Set<number> {
  const open = new Set<number>();
  let shown = roots.length;
  for (let level = roots; level.length;) {
    const below = level.flatMap((row) => children[row]!);
    shown += below.length;
    if (shown > room && level.length > 1) break;
    for (const row of level) open.add(row);
    level = below;
  }
  return open;
}

/** The rows in sight, from the top. With `matches`, only those, what leads to them and what is below them. */
export function visibleRows(tree: Tree, open: Set<number>, matches?: Set<number>): number[] {
  const leads = matches && ancestorsOf(tree, matches);
  const visible: number[] = [];
  const pending = tree.roots.toReversed().map((row) => ({ row, free: !matches }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const free = next.free || !!matches?.has(next.row);
    if (!free && !leads?.has(next.row)) continue;
    visible.push(next.row);
    if (open.has(next.row)) for (const row of tree.children[next.row]!.toReversed()) pending.push({ row, free });
  }
  return visible;
}
