import { useLayoutEffect, useRef } from "preact/hooks";
import { param, type Params, push } from "../state/location";

interface Props {
  /** The URL parameter that holds the text. */
  name: string;
  label: string;
  example?: string;
  about?: string;
  /** What is wrong with a text, or "". */
  check?: (text: string) => string;
  /** What else changes with it. */
  also?: (text: string) => Params;
}

export const checkNumber = (text: string) => (/^\d+$/.test(text) ? "" : "Give a whole number.");

/** A text that takes effect on Enter, or when the field is left. */
export function Field({ name, label, example, about, check, also }: Props) {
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
    field.setCustomValidity(text && check ? check(text) : "");
    if (field.reportValidity()) push({ ...also?.(text), [name]: text });
  };
  return (
    <label class="field" title={about}>
      {label}
      <input ref={input} placeholder={example} onChange={commit} />
    </label>
  );
}
