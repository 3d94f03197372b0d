// Light or dark: the system's choice until the reader makes their own.
import { effect, signal } from "@preact/signals";

const STORAGE_KEY = "steplens-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(system.matches);
system.addEventListener("change", () => (systemIsDark.value = system.matches));

/** Storage throws in sandboxed frames, as in some notebooks. The choice then lasts until the page closes. */
function withStorage<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const chosen = signal(withStorage((storage) => storage.getItem(STORAGE_KEY)));
/** The theme in force. It changes only after the document has, so that a canvas reads the new colours. */
export const theme = signal("light");

effect(() => {
  const wanted = chosen.value ?? (systemIsDark.value ? "dark" : "light");
  document.documentElement.dataset.theme = wanted;
  theme.value = wanted;
});

export function toggleTheme() {
  const next = theme.value === "dark" ? "light" : "dark";
  chosen.value = next;
  withStorage((storage) => storage.setItem(STORAGE_KEY, next));
}
