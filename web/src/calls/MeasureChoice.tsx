import { Chooser } from "../widgets/Chooser";

const CAPTIONS = new Map([
  ["device", "Device time"],
  ["host", "Host time"],
  ["wall", "Wall time"],
  ["cpu", "CPU time"],
  ["memory", "Allocated bytes"],
]);

/** Sets the option `by`. A profile's own values go by its own names for them. */
export function MeasureChoice({ measures, value }: { measures: string[]; value: string }) {
  const options = measures.map((name): [string, string] => [name, CAPTIONS.get(name) ?? name]);
  return <Chooser label="Measure" name="set.by" options={options} value={value} clears={{ focus: "" }} />;
}
