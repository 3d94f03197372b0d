import { push } from "../state/location";
import { Choice } from "../widgets/Choice";
import { Picker } from "../widgets/Picker";

const CAPTIONS = new Map([
  ["device", "Device time"],
  ["host", "Host time"],
  ["wall", "Wall time"],
  ["cpu", "CPU time"],
  ["memory", "Allocated bytes"],
]);
/** More would not fit in a row. */
const MOST_BUTTONS = 4;

/** Sets the option `by`. A profile's own values go by its own names for them. */
export function MeasureChoice({ measures, value }: { measures: string[]; value: string }) {
  const options = measures.map((name): [string, string] => [name, CAPTIONS.get(name) ?? name]);
  if (options.length > MOST_BUTTONS) return <Picker label="Measure" name="set.by" options={options} value={value} />;
  const onChange = (by: string) => push({ "set.by": by, focus: "" });
  return <Choice label="Measure" options={Object.fromEntries(options)} value={value} onChange={onChange} />;
}
