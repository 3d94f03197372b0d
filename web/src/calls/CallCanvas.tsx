// The drawn call graph. As in pprof, a node is redder for its total and larger for its own amount.
import { useEffect, useMemo } from "preact/hooks";
import type { CallGraph, CallNode } from "../data/types";
import { curveThrough } from "../graph/layout";
import { useCamera } from "../graph/useCamera";
import { pressed, Viewport } from "../graph/Viewport";
import { amountOf, placeOf, shareOf, shortPlaceOf } from "./functions";
import { type Box, layOut, LINE_HEIGHT } from "./layout";

/** Its shape says much even where its text is small. */
const LEAST_FIRST_SCALE = 0.3;
/** A smaller own amount is not worth a line, as a share of the graph. */
const LEAST_OWN = 0.005;
const MOST_PLACE_CHARACTERS = 30;

const heat = (share: number, most: number, cold: string) =>
  `color-mix(in srgb, var(--vermilion) ${most * Math.min(1, Math.max(0, share)) ** 0.6}%, var(${cold}))`;

function detailsOf(graph: CallGraph, node: CallNode): string[] {
  const place = shortPlaceOf(node).slice(-MOST_PLACE_CHARACTERS);
  const own = node.self >= LEAST_OWN * graph.kept && node.self < node.total ? `self ${shareOf(graph, node.self)}` : "";
  return [place, shareOf(graph, node.total), own].filter(Boolean);
}

function Node({ box, share }: { box: Box; share: number }) {
  const { node, title, lines, fontSize, width, height } = box;
  return (
    <>
      <title>{`${node.name}\n${placeOf(node)}`.trim()}</title>
      <rect width={width} height={height} rx={5} style={{ fill: heat(share, 50, "--page") }} />
      {title.map((part, i) => (
        <text key={i} class="title" x={width / 2} y={(i + 1) * fontSize + 4} style={{ fontSize }}>
          {part}
        </text>
      ))}
      {lines.map((line, i) => (
        <text key={i} x={width / 2} y={title.length * fontSize + 5 + (i + 1) * LINE_HEIGHT}>
          {line}
        </text>
      ))}
    </>
  );
}

interface Props {
  graph: CallGraph;
  selected?: CallNode;
  onSelect: (node: CallNode) => void;
}

export function CallCanvas({ graph, selected, onSelect }: Props) {
  const drawing = useMemo(() => layOut(graph, (node) => detailsOf(graph, node)), [graph]);
  const chosen = selected ? graph.nodes.indexOf(selected) : -1;
  const camera = useCamera(drawing, drawing.boxes[Math.max(0, chosen)]!, LEAST_FIRST_SCALE);
  useEffect(() => void (selected && camera.reveal(drawing.boxes[chosen]!)), [selected]);

  // Moving the camera changes only a transform, so the nodes need not render again.
  const content = useMemo(
    () => (
      <>
        {drawing.arrows.map(({ edge: { caller, callee, total, indirect }, points, label }) => {
          const [share, isNear] = [total / graph.kept, caller === chosen || callee === chosen];
          const stroke = isNear ? undefined : heat(share, 100, "--slate");
          return (
            <g key={`${caller} ${callee}`}>
              <path
                class={isNear ? "edge near" : "edge"}
                d={curveThrough(points)}
                style={{ stroke, strokeWidth: 1 + 3 * Math.sqrt(Math.max(0, share)) }}
                stroke-dasharray={indirect ? "6 4" : undefined}
                marker-end="url(#arrow)"
              />
              {label && (
                <text class="aside" x={label.x} y={label.y + 4}>
                  {amountOf(graph, total)}
                </text>
              )}
            </g>
          );
        })}
        {drawing.boxes.map((box, i) => (
          <g
            key={i}
            class="node"
            transform={`translate(${box.x - box.width / 2} ${box.y - box.height / 2})`}
            aria-label={box.node.label}
            aria-current={i === chosen || undefined}
            {...pressed(() => onSelect(box.node))}
            onKeyUp={(event) => event.key === "Tab" && camera.reveal(box)}
          >
            <Node box={box} share={box.node.total / graph.kept} />
          </g>
        ))}
      </>
    ),
    [drawing, chosen],
  );
  const legend = (
    <>
      0 <i /> {amountOf(graph, graph.kept)} with callees. Larger: more of its own. Dashed: through others.
    </>
  );
  return (
    <Viewport camera={camera} legend={legend}>
      {content}
    </Viewport>
  );
}
