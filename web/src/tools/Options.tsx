// A control for each option of a table. The URL holds them as the API takes them.
import { amountIn, distinct, type Row, textIn } from "../data/rows";
import type { Run } from "../data/source";
import type { Option } from "../data/types";
import { bytes } from "../lib/format";
import { param, push } from "../state/location";
import { WHOLE_RUN } from "../state/selection";
import { flagsInUrl } from "../table/query";
import { useRows } from "../table/useRows";
import { Choice } from "../widgets/Choice";
import { checkNumber, Field } from "../widgets/Field";
import { Picker } from "../widgets/Picker";

/** A list offers everything, whatever is chosen now. */
const EVERYTHING = { ...WHOLE_RUN, settings: { space: "", allocator: "" } };
/** The graph sets these by clicks. */
const UNLISTED = ["node", "open"];

function ProgramPicker({ run }: { run: Run }) {
  const rows = useRows(run, "programs", EVERYTHING).data?.rows ?? [];
  const caption = (row: Row) =>
    textIn(row, "module") + (row.peak_bytes ? `, ${bytes(amountIn(row, "peak_bytes"))}` : "");
  const programs = rows.map((row): [string, string] => [
    textIn(row, "program_id") || textIn(row, "module"),
    caption(row),
  ]);
  const clears = { "set.node": "", "set.open": "", "set.computation": "", pick: "" };
  return (
    <Picker label="Program" name="set.program" options={[["", "The busiest program"], ...programs]} clears={clears} />
  );
}

function SpacePicker({ run }: { run: Run }) {
  const lists = distinct(useRows(run, "programs", EVERYTHING).data?.rows ?? [], "memory_spaces");
  const spaces = [...new Set(lists.flatMap((list) => list.split(",").map(Number)))]
    .filter(Boolean)
    .sort((a, b) => a - b);
  const options = spaces.map((space): [string, string] => [`${space}`, `Memory space ${space}`]);
  return <Picker label="Memory space" name="set.space" options={[["", "Device memory"], ...options]} />;
}

function AllocatorPicker({ run }: { run: Run }) {
  const names = distinct(useRows(run, "allocators", EVERYTHING).data?.rows ?? [], "allocator");
  const options = names.map((name): [string, string] => [name, name]);
  return <Picker label="Allocator" name="set.allocator" options={[["", "All allocators"], ...options]} />;
}

function Flag({ name, about }: Option) {
  const on = flagsInUrl();
  const toggle = () =>
    push({ set: (on.includes(name) ? on.filter((other) => other !== name) : [...on, name]).join(",") });
  return (
    <label title={about}>
      <input type="checkbox" checked={on.includes(name)} onChange={toggle} />
      {name}
    </label>
  );
}

function Control({ run, option }: { run: Run; option: Option }) {
  const { name, about, takes, choices } = option;
  const key = `set.${name}`;
  if (name === "program") return <ProgramPicker run={run} />;
  if (name === "space") return <SpacePicker run={run} />;
  if (name === "allocator") return <AllocatorPicker run={run} />;
  if (takes === "flag") return <Flag {...option} />;
  if (!choices?.length)
    return <Field name={key} label={name} about={about} check={takes === "number" ? checkNumber : undefined} />;
  return (
    <span class="option" title={about}>
      <span class="muted">{name}</span>
      <Choice
        label={name}
        options={Object.fromEntries(choices.map((choice) => [choice, choice]))}
        value={param(key) || choices[0]!}
        onChange={(choice) => push({ [key]: choice === choices[0] ? "" : choice })}
      />
    </span>
  );
}

export function Options({ run, options }: { run: Run; options: Option[] }) {
  const listed = options.filter(({ name }) => !UNLISTED.includes(name));
  if (listed.length === 0) return null;
  return (
    <div class="options">
      {listed.map((option) => (
        <Control key={option.name} run={run} option={option} />
      ))}
    </div>
  );
}
