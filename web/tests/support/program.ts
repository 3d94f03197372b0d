// One XLA program on a TPU of 100 TFLOP/s and 1 TB/s, with its source, its buffers and two steps.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { hloModule, type Instruction, metadataPlane, MODULE, PROGRAM } from "./hlo";
import { times } from "./traces";
import { type Field, nested, plane, writeSpace, type XEvent } from "./xspace";

const SQUARE = [1000, 1000];
const MB = 1e6;

/** The matmul is on line 205. */
const SOURCE = `"""A model.

def not_code(): # <img src=x>
"""
${"# padding\n".repeat(199)}def step(x, w):
    y = x @ w
    return tanh(y * y)
`;

const from = (op: string, line: number): Field => nested(7, [2, `jit(step)/${op}`], [3, "/job/model.py"], [4, line]);
const parameter = (name: string, number: number): Instruction => ({
  name,
  opcode: "parameter",
  size: SQUARE,
  more: [[9, number]],
});
const unary = (name: string, opcode: string, operand: string): Instruction => ({
  name,
  opcode,
  size: SQUARE,
  operands: [operand],
});

const COMPUTATIONS: Record<string, Instruction[]> = {
  fused: [
    parameter("inner", 0),
    { name: "square", opcode: "multiply", size: SQUARE, operands: ["inner", "inner"] },
    unary("squash", "tanh", "square"),
  ],
  main: [
    parameter("x", 0),
    parameter("w", 1),
    {
      name: "dot.1",
      opcode: "dot",
      size: SQUARE,
      operands: ["x", "w"],
      more: [from("layer/dot_general", 205), nested(30, [1, 1], [2, 0])],
    },
    { ...unary("fusion.2", "fusion", "dot.1"), calls: "fused", more: [from("head/tanh", 206), [11, "kLoop"]] },
    ...["fusion.2", "copy.3", "copy.4", "copy.5"].map((operand, i) => unary(`copy.${i + 3}`, "copy", operand)),
  ],
};

/** Two parameters of 4 MB, then `dot.1` (4 MB, and 1 MB of padding) and `fusion.2` (4 MB) together: 17 MB. */
function buffers(): Field {
  const ids = Object.values(COMPUTATIONS)
    .flat()
    .map(({ name }) => name);
  const all: [name: string, size: number][] = [
    ["x", 4 * MB],
    ["w", 4 * MB],
    ["dot.1", 5 * MB],
    ["fusion.2", 4 * MB],
  ];
  const assigned = (id: number) => nested(9, [1, id], [3, all[id - 1]![1]]);
  const event = (kind: number, id: number) => nested(1, [1, kind], [2, id], [4, all[id - 1]![0]]);
  return nested(
    3,
    ...all.map(([name, size], i) => nested(1, [1, i + 1], [2, size], nested(3, [2, name], [4, ids.indexOf(name) + 1]))),
    ...[0, 1].map((i) => nested(3, [1, i], [2, 4 * MB], [5, 1], [6, i], assigned(i + 1))),
    nested(3, [1, 2], [2, 9 * MB], assigned(3), assigned(4)),
    nested(4, event(0, 3), event(0, 4), event(1, 3), event(1, 4)),
  );
}

/** In each step of 100 µs, `dot.1` takes 50 µs where 20 would do, and `fusion.2` takes 25 where 10 would. */
export function writeProgram(folder: string) {
  const facts = (symbol: number, category: string, flops: number, bytes: number, op: string) => ({
    program_id: PROGRAM,
    symbol_id: symbol,
    hlo_category: category,
    flops,
    bytes_accessed: bytes,
    tf_op: `jit(step)/${op}:`,
  });
  const tpu = plane(
    "/device:TPU:0",
    {
      Steps: times<XEvent>(2, (step) => [[`${step}`, step * 100, 100]]),
      "XLA Modules": times<XEvent>(2, (step) => [[MODULE, step * 100, 100]]),
      "XLA Ops": times<XEvent>(2, (step) => [
        ["dot.1", step * 100, 50],
        ["fusion.2", step * 100 + 75, 25],
      ]),
    },
    {
      "dot.1": facts(1, "convolution", 2e9, 10 * MB, "layer/dot_general"),
      "fusion.2": facts(2, "loop fusion", 1e7, 10 * MB, "head/tanh"),
    },
    {
      device_type_string: "TPU Test",
      peak_teraflops_per_second: { real: 100 },
      peak_hbm_bw_gigabytes_per_second: { real: 1000 },
    },
  );
  writeSpace(folder, [tpu, metadataPlane(hloModule(COMPUTATIONS), buffers())]);
  writeFileSync(join(folder, "model.py"), SOURCE);
}

/** A chain of `length` instructions, each named `link.N`. */
export function writeChain(folder: string, length: number) {
  const links = Array.from({ length }, (_, i) =>
    i ? unary(`link.${i}`, "negate", `link.${i - 1}`) : parameter("link.0", 0),
  );
  const shared = { "link.5": { program_id: PROGRAM, symbol_id: 1 } };
  writeSpace(folder, [
    plane("/device:TPU:0", { "XLA Ops": [["link.5", 0, 10]] }, shared),
    metadataPlane(hloModule({ main: links })),
  ]);
}
