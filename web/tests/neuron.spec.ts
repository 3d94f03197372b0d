import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { card, expect, figure, goToPage, test } from "./support/fixtures";
import { writeRecording } from "./support/recordings";

test("Neuron's figures are beside the source, and only if there are any", async ({ page, view, folder }) => {
  const line = (lineno: number, nrt: number, onCores: number, overlapping: number) => ({
    ...{ lineno, line: `run(${lineno})`, n_cpu_percent_c: 50, nrt_time_ms: nrt, nc_time_ms: onCores },
    ...{ cpu_samples_nc_overlap_count: overlapping, cpu_samples_total_count: 4 },
  });
  const files = { "a.py": { lines: [line(1, 300, 200, 3), line(2, 100, 50, 0)] } };
  writeFileSync(join(folder, "profile.json"), JSON.stringify({ alloc_samples: 0, elapsed_time_sec: 2, files }));
  await view(join(folder, "profile.json"), "page=source");
  const source = card(page, "Source");
  await expect(source.locator(".listing-head .gutter")).toHaveText(["Time", "NRT %", "NC time", "Unused %"]);
  await expect(source.locator(".listing-lines .gutter")).toContainText(["75.0%", "200 ms", "25.0%"]);
  await expect(figure(page, "Device unused")).toHaveText("62.5%");

  writeRecording(folder);
  await view(join(folder, "job.steplens"), "page=source");
  await expect(source.locator(".listing-head")).toContainText("Time");
  await expect(page.getByText(/NRT|NC time|unused/i)).toHaveCount(0);
});

test("a system profile has its figures, and its cores on the timeline", async ({ page, view, folder }) => {
  const event = (name: string, startMs: number, ms: number) => ({
    ...{ name, timestamp: 1e15 + startMs * 1e6, duration: ms * 1e6 },
    ...{ process_id: "7", thread_id: 7, exec_id: 1, device_core_idx: 3 },
  });
  const events = [event("nrt_execute", 0, 100), event("kbl_exec_pre", 1, 1), event("nc_exec_running", 10, 60)];
  writeFileSync(join(folder, "system_profile.json"), JSON.stringify({ trace_event: events }));
  await view(folder);
  await expect(figure(page, "NC time")).toHaveText("60.0 ms");
  await expect(figure(page, "Device unused")).toHaveText("40.0%");
  await goToPage(page, "Timeline");
  await expect(page.getByText("NeuronCore 3")).toBeVisible();
});
