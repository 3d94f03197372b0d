import { param, replace } from "../state/location";

interface Props {
  label: string;
  /** The URL parameter that holds the text. */
  name: string;
  /** Whether `/` focuses it. */
  main?: boolean;
  onEnter?: (backwards: boolean) => void;
}

export function SearchField({ label, name, main, onEnter }: Props) {
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLInputElement }) => {
    if (event.key === "Enter") onEnter?.(event.shiftKey);
    if (event.key === "Escape") {
      // Leaves the text, which the browser would clear, and hands the keys back to the page.
      event.preventDefault();
      event.currentTarget.blur();
    }
  };
  return (
    <input
      type="search"
      id={main ? "main-search" : undefined}
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      autocomplete="off"
      value={param(name)}
      onInput={(event) => replace({ [name]: event.currentTarget.value })}
      onKeyDown={onKeyDown}
    />
  );
}
