// One view of two contexts as one tree. Ids mean nothing outside their file, so rows are joined by name.
import { amountIn, type Row, textIn } from "../data/rows";
import type { Column, TableInfo } from "../data/types";
import { amountOf, columnsNamed, NUMBERS, type View } from "./views";

interface Joined {
  sides: [base?: Row, now?: Row];
  children: Map<string, Joined>;
}

function join(sides: Row[][]): Joined {
  const top: Joined = { sides: [], children: new Map() };
  sides.forEach((rows, side) => {
    const path = [top];
    for (const row of rows) {
      path.splice(amountIn(row, "depth") + 1);
      const { children } = path.at(-1)!;
      // Hiding a row can bring two of one name together.
      let key = textIn(row, "name");
      while (children.get(key)?.sides[side]) key += "\n";
      if (!children.has(key)) children.set(key, { sides: [], children: new Map() });
      children.get(key)!.sides[side] = row;
      path.push(children.get(key)!);
    }
  });
  return top;
}

/** Siblings come with the greatest change in `lead` first. A side that lacks a row has null there. */
export function compared(table: TableInfo, base: Row[], now: Row[], words: string[], lead = "micros"): View {
  const numbers = [lead, ...NUMBERS.filter((name) => name !== lead && words.includes(name))];
  const amounts = ({ sides: [base, now] }: Joined, number: string) =>
    [base, now].map((row) => (row ? amountOf(table, row, number) : null));
  const change = (node: Joined, number: string) => {
    const [base, now] = amounts(node, number);
    return (now ?? 0) - (base ?? 0);
  };
  const leastFirst = ({ children }: Joined) =>
    [...children.values()].reverse().sort((a, b) => Math.abs(change(a, lead)) - Math.abs(change(b, lead)));

  const rows: Row[] = [];
  const waiting = leastFirst(join([base, now]));
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    const row = { ...(node.sides[1] ?? node.sides[0]) };
    for (const number of numbers) {
      [row[`base_${number}`], row[`new_${number}`]] = amounts(node, number);
      row[`change_in_${number}`] = change(node, number);
    }
    rows.push(row);
    for (const child of leastFirst(node)) waiting.push(child);
  }
  const three = ({ name, unit }: Column): Column[] => [
    { name: `base_${name}`, unit, about: "In the base", detail: false },
    { name: `new_${name}`, unit, about: "In the open context", detail: false },
    { name: `change_in_${name}`, unit, about: "The open context less the base", detail: false },
  ];
  return { columns: [...columnsNamed(table, ["depth", "name"]), ...columnsNamed(table, numbers).flatMap(three)], rows };
}
