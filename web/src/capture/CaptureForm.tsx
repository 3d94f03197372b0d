// What to capture. Nothing comes from the URL or from storage, so a page that frames the viewer cannot fill it in.
import { useState } from "preact/hooks";
import type { Order } from "./api";

export const FORM_ID = "capture-form";

const HOST_LEVELS = ["Off", "Annotations", "Runtime too", "Every detail"];
const SWITCH = ["Off", "On"];

function orderOf(form: HTMLFormElement): Order {
  const data = new FormData(form);
  const text = (name: string) => (data.get(name) as string | null) ?? "";
  const parts = (name: string, between: RegExp) =>
    text(name)
      .split(between)
      .filter((part) => part.trim());
  const milliseconds = (name: string) => Math.round(Number(text(name)) * 1000);
  return {
    addresses: parts("addresses", /[\s,]+/),
    duration_ms: milliseconds("duration"),
    delay_ms: milliseconds("delay"),
    host_tracer_level: Number(text("host")),
    device_tracer_level: Number(text("device")),
    python_tracer_level: Number(text("python")),
    settings: parts("settings", /\n/),
    pathways: data.has("pathways"),
    pathways_hosts: Number(text("pathways_hosts")) || null,
  };
}

function Level(props: { name: string; label: string; about: string; levels: string[]; usual: number }) {
  const [level, setLevel] = useState(props.usual);
  return (
    <label title={props.about}>
      {props.label}
      <select name={props.name} value={level} onChange={(event) => setLevel(Number(event.currentTarget.value))}>
        {props.levels.map((caption, value) => (
          <option key={value} value={value}>
            {caption}
          </option>
        ))}
      </select>
    </label>
  );
}

export function CaptureForm({ disabled, onOrder }: { disabled: boolean; onOrder: (order: Order) => void }) {
  const [isPathways, setPathways] = useState(false);
  return (
    <form
      id={FORM_ID}
      autocomplete="off"
      onSubmit={(event) => {
        event.preventDefault();
        onOrder(orderOf(event.currentTarget));
      }}
    >
      <fieldset disabled={disabled}>
        <label class="wide">
          Profiler servers
          <input name="addresses" required autofocus spellcheck={false} placeholder="worker-0:9012, worker-1:9012" />
        </label>
        <label class="half">
          Duration in seconds
          <input name="duration" type="number" required min="0.001" step="any" defaultValue="2" />
        </label>
        <label class="half">
          Delay in seconds
          <input name="delay" type="number" min="0" step="any" placeholder="0" />
        </label>
        <Level name="host" label="Host events" about="The host tracer's level" levels={HOST_LEVELS} usual={2} />
        <Level name="device" label="Device events" about="Kernels, ops and copies" levels={SWITCH} usual={1} />
        <Level
          name="python"
          label="Python calls"
          about="They give the host's time its lines, and slow the job down"
          levels={SWITCH}
          usual={0}
        />
        <label class="wide">
          Advanced options, one a line
          <textarea name="settings" rows={2} spellcheck={false} placeholder="tpu_trace_mode=TRACE_COMPUTE" />
        </label>
        <div class="wide pathways">
          <label>
            <input type="checkbox" name="pathways" onChange={(event) => setPathways(event.currentTarget.checked)} />
            This is a Pathways controller
          </label>
          {isPathways && (
            <label>
              Worker hosts
              <input name="pathways_hosts" type="number" min="1" max="1000000" placeholder="All" />
            </label>
          )}
        </div>
      </fieldset>
    </form>
  );
}
