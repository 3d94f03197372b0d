// The URL's hash is the app's state, so that any view can be shared and Back works.
import { computed, type ReadonlySignal, signal } from "@preact/signals";

export type Params = Record<string, string | number | undefined>;

/** Browsers throttle or refuse history writes at the rate of a gesture. */
const WRITE_DELAY_MS = 150;

const readHash = (): Params => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const params = signal(readHash());
const watchers = new Map<string, ReadonlySignal<string>>();
let pendingWrite: number | undefined;

/** A parameter, or "". A component that reads it renders again only when that one changes. */
export function param(key: string): string {
  let watcher = watchers.get(key);
  if (!watcher) watchers.set(key, (watcher = computed(() => String(params.value[key] ?? ""))));
  return watcher.value;
}

export function toHash(state: Params): string {
  const set = Object.entries(state).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(set.map(([key, value]) => [key, String(value)]));
  return `#${search.toString().replace(/%2C|%2F|%3A/g, decodeURIComponent)}`;
}

/** A few characters that stand for some numbers in the URL. */
export const stampOf = (numbers: number[]) =>
  numbers.reduce((hash, value) => (hash * 31 + value + 1) % 1_679_609, 7).toString(36);

/** A link to another view of the same run. */
export const link = (state: Params) => toHash({ run: param("run"), ...state });

/** A discrete move, which Back undoes. */
export function push(patch: Params) {
  flush();
  const before = toHash(params.peek());
  params.value = { ...params.peek(), ...patch };
  const after = toHash(params.peek());
  if (after !== before) history.pushState(null, "", after);
}

/** Follows a link, as a click on it would. */
export function go(href: string) {
  flush();
  location.hash = href;
}

/** Part of a continuous gesture, which leaves no entry in the history. */
export function replace(patch: Params) {
  params.value = { ...params.peek(), ...patch };
  pendingWrite ??= window.setTimeout(flush, WRITE_DELAY_MS);
}

function flush() {
  if (pendingWrite === undefined) return;
  cancelWrite();
  history.replaceState(null, "", toHash(params.peek()));
}

function cancelWrite() {
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
}

// A click may follow a link, and Back must then find the view as it was left.
addEventListener("click", flush, true);
addEventListener("popstate", () => {
  cancelWrite();
  params.value = readHash();
});
