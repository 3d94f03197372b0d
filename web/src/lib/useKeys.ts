import { useLayoutEffect, useRef } from "preact/hooks";

/** Whether a key press is meant for the app, rather than for a field, a dialog or the browser. */
export function isShortcut(event: KeyboardEvent): boolean {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return false;
  return !(event.target instanceof Element && event.target.closest("input:not([type=checkbox]), select, dialog[open]"));
}

/** Binds keys, by their `KeyboardEvent.key`, while the component is shown. */
export function useKeys(bindings: Record<string, () => unknown>) {
  const latest = useRef(bindings);
  latest.current = bindings;
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const action = latest.current[event.key];
      if (!action || !isShortcut(event)) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
