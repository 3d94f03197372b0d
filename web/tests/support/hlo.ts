// Writes XLA modules, as an XSpace embeds them.
import { type Field, message, nested, plane, repeated } from "./xspace";

export const PROGRAM = 7;
export const MODULE = `jit_step(${PROGRAM})`;
const F32 = 11;

export interface Instruction {
  name: string;
  opcode: string;
  /** Of an array of floats. */
  size: number[];
  operands?: string[];
  calls?: string;
  more?: Field[];
}

const shape = (size: number[]) =>
  nested(3, [2, F32], ...repeated(3, size), nested(5, ...repeated(1, [...size.keys()].reverse())));

/** The last computation is the entry, and the last instruction of each its root. Ids count from 1, in order. */
export function hloModule(computations: Record<string, Instruction[]>): Field {
  const names = Object.keys(computations);
  const ids = new Map(
    Object.values(computations)
      .flat()
      .map(({ name }, i) => [name, i + 1]),
  );
  const instruction = ({ name, opcode, size, operands = [], calls, more = [] }: Instruction) =>
    nested(
      2,
      [1, name],
      [2, opcode],
      shape(size),
      [35, ids.get(name)!],
      ...repeated(
        36,
        operands.map((operand) => ids.get(operand)!),
      ),
      ...repeated(38, calls ? [names.indexOf(calls) + 1] : []),
      ...more,
    );
  const encoded = Object.entries(computations).map(([name, body], i): Field => [
    3,
    message([[1, name], ...body.map(instruction), [5, i + 1], [6, ids.get(body.at(-1)!.name)!]]),
  ]);
  return nested(1, [1, "jit_step"], [2, names.at(-1)!], ...encoded, [6, names.length]);
}

export const metadataPlane = (...proto: Field[]) =>
  plane("/host:metadata", {}, { [MODULE]: { "Hlo Proto": message(proto) } });
