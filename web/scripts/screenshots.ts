// Makes the pictures in docs/images from the example and the fixtures: npm run screenshots
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { launchOptions } from "../tests/support/chromium";
import { record, ROOT, serve } from "../tests/support/steplens";

const folder = mkdtempSync(join(tmpdir(), "job-"));
const recording = join(folder, "job.steplens");
cpSync(`${ROOT}/tests/fixtures/scalene/job.py`, join(folder, "job.py"));
record(join(folder, "job.py"), recording);

const job = join(folder, "ddp");
execFileSync("python3", [`${ROOT}/bench/job.py`, job, "--ranks", "1024", "--mb", "0.1"]);

let server = await serve("examples", "tests/fixtures", recording);
const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 850 } });
  const save = async (name: string) => {
    await page.mouse.move(0, 0);
    await page.waitForLoadState("networkidle");
    await page.locator("[aria-busy=true]").first().waitFor({ state: "detached" });
    await page.screenshot({ path: `${ROOT}/docs/images/${name}.png` });
  };
  await page.setViewportSize({ width: 1360, height: 1090 });
  await page.goto(`${server.url}#run=${recording}&page=source`);
  await page.getByRole("img", { name: "Memory over time" }).first().waitFor();
  await save("source");

  await page.setViewportSize({ width: 1360, height: 850 });
  await page.goto(`${server.url}#run=tests/fixtures/torch&page=memory-peak`);
  await page.locator(".plot").waitFor();
  await save("memory");

  await page.goto(`${server.url}#run=tests/fixtures/jax&page=graph`);
  await page
    .getByRole("button", { name: /^Open / })
    .first()
    .click();
  await page.locator(".frame").waitFor();
  await save("graph");

  const contexts = "tests/fixtures/tfprof";
  await page.setViewportSize({ width: 1438, height: 850 });
  await page.goto(`${server.url}#run=${contexts}/wide&page=tfprof-scope`);
  await page.getByRole("table").waitFor();
  await save("tfprof");
  await page.getByLabel("Base").selectOption(`${contexts}/gpu`);
  await page.getByRole("group", { name: "Tables" }).getByText("Timeline").click();
  await page.getByRole("img", { name: "Timeline" }).waitFor();
  await save("together");

  await page.goto(`${server.url}#run=examples/loader&page=calls`);
  await page.locator(".node").first().waitFor();
  await save("calls");

  const step = page.getByRole("link", { name: /^Step 1:/ });
  await page.goto(`${server.url}#run=examples/loader`);
  await step.waitFor();
  await save("overview");

  await page.getByRole("button", { name: "Capture" }).click();
  await page.getByRole("dialog").screenshot({ path: `${ROOT}/docs/images/capture.png` });

  await page.goto(`${server.url}#run=examples/ddp`);
  await page.reload();
  await page.setViewportSize({ width: 1360, height: 940 });
  await step.click();
  await page.getByLabel("Filter tracks").fill("python");
  await page.getByLabel("Filter tracks").blur();
  await page.getByLabel("Rank", { exact: true }).selectOption("");
  await page.getByRole("table").waitFor();
  await save("timeline");

  // By itself, or every page above would wait for its files to be read.
  server.stop();
  server = await serve(job);
  await page.goto(`${server.url}#page=steps`);
  await page.getByRole("application").waitFor({ timeout: 300_000 });
  await page.getByRole("region", { name: "Heat map" }).screenshot({ path: `${ROOT}/docs/images/heat.png` });
} finally {
  await browser.close();
  server.stop();
  rmSync(folder, { recursive: true });
}
