// Which rows of a tree are open. The URL has it as `STAMP.START.ROW.ROW...`: what was toggled since some start.
import { useMemo } from "preact/hooks";
import { param, replace, stampOf } from "../state/location";
import type { Tree } from "./tree";

type Start = "first" | "all" | "none";

export function useFolds({ depths }: Tree, initial: Set<number>) {
  // Rows go by position, so what the URL says of one tree, or under one filter, must not be applied to another.
  const stamp = useMemo(() => stampOf([...depths, ...initial]), [initial]);
  const text = param("folds");
  const [, start = "first", ...toggled] = text.startsWith(`${stamp}.`) ? text.split(".") : [];
  const open = useMemo(() => {
    const rows = new Set(start === "all" ? depths.keys() : start === "none" ? [] : initial);
    for (const row of toggled.map(Number)) if (!rows.delete(row)) rows.add(row);
    return rows;
  }, [initial, text]);
  const write = (start: string, rows: string[]) =>
    replace({ folds: start === "first" && rows.length === 0 ? "" : [stamp, start, ...rows].join(".") });
  return {
    open,
    reset: (start: Start) => write(start, []),
    toggle: (row: number) =>
      write(start, toggled.includes(`${row}`) ? toggled.filter((other) => other !== `${row}`) : [...toggled, `${row}`]),
  };
}
