import { expect, test } from "vitest";
import { edgesOf, layOut } from "./layout";

const node = (name: string, operands: string, more = {}) => ({ name, operands, opcode: "add", ...more });
const inner = (number: number) => ({ parent: "fusion", opcode: "parameter", text: `p = f32[] parameter(${number})` });
const ROWS = [
  node("constructor", ""),
  node("b", "unseen"),
  node("fusion", "constructor b", { opcode: "fusion" }),
  node("p1", "", inner(1)),
  node("p0", "", inner(0)),
  node("root", "p0 p1 p1", { parent: "fusion", text: "  ROOT %root = ..." }),
];

test("data reaches an opened fusion through its parameters and its root", () => {
  const named = edgesOf(ROWS).map((ends) => ends.map((end) => ROWS[end]!.name).join(" > "));
  expect(named.sort()).toEqual(["b > p1", "constructor > p0", "p0 > root", "p1 > root", "root > fusion"]);
});

test("the frame holds the inside, and its operands stay above", () => {
  const { nodes, frames } = layOut(ROWS);
  const { x, y, width, height } = frames[0]!;
  const inside = nodes.filter((node) => Math.abs(node.x - x) < width / 2 && Math.abs(node.y - y) < height / 2);
  expect(inside.map(({ row }) => row.name)).toEqual(["fusion", "p1", "p0", "root"]);
  expect(nodes[0]!.y).toBeLessThan(y - height / 2);
});

test("a cycle, as in a damaged module, is drawn", () => {
  expect(layOut([node("a", "b a"), node("b", "a")]).edges).toHaveLength(2);
});
