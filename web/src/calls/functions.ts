// How the nodes of a call graph are named and counted.
import type { CallGraph, CallNode } from "../data/types";
import { formatValue, percent } from "../lib/format";
import { stampOf } from "../state/location";

export const amountOf = ({ unit }: CallGraph, amount: number) => formatValue(amount, unit ?? "count");
export const shareOf = (graph: CallGraph, amount: number) =>
  `${amountOf(graph, amount)} (${percent(amount / graph.whole)})`;

export const placeOf = ({ file, line }: CallNode) => (file === null ? "" : line === null ? file : `${file}:${line}`);

export const shortPlaceOf = (node: CallNode) => placeOf(node).replace(/^.*[/\\]/, "");

/** What the URL calls a node. Long names may share a label, and are too long themselves. */
export function keyOf(node: CallNode): string {
  const stamp = node.name === node.label ? "" : stampOf([...node.name].map((letter) => letter.charCodeAt(0)));
  return [node.label, stamp, placeOf(node)].filter(Boolean).join(" ");
}

/** A pattern that only this function matches. */
export function patternOf({ name, file }: CallNode): string {
  const text = file === null ? name : `${name} ${file}`;
  return `^${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}
