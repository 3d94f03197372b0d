import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { clearSelection, zoomToSelection } from "../actions";
import type { Timeline } from "../model";

const LEAST_HEIGHT = 90;
const KEY_STEP = 40;

interface Props {
  timeline: Timeline;
  label: string;
  heading: ComponentChildren;
  children: ComponentChildren;
}

/** The area under the tracks that describes the selection. Its top edge can be dragged. */
export function Panel({ timeline, label, heading, children }: Props) {
  const [height, setHeight] = useState(Math.round(innerHeight * 0.33));
  const resize = (wanted: number) => setHeight(Math.max(LEAST_HEIGHT, Math.min(innerHeight * 0.7, wanted)));
  return (
    <section class="panel" aria-label={label} style={{ height }}>
      <div
        class="grip"
        role="separator"
        aria-label="Panel height"
        aria-valuenow={height}
        tabIndex={0}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={(event) =>
          event.currentTarget.hasPointerCapture(event.pointerId) && resize(innerHeight - event.clientY)
        }
        onKeyDown={({ key }) => resize(height + ({ ArrowUp: KEY_STEP, ArrowDown: -KEY_STEP }[key] ?? 0))}
      />
      <header class="toolbar">
        {heading}
        <span class="spacer" />
        <button title="F" onClick={() => zoomToSelection(timeline)}>
          Zoom to it
        </button>
        <button title="Esc" onClick={clearSelection}>
          Close
        </button>
      </header>
      {children}
    </section>
  );
}
