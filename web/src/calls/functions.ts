// How the nodes of a call graph are named and counted.
import type { CallGraph, CallNode } from "../data/types";
import { formatValue, percent } from "../lib/format";

export const amountOf = ({ unit }: CallGraph, amount: number) => formatValue(amount, unit ?? "count");
export const shareOf = (graph: CallGraph, amount: number) =>
  `${amountOf(graph, amount)} (${percent(amount / graph.whole)})`;

export const placeOf = ({ file, line }: CallNode) => (file === null ? "" : line === null ? file : `${file}:${line}`);

/** What the URL calls a node. */
export const keyOf = (node: CallNode) => `${node.label} ${placeOf(node)}`.trim();

/** A pattern that only this function matches. */
export function patternOf({ name, file }: CallNode): string {
  const text = file === null ? name : `${name} ${file}`;
  return `^${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}
