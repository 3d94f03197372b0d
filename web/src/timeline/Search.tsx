import { useEffect, useRef, useState } from "preact/hooks";
import type { SearchQuery } from "../data/source";
import type { SearchReply } from "../data/types";
import { count } from "../lib/format";
import { useKeys } from "../lib/useKeys";
import { messageOf } from "../lib/useLoad";
import { param, push, replace } from "../state/location";
import { SearchField } from "../widgets/SearchField";
import { goTo } from "./actions";
import type { Timeline } from "./model";

function outcome({ total, position, event }: SearchReply): string {
  if (total === 0) return "No match";
  return event?.id === param("event") ? `${count(position ?? 0)} of ${count(total)}` : `${count(total)} found`;
}

export function Search({ timeline }: { timeline: Timeline }) {
  const [result, setResult] = useState<{ q: string; reply: SearchReply }>();
  const queue = useRef(Promise.resolve());
  const [leaving] = useState(() => new AbortController());
  const { signal } = leaving;

  const search = async (direction: SearchQuery["direction"], move: typeof push) => {
    const [q, after] = [param("q"), param("event")];
    if (!q) return;
    const start = after ? { after } : { at: timeline.view.value.from };
    const reply = await timeline.source.search({ q, direction, ...start }, signal);
    if (signal.aborted) return;
    setResult({ q, reply });
    if (reply.event) goTo(timeline, reply.event, move);
  };
  // One after another, since each starts where the last ended.
  const step = (direction: SearchQuery["direction"], move = push) => {
    queue.current = queue.current
      .then(() => search(direction, move))
      .catch((error) => void (timeline.error.value = messageOf(error)));
  };

  // A link from a table gives only a name.
  useEffect(() => {
    if (!param("event") && !param("zoom")) step("next", replace);
    return () => leaving.abort();
  }, []);
  useKeys({ n: () => step("next"), N: () => step("previous") });

  const q = param("q");
  return (
    <>
      <SearchField label="Search events" name="q" main onEnter={(back) => step(back ? "previous" : "next")} />
      <div class="choice">
        <button
          aria-label="Previous match"
          title="Previous match (Shift+N)"
          disabled={!q}
          onClick={() => step("previous")}
        >
          ‹
        </button>
        <button aria-label="Next match" title="Next match (N)" disabled={!q} onClick={() => step("next")}>
          ›
        </button>
      </div>
      <output class="muted" aria-label="Matches">
        {result?.q === q ? outcome(result.reply) : q && "Enter searches"}
      </output>
    </>
  );
}
