import { push } from "../state/location";
import { Choice } from "./Choice";
import { Picker, type PickerProps } from "./Picker";

/** More would not fit in a row. */
const MOST_BUTTONS = 4;

/** Buttons for a few options, and a list for many. */
export function Chooser(props: PickerProps & { value: string }) {
  const { label, name, options, value, clears } = props;
  if (options.length > MOST_BUTTONS) return <Picker {...props} />;
  const onChange = (chosen: string) => push({ ...clears, [name]: chosen });
  return <Choice label={label} options={Object.fromEntries(options)} value={value} onChange={onChange} />;
}
