// The server's side of a capture.
import { request } from "../data/live";

export interface Order {
  addresses: string[];
  duration_ms: number;
  delay_ms: number;
  host_tracer_level: number;
  device_tracer_level: number;
  python_tracer_level: number;
  /** Each is KEY=VALUE. */
  settings: string[];
  pathways: boolean;
  pathways_hosts: number | null;
}

export interface Job {
  state: "recording" | "stopping" | "over";
  progress: number;
  notes: string[];
  warnings: string[];
  runs: string[];
}

export interface CaptureState {
  offered: boolean;
  logdir: string | null;
  latest: Job | null;
}

/** The header shows the server that this is its own page, since no other origin may send one. */
const post = (address: string, body: object) =>
  request<CaptureState>(address, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Steplens-Capture": "1" },
    body: JSON.stringify(body),
  });

export const captureState = () => request<CaptureState>("api/capture");
export const startCapture = (order: Order) => post("api/capture", order);
export const stopCapture = () => post("api/capture/stop", {});
