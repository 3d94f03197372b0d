// Every option of TFProf, under its own name. The URL holds them as the API takes them.
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Run } from "../data/source";
import type { Option, Preset, TableInfo } from "../data/types";
import { useLoad } from "../lib/useLoad";
import { link, param, push } from "../state/location";
import { checkNumber, Field } from "../widgets/Field";
import { Picker } from "../widgets/Picker";
import { Prose } from "../widgets/Status";
import { USUAL_WORDS, WORDS, wordsOf } from "./views";

const EVERYTHING = ["account_type_regexes", "start_name_regexes", "show_name_regexes"];
const USUAL_MINIMUMS = ["min_micros", "min_bytes", "min_params", "min_float_ops", "min_occurrence"];

const valueOf = ({ name }: Pick<Option, "name">) => param(`set.${name}`);

function Presets({ run, table }: { run: Run; table: TableInfo }) {
  const { data: presets = [] } = useLoad(() => run.source.presets());
  const isShown = ({ table: name, settings }: Preset) =>
    name === table.name &&
    !param("as") &&
    table.options.every((option) => option.name === "step" || valueOf(option) === (settings[option.name] ?? ""));
  const stateOf = ({ table, settings }: Preset) => ({
    page: table,
    base: param("base"),
    "set.step": param("set.step"),
    ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [`set.${key}`, value])),
  });
  return (
    <div class="presets" role="group" aria-label="Presets">
      <h2>Presets</h2>
      {presets.map((preset) => (
        <a key={preset.name} class="button" href={link(stateOf(preset))} aria-current={isShown(preset) || undefined}>
          {preset.name}
        </a>
      ))}
    </div>
  );
}

function Section({ title, open, children }: { title: string; open: boolean; children: ComponentChildren }) {
  // Clearing its last field must not close it under the pointer.
  const wasOpen = useRef(false);
  wasOpen.current ||= open;
  return (
    <details open={wasOpen.current || undefined}>
      <summary>{title}</summary>
      {children}
    </details>
  );
}

function Columns() {
  const words = wordsOf(param("set.select"));
  const toggle = (word: string) => {
    const next = WORDS.filter((other) => words.includes(other) !== (other === word)).join(",");
    // An empty value would mean the usual columns.
    push({ "set.select": next === USUAL_WORDS.join(",") ? "" : next || "name" });
  };
  return (
    <Section title="Columns (select)" open>
      <div class="words">
        {WORDS.map((word) => (
          <label key={word} title={word}>
            <input type="checkbox" checked={words.includes(word)} onChange={() => toggle(word)} />
            <span class="clipped">{word}</span>
          </label>
        ))}
      </div>
    </Section>
  );
}

function Entry({ option: { name, about, takes }, example }: { option: Option; example: string }) {
  const check = takes === "number" ? checkNumber : undefined;
  return <Field name={`set.${name}`} label={name} about={about} example={example} check={check} />;
}

function Order({ option: { about, choices } }: { option: Option }) {
  const options = choices!.map((choice, i): [string, string] => [i ? choice : "", choice]);
  const value = param("set.order_by") === choices![0] ? "" : param("set.order_by");
  return (
    <label title={about}>
      order_by
      <Picker label="order_by" name="set.order_by" options={options} value={value} clears={{ sort: "", order: "" }} />
    </label>
  );
}

function Accounting({ option }: { option: Option }) {
  const on = valueOf(option) !== "false";
  return (
    <label class="check" title={option.about}>
      <input type="checkbox" checked={on} onChange={() => push({ [`set.${option.name}`]: on ? "false" : "" })} />
      {option.name}
    </label>
  );
}

interface Props {
  run: Run;
  table: TableInfo;
  /** TFProf's numbers for the steps. */
  steps: string[];
  /** Whether rows are shown, which have columns and an order. */
  hasRows: boolean;
}

function Settings({ table, steps, hasRows }: Props) {
  const named = (name: string) => table.options.find((option) => option.name === name)!;
  const patterns = table.options.filter(({ name }) => name.endsWith("_regexes"));
  const minimums = table.options.filter(({ name }) => name.startsWith("min_"));
  const usualFirst = minimums.toSorted((a, b) => +USUAL_MINIMUMS.includes(b.name) - +USUAL_MINIMUMS.includes(a.name));
  const stepOptions = steps.map((step): [string, string] => [step, `Step ${step}`]);
  const step = param("set.step") === "-1" ? "" : param("set.step");
  return (
    <>
      <div class="settings">
        <label title={named("step").about}>
          step
          <Picker label="step" name="set.step" options={[["", "Mean of steps"], ...stepOptions]} value={step} />
        </label>
        {hasRows && <Order option={named("order_by")} />}
        <Entry option={named("max_depth")} example="any" />
        {hasRows && <Accounting option={named("account_displayed_op_only")} />}
      </div>
      {hasRows && <Columns />}
      <Section title="Patterns" open>
        <div class="patterns">
          {patterns.map((option) => (
            <Entry key={option.name} option={option} example={EVERYTHING.includes(option.name) ? ".*" : "none"} />
          ))}
        </div>
        <p class="remark">Each must match a whole name. Put commas between several.</p>
      </Section>
      <Section title="Minimums" open={minimums.some(valueOf)}>
        <div class="settings">
          {usualFirst.map((option) => (
            <Entry key={option.name} option={option} example="0" />
          ))}
        </div>
      </Section>
    </>
  );
}

export function OptionsPanel(props: Props) {
  const { run, table, hasRows } = props;
  const set = table.options.filter(valueOf);
  const reset = () => push(Object.fromEntries(set.map(({ name }) => [`set.${name}`, ""])));
  return (
    <aside class="options-panel" aria-label="Options">
      <Presets run={run} table={table} />
      <header>
        <h2>Options</h2>
        <button class="quiet" disabled={set.length === 0} onClick={reset}>
          Reset
        </button>
      </header>
      {run.source.live ? (
        <Settings {...props} />
      ) : (
        <>
          {hasRows && <Columns />}
          <p class="remark">
            <Prose text="An exported page holds each view and each preset. Other options need `steplens view`." />
          </p>
        </>
      )}
    </aside>
  );
}
