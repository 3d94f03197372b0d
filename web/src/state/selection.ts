// The ranks, steps and time that the URL narrows a page to.
import type { Selection } from "../data/source";
import { parseTime } from "../lib/format";
import { param, push } from "./location";

export const SELECTION_KEYS = ["ranks", "steps", "from", "to"];

/** Overrides any selection, in a query or in the URL. */
export const WHOLE_RUN = { ranks: "", steps: "", from: undefined, to: undefined };

export function selectionInUrl(): Selection {
  return { ranks: param("ranks"), steps: param("steps"), from: parseTime(param("from")), to: parseTime(param("to")) };
}

export const narrowTime = (from: number, to: number) => push({ from: from.toFixed(3), to: to.toFixed(3) });
