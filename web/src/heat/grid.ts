// Steps by rank, and how far each lies from the usual.
import { greatest, numberIn, type Row } from "../data/rows";

/** A smaller difference, as a share of a step, is not worth a strong colour. */
const NOTABLE = 0.05;
/** A rank stands out if it is this many times further from the usual than most are. */
const APART = 5;
const MOST_STANDOUTS = 3;
/** Waiting in a collective is what the others do, so `comm_exposed_us` would point away from a straggler. */
const TELLING = ["duration_us", "compute_us", "idle_us", "copy_exposed_us"];

export interface Grid {
  ranks: number[];
  steps: number[];
  /** By position in `ranks`, then in `steps`. */
  cells: (Row | undefined)[][];
  /** The least difference that matters, in microseconds. */
  notable: number;
}

/** Positions in a grid's `ranks` and `steps`. */
export interface Cell {
  rank: number;
  step: number;
}

export interface Heat {
  /** What each step is measured against. */
  usual: number[];
  /** How far each cell is above that; NaN if it is unknown. */
  excess: number[][];
  /** The excess that has the full colour. */
  full: number;
  /** The ranks that are far from the others in most steps, the furthest first. */
  standouts: { rank: number; excess: number }[];
}

/** Of the values that are known; NaN without any. */
function quantile(values: number[], share: number): number {
  const sorted = Float64Array.from(values.filter((value) => !Number.isNaN(value))).sort();
  const at = (sorted.length - 1) * share;
  return ((sorted[Math.floor(at)] ?? NaN) + (sorted[Math.ceil(at)] ?? NaN)) / 2;
}

const median = (values: number[]) => quantile(values, 0.5);
const valueIn = (row: Row | undefined, column: string) => numberIn(row, column) ?? NaN;

export function gridOf(rows: Row[]): Grid {
  const axis = (column: string) => [...new Set(rows.map((row) => valueIn(row, column)))].sort((a, b) => a - b);
  const positions = (numbers: number[]) => new Map(numbers.map((number, position) => [number, position]));
  const [ranks, steps] = [axis("rank"), axis("step")];
  const [down, across] = [positions(ranks), positions(steps)];
  const cells = ranks.map(() => new Array<Row | undefined>(steps.length).fill(undefined));
  for (const row of rows) cells[down.get(valueIn(row, "rank"))!]![across.get(valueIn(row, "step"))!] = row;
  return { ranks, steps, cells, notable: NOTABLE * median(rows.map((row) => valueIn(row, "duration_us"))) };
}

/** Measures `column` against each step's median over the ranks, or against one median of all cells. */
export function heatOf({ steps, cells, notable }: Grid, column: string, isByStep = true): Heat {
  const values = cells.map((rows) => rows.map((row) => valueIn(row, column)));
  const overall = isByStep ? NaN : median(values.flat());
  const usual = steps.map((_, step) => (isByStep ? median(values.map((own) => own[step]!)) : overall));
  const excess = values.map((own) => own.map((value, step) => value - usual[step]!));
  const byRank = excess.map((own, rank) => ({ rank, excess: median(own) || 0 }));
  const least = Math.max(notable, APART * median(byRank.map(({ excess }) => Math.abs(excess))));
  byRank.sort((a, b) => Math.abs(b.excess) - Math.abs(a.excess));
  // Not the greatest cell, or one stall would turn a steady straggler pale.
  const full = Math.max(notable, Math.abs(byRank[0]?.excess ?? 0), quantile(excess.flat().map(Math.abs), 0.9) || 0);
  const standouts = byRank.filter(({ excess }) => Math.abs(excess) > least).slice(0, MOST_STANDOUTS);
  return { usual, excess, full, standouts };
}

/** The column in which some rank is furthest above the others. */
export function tellingColumn(grid: Grid): string {
  const lead = (column: string) =>
    heatOf(grid, column).excess.reduce((most, own) => Math.max(most, median(own) || 0), grid.notable);
  const leads = TELLING.map((column) => ({ column, lead: lead(column) }));
  return greatest(leads, ({ lead }) => lead)!.column;
}

/** The cell that is furthest from the usual in the block of `size` that begins at `first`. */
export function furthest({ excess }: Heat, first: Cell, size: Cell): Cell {
  let [best, most] = [first, -1];
  for (let rank = first.rank; rank < Math.min(excess.length, first.rank + size.rank); rank++) {
    const own = excess[rank]!;
    for (let step = first.step; step < Math.min(own.length, first.step + size.step); step++) {
      if (Math.abs(own[step]!) > most) [best, most] = [{ rank, step }, Math.abs(own[step]!)];
    }
  }
  return best;
}
