import type { Breakdown } from "../data/types";

/** The four parts that add up to a step, each with its column and its colour. */
export function partsOf(breakdown: Breakdown | null) {
  return [
    { column: "compute_us", label: "Compute", colour: "var(--compute)" },
    { column: "comm_exposed_us", label: "Communication", colour: "var(--communication)" },
    { column: "copy_exposed_us", label: "Copy", colour: "var(--copy)" },
    { column: "idle_us", label: breakdown?.measured_on === "host" ? "Outside ops" : "Idle", colour: "var(--idle)" },
  ] as const;
}
