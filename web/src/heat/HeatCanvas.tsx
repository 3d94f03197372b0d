// The picture of a heat map, under the pointer and the keys. The URL's `cell` is the rank and the step of the cursor.
import { useComputed, useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { useCanvas } from "../canvas/useCanvas";
import { hideTip, showTip, type TipText } from "../charts/Tip";
import { duration, plural, signed } from "../lib/format";
import { useResize } from "../lib/useResize";
import { timeLink } from "../state/links";
import { go, param, replace } from "../state/location";
import { type Cell, furthest, type Grid, type Heat } from "./grid";
import { Picture } from "./picture";

interface Props {
  grid: Grid;
  heat: Heat;
  describe: (cell: Cell) => TipText;
}

function cursorIn({ ranks, steps }: Grid): Cell | undefined {
  const [rank = NaN, step = NaN] = param("cell").split(",").map(parseFloat);
  const cell = { rank: ranks.indexOf(rank), step: steps.indexOf(step) };
  return cell.rank < 0 || cell.step < 0 ? undefined : cell;
}

function moved({ rank, step }: Cell, key: string, { ranks, steps }: Grid): Cell | undefined {
  const page = Math.ceil(ranks.length / 16);
  const moves: Record<string, [down: number, across: number]> = {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
    PageUp: [-page, 0],
    PageDown: [page, 0],
    Home: [0, -Infinity],
    End: [0, Infinity],
  };
  const within = (position: number, { length }: number[]) => Math.max(0, Math.min(length - 1, position));
  const move = moves[key];
  return move && { rank: within(rank + move[0], ranks), step: within(step + move[1], steps) };
}

export function HeatCanvas({ grid, heat, describe }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const width = useSignal(0);
  useResize(box, (inner) => (width.value = inner));
  const shown = useSignal({ grid, heat });
  if (shown.peek().heat !== heat) shown.value = { grid, heat };
  const picture = useComputed(() => new Picture(shown.value.grid, shown.value.heat, width.value));
  const canvas = useCanvas(
    () => [width.value, picture.value.height],
    (context) => picture.value.paint(context, cursorIn(picture.value.grid)),
  );

  const put = (cell: Cell) => replace({ cell: `${grid.ranks[cell.rank]},${grid.steps[cell.step]}` });
  const open = (cell: Cell) => {
    const row = grid.cells[cell.rank]![cell.step];
    put(cell);
    if (row) go(timeLink(row)!);
  };
  const under = (event: MouseEvent) => picture.value.cellAt(event.offsetX, event.offsetY);
  const onPointerMove = (event: PointerEvent) => {
    const cell = under(event);
    if (cell) showTip(describe(cell), event.clientX, event.clientY);
    else hideTip();
  };
  const onClick = (event: MouseEvent) => {
    const cell = under(event);
    if (cell) open(cell);
  };
  const cursor = cursorIn(grid);
  const onKeyDown = (event: KeyboardEvent) => {
    const next = moved(cursor ?? { rank: 0, step: 0 }, event.key, grid);
    if (event.altKey || event.ctrlKey || event.metaKey || (!next && event.key !== "Enter")) return;
    event.preventDefault();
    if (cursor && !next) return open(cursor);
    // The first key goes to where there is most to see.
    const [standout] = heat.standouts;
    const among = { rank: standout ? 1 : Infinity, step: Infinity };
    const cell = cursor && next ? next : furthest(heat, { rank: standout?.rank ?? 0, step: 0 }, among);
    put(cell);
    const [[x, y, across, down], { left, top }] = [picture.value.boxOf(cell), canvas.current!.getBoundingClientRect()];
    showTip(describe(cell), left + x + across / 2, top + y + down / 2);
  };

  const { block } = picture.value;
  const standouts = heat.standouts.map(({ rank, excess }) => `rank ${grid.ranks[rank]} by ${signed(excess, duration)}`);
  return (
    <div ref={box} class="heat-map">
      <canvas
        ref={canvas}
        role="application"
        aria-label="Heat map. The arrow keys move, and Enter opens the timeline"
        tabIndex={0}
        onPointerMove={onPointerMove}
        onPointerLeave={hideTip}
        onBlur={hideTip}
        onClick={onClick}
        onKeyDown={onKeyDown}
      />
      <p class="remark">
        {standouts.length > 0 && `In most steps, apart from the others: ${standouts.join(", ")}. `}
        {block.rank * block.step > 1 &&
          `A block covers ${plural(block.rank, "rank")} and ${plural(block.step, "step")}, and shows the most unusual. `}
        <span aria-live="polite">{cursor && `${describe(cursor).heading}.`}</span>
      </p>
    </div>
  );
}
