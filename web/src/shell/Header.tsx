import { useRef } from "preact/hooks";
import { CaptureButton } from "../capture/CaptureButton";
import type { RunInfo, RunList } from "../data/types";
import { percent, plural } from "../lib/format";
import { useKeys } from "../lib/useKeys";
import { go, link, param, type Params, params, toHash } from "../state/location";
import { theme, toggleTheme } from "../state/theme";
import { Help } from "./Help";
import { navigationShown } from "./Navigation";

function caption({ name, state, progress }: RunInfo): string {
  if (state === "loading") return `${name} (loading, ${percent(progress ?? 0)})`;
  return state === "failed" ? `${name} (failed)` : name;
}

/** TFProf's options mean the same in every context, so switching between two shows what differs. */
function stateIn(run: string): Params {
  const [page, base] = [param("page"), param("base")];
  const isOption = ([key]: [string, unknown]) => key.startsWith("set.") || key === "as" || key === "filter";
  const options = page.startsWith("tfprof-") ? Object.entries(params.value).filter(isOption) : [];
  return { run, page, base, ...Object.fromEntries(options) };
}

function RunPicker({ runs, current }: { runs: RunInfo[]; current?: RunInfo }) {
  return (
    <select
      aria-label="Run"
      value={current?.name ?? ""}
      onChange={(event) => go(toHash(stateIn(event.currentTarget.value)))}
    >
      {!current && (
        <option value="" disabled>
          Choose a run
        </option>
      )}
      {runs.map((run) => (
        <option key={run.name} value={run.name}>
          {caption(run)}
        </option>
      ))}
    </select>
  );
}

function Problems({ problems }: { problems: string[] }) {
  return (
    <details class="problems">
      <summary>{plural(problems.length, "file")} skipped</summary>
      <ul>
        {problems.map((problem) => (
          <li key={problem}>{problem}</li>
        ))}
      </ul>
    </details>
  );
}

export function Header({ list, current, live }: { list?: RunList; current?: RunInfo; live: boolean }) {
  const help = useRef<HTMLDialogElement>(null);
  const showHelp = () => help.current?.showModal();
  const toggleNavigation = () => (navigationShown.value = !navigationShown.value);
  useKeys({
    "?": showHelp,
    b: toggleNavigation,
    t: toggleTheme,
    "/": () => document.getElementById("main-search")?.focus(),
  });
  return (
    <header class="top">
      <button
        class="quiet menu"
        aria-label="List of pages"
        title="Show or hide the list of pages (B)"
        aria-expanded={navigationShown.value}
        onClick={toggleNavigation}
      >
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <path d="M1 3h14M1 8h14M1 13h14" />
        </svg>
      </button>
      <a class="brand" href={link({})}>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <path fill="var(--compute)" d="M1 2h14v3H1z" />
          <path fill="var(--communication)" d="M4 6.5h9v3H4z" />
          <path fill="var(--copy)" d="M7 11h4v3H7z" />
        </svg>
        steplens
      </a>
      {live && !!list?.runs.length && <RunPicker runs={list.runs} current={current} />}
      {!live && <span class="badge">Exported page</span>}
      {!!list?.problems.length && <Problems problems={list.problems} />}
      <span class="spacer" />
      {live && <CaptureButton />}
      <button class="quiet" onClick={toggleTheme}>
        {theme.value === "dark" ? "Light" : "Dark"} theme
      </button>
      <button class="quiet" aria-label="Help" title="Keys (?)" onClick={showHelp}>
        ?
      </button>
      <Help dialog={help} />
    </header>
  );
}
