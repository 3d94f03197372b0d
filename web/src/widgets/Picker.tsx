import { param, type Params, push } from "../state/location";

export interface PickerProps {
  label: string;
  /** The URL parameter that holds the choice. */
  name: string;
  options: [value: string, caption: string][];
  /** What is chosen, if that is not simply the parameter. */
  value?: string;
  /** Parameters that lose their meaning when the choice changes. */
  clears?: Params;
}

/** A list to choose from. */
export function Picker({ label, name, options, value = param(name), clears }: PickerProps) {
  const listed = options.some(([option]) => option === value);
  return (
    <select
      class="picker"
      aria-label={label}
      value={value}
      onChange={(event) => push({ ...clears, [name]: event.currentTarget.value })}
    >
      {!listed && <option value={value}>{value}</option>}
      {options.map(([option, caption]) => (
        <option key={option} value={option}>
          {caption}
        </option>
      ))}
    </select>
  );
}
