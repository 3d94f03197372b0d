import { useEffect, useState } from "preact/hooks";
import { beside } from "../charts/Tip";
import type { EventPlace } from "../data/types";
import { duration } from "../lib/format";
import { type Hit, hitAt } from "./hit";
import type { Timeline } from "./model";

/** The pointer must rest this long before the server is asked what is under it. */
const REST_MS = 80;

function EventSummary({ timeline, hit }: { timeline: Timeline; hit: Hit }) {
  const [found, setFound] = useState<{ item: Hit["item"]; event: EventPlace | null }>();
  useEffect(() => {
    const controller = new AbortController();
    const ask = () =>
      timeline.source.event(hit.query, controller.signal).then(
        (event) => setFound({ item: hit.item, event }),
        // The name that was drawn stands in; a click would report the failure.
        () => undefined,
      );
    const timer = setTimeout(() => void ask(), REST_MS);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [JSON.stringify(hit.query), hit.item]);
  const event = found?.item === hit.item ? found?.event : undefined;
  // A derived span is named for its scope or line, not for the kernel under it.
  const derived = hit.lane.track.kind === "derived";
  return (
    <>
      <b>{(derived ? hit.name : undefined) ?? event?.name ?? hit.name ?? "…"}</b>
      {event && !derived && (
        <span>{event.duration_us ? `${duration(event.duration_us)} · ${event.kind}` : event.kind}</span>
      )}
      {!!hit.item?.density && <span>One of several events here. Zoom in to see each.</span>}
    </>
  );
}

export function Tooltip({ timeline }: { timeline: Timeline }) {
  const pointer = timeline.pointer.value;
  const hit = pointer && hitAt(timeline, pointer.x, pointer.y);
  if (!pointer || !hit || (!hit.item && hit.value === undefined)) return null;
  const style = beside(pointer.x, pointer.y, timeline.width.value, timeline.height.value);
  return (
    <div class="tooltip" role="tooltip" style={style}>
      {hit.value === undefined ? (
        <EventSummary timeline={timeline} hit={hit} />
      ) : (
        <>
          <b>{hit.value.toLocaleString("en-US", { maximumSignificantDigits: 15 })}</b>
          <span>{hit.lane.track.name}</span>
        </>
      )}
    </div>
  );
}
