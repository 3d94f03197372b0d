// The fields that narrow a table or a flame graph to some ranks, steps or time.
import { parseTime } from "../lib/format";
import { param, push } from "../state/location";
import { SELECTION_KEYS, WHOLE_RUN } from "../state/selection";
import { Field } from "./Field";

const checkTime = (text: string) => (parseTime(text) === undefined ? "Give a time such as 1.5s or 20ms." : "");

export function Narrowing() {
  const narrowed = SELECTION_KEYS.some(param);
  return (
    <div class="narrowing">
      <Field name="ranks" label="Ranks" example="0,4-7" />
      <Field name="steps" label="Steps" example="2-" />
      <Field name="from" label="From" example="1.5s" check={checkTime} />
      <Field name="to" label="To" example="2s" check={checkTime} />
      {narrowed && <button onClick={() => push(WHOLE_RUN)}>Whole run</button>}
    </div>
  );
}
