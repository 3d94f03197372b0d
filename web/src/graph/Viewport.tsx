// The frame in which a graph is panned and zoomed.
import type { ComponentChildren } from "preact";
import type { Camera } from "./useCamera";
import "./graph.css";

/** Props that make a shape a button. */
export const pressed = (action: () => void) => ({
  role: "button" as const,
  tabindex: 0,
  onClick: action,
  onKeyDown: (event: KeyboardEvent) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  },
});

interface Props {
  camera: Camera;
  legend: ComponentChildren;
  children: ComponentChildren;
}

export function Viewport({ camera, legend, children }: Props) {
  return (
    <div class="graph-canvas">
      <div {...camera.viewport} role="group" aria-label="Graph">
        <svg>
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX={8}
            refY={4}
            markerWidth={8}
            markerHeight={8}
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0l8 4-8 4z" />
          </marker>
          <g transform={camera.transform}>{children}</g>
        </svg>
      </div>
      <div class="choice">
        <button aria-label="Zoom in" title="Zoom in (W)" onClick={() => camera.zoom(1.4)}>
          +
        </button>
        <button aria-label="Zoom out" title="Zoom out (S)" onClick={() => camera.zoom(1 / 1.4)}>
          −
        </button>
        <button title="Show all (F)" onClick={camera.fit}>
          Fit
        </button>
      </div>
      <p class="remark heat">{legend}</p>
    </div>
  );
}
