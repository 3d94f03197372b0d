// The fields that narrow a table or a flame graph to some ranks, steps or time.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Selection } from "../data/source";
import { parseTime } from "../lib/format";
import { param, push } from "../state/location";

export function selectionInUrl(): Selection {
  return { ranks: param("ranks"), steps: param("steps"), from: parseTime(param("from")), to: parseTime(param("to")) };
}

function Field({ name, label, example, time }: { name: string; label: string; example: string; time?: boolean }) {
  const input = useRef<HTMLInputElement>(null);
  const value = param(name);
  // Set by hand, or a render in the middle of typing would undo the typing.
  useLayoutEffect(() => {
    input.current!.value = value;
    input.current!.setCustomValidity("");
  }, [value]);
  const commit = () => {
    const field = input.current!;
    const text = field.value.trim();
    field.setCustomValidity(time && text && parseTime(text) === undefined ? "Give a time such as 1.5s or 20ms." : "");
    if (field.reportValidity()) push({ [name]: text });
  };
  return (
    <label>
      {label}
      <input ref={input} placeholder={example} onChange={commit} />
    </label>
  );
}

export function Narrowing() {
  const narrowed = ["ranks", "steps", "from", "to"].some(param);
  return (
    <div class="narrowing">
      <Field name="ranks" label="Ranks" example="0,4-7" />
      <Field name="steps" label="Steps" example="2-" />
      <Field name="from" label="From" example="1.5s" time />
      <Field name="to" label="To" example="2s" time />
      {narrowed && <button onClick={() => push({ ranks: "", steps: "", from: "", to: "" })}>Whole run</button>}
    </div>
  );
}
