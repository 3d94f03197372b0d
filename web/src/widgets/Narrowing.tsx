// The fields that narrow a table or a flame graph to some ranks, steps or time.
import type { Selection } from "../data/source";
import { parseTime } from "../lib/format";
import { param, push } from "../state/location";
import { Field } from "./Field";

export function selectionInUrl(): Selection {
  return { ranks: param("ranks"), steps: param("steps"), from: parseTime(param("from")), to: parseTime(param("to")) };
}

const checkTime = (text: string) => (parseTime(text) === undefined ? "Give a time such as 1.5s or 20ms." : "");

export function Narrowing() {
  const narrowed = ["ranks", "steps", "from", "to"].some(param);
  return (
    <div class="narrowing">
      <Field name="ranks" label="Ranks" example="0,4-7" />
      <Field name="steps" label="Steps" example="2-" />
      <Field name="from" label="From" example="1.5s" check={checkTime} />
      <Field name="to" label="To" example="2s" check={checkTime} />
      {narrowed && <button onClick={() => push({ ranks: "", steps: "", from: "", to: "" })}>Whole run</button>}
    </div>
  );
}
