// Places a call graph, with callers above their callees, or to their left where that takes less room.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import type { CallEdge, CallGraph, CallNode } from "../data/types";

/** By its centre. */
export interface Box extends Point {
  node: CallNode;
  /** Its name, and what is said under that. */
  title: string[];
  lines: string[];
  /** Of its name. */
  fontSize: number;
  width: number;
  height: number;
}

export interface Drawing {
  boxes: Box[];
  arrows: { edge: CallEdge; points: Point[]; label?: Point }[];
  width: number;
  height: number;
}

export const LINE_HEIGHT = 14;
const FONT = { detail: 11, least: 12, most: 21 };
/** Of a monospaced font, as a share of its size. */
const CHARACTER_WIDTH = 0.605;
const MOST_UNWRAPPED = 18;
const EDGES_PER_NODE = 1.5;
/** Lighter edges go without a figure, as a share of the graph. */
const LEAST_LABELLED = 0.02;
const LEAST_DRAWN = 0.005;
/** A second layout of more would take seconds. */
const MOST_FOR_BOTH = 80;
/** The usual room, in pixels. */
const ROOM = { width: 1000, height: 750 };

/** The heaviest edges, and for every node the heaviest that leads to it. They come sorted. */
function drawnEdges({ nodes, edges, kept }: CallGraph): CallEdge[] {
  const reached = new Set<number>();
  const firsts = new Set(edges.filter(({ callee }) => !reached.has(callee) && reached.add(callee)));
  const others = edges.filter((edge) => !firsts.has(edge) && edge.total >= LEAST_DRAWN * kept);
  return [...firsts, ...others.slice(0, Math.ceil(nodes.length * EDGES_PER_NODE) - firsts.size)];
}

/** A long label in two lines, broken after the sign nearest its middle, since width is what a graph lacks. */
function wrapped(label: string): string[] {
  if (label.length <= MOST_UNWRAPPED) return [label];
  const middle = Math.ceil(label.length / 2);
  const breaks = [...label.matchAll(/[ _:./<…]+/g)].map(({ index, 0: sign }) => index + sign.length);
  const at = breaks.sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle)).find((it) => Math.abs(it - middle) < 6);
  return at === undefined ? [label] : [label.slice(0, at), label.slice(at)];
}

/** Where the curve passes the bend that `near` is. */
function onCurve(points: Point[], near: Point): Point {
  const at = points.findIndex(({ x, y }) => x === near.x && y === near.y);
  const [before, after] = [points[at - 1], points[at + 1]];
  if (!before || !after) return near;
  const [back, on] = [at === 1 ? 4 : 8, at === points.length - 2 ? 4 : 8];
  const along = (axis: "x" | "y") => near[axis] + (before[axis] - near[axis]) / back + (after[axis] - near[axis]) / on;
  return { x: along("x"), y: along("y") };
}

/** Gives the lines under a node's name. */
type Details = (node: CallNode) => string[];

export function layOut(calls: CallGraph, detailsOf: Details): Drawing {
  const scale = ({ width, height }: Drawing) => Math.min(ROOM.width / width, ROOM.height / height);
  const down = place(calls, detailsOf, "TB");
  const across = scale(down) < 0.7 && calls.nodes.length <= MOST_FOR_BOTH ? place(calls, detailsOf, "LR") : down;
  return scale(across) > 1.15 * scale(down) ? across : down;
}

function place(calls: CallGraph, detailsOf: Details, rankdir: "TB" | "LR"): Drawing {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ rankdir, nodesep: 12, edgesep: 10, ranksep: 28, marginx: 20, marginy: 20, acyclicer: "greedy" });
  const most = Math.max(...calls.nodes.map(({ self }) => self)) || 1;
  const sized = calls.nodes.map((node, i) => {
    const [title, lines] = [wrapped(node.label), detailsOf(node)];
    const fontSize = FONT.least + (FONT.most - FONT.least) * Math.sqrt(Math.max(0, node.self) / most);
    const widest = Math.max(
      ...title.map(({ length }) => length * fontSize),
      ...lines.map(({ length }) => length * FONT.detail),
    );
    const size = {
      width: widest * CHARACTER_WIDTH + 20,
      height: title.length * fontSize + lines.length * LINE_HEIGHT + 14,
    };
    graph.setNode(`${i}`, { ...size });
    return { node, title, lines, fontSize, ...size };
  });
  const edges = drawnEdges(calls);
  for (const { caller, callee, total } of edges) {
    // Heavy edges are kept short and straight.
    const [share, label] = [total / calls.kept, { width: 52, height: 12, labelpos: "c" as const }];
    const weight = 1 + Math.round(20 * Math.min(1, Math.max(0, share)));
    graph.setEdge(`${caller}`, `${callee}`, { weight, ...(share >= LEAST_LABELLED && label) });
  }
  layout(graph);

  const arrows = edges.map((edge) => {
    const { points = [], x, y } = graph.edge(`${edge.caller}`, `${edge.callee}`);
    return { edge, points, label: x === undefined || y === undefined ? undefined : onCurve(points, { x, y }) };
  });
  const boxes = sized.map((box, i) => ({ ...box, x: graph.node(`${i}`).x ?? 0, y: graph.node(`${i}`).y ?? 0 }));
  const { width = 0, height = 0 } = graph.graph();
  return { boxes, arrows, width, height };
}
