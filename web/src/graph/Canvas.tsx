// The drawn neighbourhood. A node is the more strongly coloured the longer it took.
import { useMemo } from "preact/hooks";
import { factsOf, tip } from "../charts/Tip";
import { amountIn, type Row, textIn } from "../data/rows";
import { count, duration, plural } from "../lib/format";
import type { Rows } from "../table/useRows";
import { type Box, captionsOf, curveThrough, layOut } from "./layout";
import { useCamera } from "./useCamera";
import { pressed, Viewport } from "./Viewport";

const FACTS = ["opcode", "category", "shape", "self_us", "count", "flops", "bytes", "op", "source", "hidden_neighbors"];

interface Props {
  data: Rows;
  selected: Row;
  onSelect: (row: Row) => void;
  /** Absent where nothing can be opened, as in an exported page. */
  onToggle?: (row: Row) => void;
}

function Node({
  box,
  slowest,
  isOpen,
  data,
  selected,
  onSelect,
  onToggle,
}: Props & { box: Box; slowest: number; isOpen: boolean }) {
  const { row, x, y, width, height } = box;
  const name = textIn(row, "name");
  const [title, detail] = captionsOf(row);
  const [time, hidden] = [amountIn(row, "self_us"), amountIn(row, "hidden_neighbors")];
  // The root keeps short times apart from none, and the ceiling keeps the text readable.
  const fill = time
    ? `color-mix(in srgb, var(--vermilion) ${10 + 55 * Math.sqrt(time / slowest)}%, var(--surface))`
    : undefined;
  return (
    <g transform={`translate(${x - width / 2} ${y - height / 2})`}>
      <g
        class="node"
        aria-label={name}
        aria-current={row === selected || undefined}
        {...pressed(() => onSelect(row))}
        {...tip(() => ({ heading: name, facts: factsOf(data, row, FACTS) }))}
      >
        <rect
          width={width}
          height={height}
          rx={row.opcode === "parameter" || row.opcode === "constant" ? 16 : 5}
          style={{ fill }}
        />
        <text class="title" x={12} y={18}>
          {title}
        </text>
        <text x={12} y={34}>
          {detail}
        </text>
        {time > 0 && (
          <text x={12} y={49}>
            {duration(time)} in {plural(amountIn(row, "count"), "run")}
          </text>
        )}
        {hidden > 0 && (
          <text class="aside" x={width} y={height + 12} text-anchor="end">
            +{hidden} more
          </text>
        )}
      </g>
      {onToggle && (row.can_open || isOpen) && (
        <g
          class="toggle"
          transform={`translate(${width - 14} 14)`}
          aria-label={`${isOpen ? "Close" : "Open"} ${name}`}
          {...pressed(() => onToggle(row))}
        >
          <circle r={8} />
          <path d={isOpen ? "M-4 0h8" : "M-4 0h8M0-4v8"} />
        </g>
      )}
    </g>
  );
}

export function Canvas(props: Props) {
  const { data, selected } = props;
  const drawing = useMemo(() => layOut(data.rows), [data]);
  const camera = useCamera(
    drawing,
    drawing.nodes.find(({ row }) => row === selected)!,
  );
  const slowest = Math.max(...data.rows.map((row) => amountIn(row, "self_us")));

  // Moving the camera changes only a transform, so the nodes need not render again.
  const content = useMemo(() => {
    const opened = new Set(drawing.frames.map(({ row }) => row));
    return (
      <>
        {drawing.frames.map(({ row, x, y, width, height }) => (
          <rect
            key={row.name}
            class="frame"
            x={x - width / 2}
            y={y - height / 2}
            width={width}
            height={height}
            rx={8}
          />
        ))}
        {drawing.edges.map(({ from, to, points }, i) => (
          <path
            key={i}
            class={from === selected || to === selected ? "edge near" : "edge"}
            d={curveThrough(points)}
            marker-end="url(#arrow)"
          />
        ))}
        {drawing.nodes.map((box) => (
          // A node that the keyboard reaches may be out of sight.
          <g key={box.row.name} onKeyUp={(event) => event.key === "Tab" && camera.lookAt(box)}>
            <Node {...props} box={box} slowest={slowest} isOpen={opened.has(box.row)} />
          </g>
        ))}
      </>
    );
  }, [drawing, selected]);

  const legend = (
    <>
      {slowest > 0 && (
        <>
          0 <i /> {duration(slowest)}
        </>
      )}
      {data.rows.length < data.page.total && ` The nearest ${count(data.rows.length)} are drawn.`}
    </>
  );
  return (
    <Viewport camera={camera} legend={legend}>
      {content}
    </Viewport>
  );
}
