// Where the cells of a heat map lie on its canvas, and their paint. Cells too small to see or to click share a block.
import { palette } from "../canvas/palette";
import type { Context } from "../canvas/useCanvas";
import { duration, roundStep, signed } from "../lib/format";
import { type Cell, furthest, type Grid, type Heat } from "./grid";

const LEAST_BLOCK = 4;
const TALLEST_ROW = 18;
const TALLEST_MAP = 512;
const MARGIN = { top: 8, right: 140, bottom: 22, left: 62 };
const LINE_HEIGHT = 14;
const LABEL_ROOM = { rank: 30, step: 56 };

export class Picture {
  /** The ranks and the steps in one block. */
  readonly block: Cell;
  readonly height: number;
  /** The size of a block in pixels. */
  private readonly down: number;
  private readonly across: number;

  constructor(
    readonly grid: Grid,
    readonly heat: Heat,
    readonly width: number,
  ) {
    const [ranks, steps] = [grid.ranks.length, grid.steps.length];
    const room = Math.max(LEAST_BLOCK, width - MARGIN.left - MARGIN.right);
    const sharing = (count: number, pixels: number) => Math.ceil(count / Math.floor(pixels / LEAST_BLOCK));
    this.block = { rank: sharing(ranks, TALLEST_MAP), step: sharing(steps, room) };
    const rows = Math.ceil(ranks / this.block.rank);
    this.down = Math.min(TALLEST_ROW, Math.floor(TALLEST_MAP / rows));
    this.across = room / Math.ceil(steps / this.block.step);
    this.height = MARGIN.top + rows * this.down + MARGIN.bottom;
  }

  /** The block that holds a cell. */
  boxOf({ rank, step }: Cell): [x: number, y: number, width: number, height: number] {
    const column = Math.floor(step / this.block.step);
    const [left, right] = [Math.round(column * this.across), Math.round((column + 1) * this.across)];
    return [MARGIN.left + left, MARGIN.top + Math.floor(rank / this.block.rank) * this.down, right - left, this.down];
  }

  /** The cell whose colour is shown at a point. */
  cellAt(x: number, y: number): Cell | undefined {
    const rank = Math.floor((y - MARGIN.top) / this.down) * this.block.rank;
    const step = Math.floor((x - MARGIN.left) / this.across) * this.block.step;
    const isInside = rank in this.grid.ranks && step in this.grid.steps;
    return isInside ? furthest(this.heat, { rank, step }, this.block) : undefined;
  }

  paint(context: Context, cursor?: Cell) {
    this.paintBlocks(context);
    this.paintAxes(context);
    this.paintStandouts(context);
    if (!cursor) return;
    const [x, y, width, height] = this.boxOf(cursor);
    context.strokeStyle = palette.value.text;
    context.lineWidth = 2;
    context.strokeRect(x - 1, y - 1, width + 2, height + 2);
  }

  private paintBlocks(context: Context) {
    const { grid, heat, block } = this;
    const gap = (size: number) => (size >= 3 * LEAST_BLOCK ? 1 : 0);
    for (let rank = 0; rank < grid.ranks.length; rank += block.rank) {
      for (let step = 0; step < grid.steps.length; step += block.step) {
        const shown = furthest(heat, { rank, step }, block);
        const excess = heat.excess[shown.rank]![shown.step]!;
        if (Number.isNaN(excess)) continue;
        const [x, y, width, height] = this.boxOf(shown);
        context.fillStyle = palette.value.diverging(excess / heat.full || 0);
        context.fillRect(x, y, width - gap(this.across), height - gap(height));
      }
    }
  }

  private paintAxes(context: Context) {
    const { ranks, steps } = this.grid;
    const every = (pixels: number, room: number) => roundStep(Math.max(1, room / pixels));
    context.fillStyle = palette.value.muted;
    context.textAlign = "right";
    const room = this.down >= LINE_HEIGHT ? this.down : LABEL_ROOM.rank;
    for (let rank = 0; rank < ranks.length; rank += every(this.down / this.block.rank, room)) {
      const [, y, , height] = this.boxOf({ rank, step: 0 });
      context.fillText(`${rank ? "" : "Rank "}${ranks[rank]}`, MARGIN.left - 8, y + height / 2);
    }
    context.textAlign = "center";
    for (let step = 0; step < steps.length; step += every(this.across / this.block.step, LABEL_ROOM.step)) {
      const [x, , width] = this.boxOf({ rank: 0, step });
      context.fillText(`${step ? "" : "Step "}${steps[step]}`, x + width / 2, this.height - MARGIN.bottom / 2);
    }
  }

  /** Where names would overlap, the furthest rank keeps its own. */
  private paintStandouts(context: Context) {
    const taken: number[] = [];
    context.fillStyle = palette.value.text;
    context.textAlign = "left";
    for (const { rank, excess } of this.heat.standouts) {
      const middle = this.boxOf({ rank, step: 0 })[1] + this.down / 2;
      if (taken.some((other) => Math.abs(other - middle) < LINE_HEIGHT)) continue;
      taken.push(middle);
      const name = `◂ Rank ${this.grid.ranks[rank]}, ${signed(excess, duration)}`;
      context.fillText(name, this.width - MARGIN.right + 5, middle);
    }
  }
}
