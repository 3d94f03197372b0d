// The contexts are of one model, whose convolution has 8 filters in `narrow` and 96 in `wide`.
import type { Page } from "@playwright/test";
import { button, expect, firstCells, goToPage, goToTab, headings, rowNamed, test, urlParam } from "./support/fixtures";
import { ROOT } from "./support/steplens";
import { lane, spanInUrl } from "./support/timeline";

const CONTEXTS = "tests/fixtures/tfprof";
const [NARROW, WIDE] = [`${CONTEXTS}/narrow`, `${CONTEXTS}/wide`];
const TRAINED = ["_TFProfRoot", "net", "conv", "kernel", "dense", "weights"];

const preset = (page: Page, name: string) => page.getByRole("group", { name: "Presets" }).getByText(name);

async function setOption(page: Page, name: string, value: string) {
  await page.getByLabel(name).fill(value);
  await page.keyboard.press("Enter");
}

test("the four views are trees, and the presets set their options", async ({ page, view }) => {
  await view(WIDE);
  await goToPage(page, "TFProf views");
  await preset(page, "Trainable variables").click();
  await expect(firstCells(page)).toHaveText(TRAINED);
  await expect(headings(page)).toHaveText(["name", "params %", "total params", "params", "shape"]);
  await expect(rowNamed(page, "kernel")).toContainText("88.2%7,2007,2005x5x3x96");
  await rowNamed(page, "conv").getByRole("button", { name: "Collapse" }).click();
  await expect(rowNamed(page, "kernel")).toHaveCount(0);

  await preset(page, "Float operations").click();
  await expect(preset(page, "Float operations")).toHaveAttribute("aria-current", "true");
  await expect(rowNamed(page, "Conv2D")).toContainText("236 MFLOP");
  await preset(page, "Time and memory").click();
  await expect(headings(page)).toContainText(["total micros", "total bytes"]);
  await page.getByLabel("Filter rows").fill("convolution");
  await expect(rowNamed(page, /^record.py:\d+:convolution$/).first()).toBeVisible();

  await goToTab(page, "Call graph");
  await page.getByLabel("Measure").selectOption("params");
  await button(page, "Reset").click();
  await setOption(page, "account_type_regexes", "_trainable_variables");
  await expect(page.getByRole("group", { name: "Graph" }).getByLabel("convolution")).toContainText("7,200 (88.2%)");
  await button(page, "Reset").click();
  await goToTab(page, "Graph");
  await setOption(page, "start_name_regexes", "net/conv/Conv2D");
  // Its inputs are under its gradients, which reach them first.
  await expect(firstCells(page)).toHaveText(["_TFProfRoot", "net/conv/Conv2D"]);
});

test("options apply at once, stay in the URL, and name their faults", async ({ page, view, watch }) => {
  watch.expected.push(/status of 400/);
  await view(WIDE, "page=tfprof-scope");
  await setOption(page, "show_name_regexes", "net/conv/kernel,net/dense/weights");
  await page.getByLabel("order_by").selectOption("params");
  await expect(firstCells(page)).toHaveText(["_TFProfRoot", "net/conv/kernel", "net/dense/weights"]);
  await page.getByText("Minimums").click();
  await setOption(page, "min_params", "1000");
  await page.getByLabel("device", { exact: true }).check();
  await page.reload();
  await expect(firstCells(page)).toHaveText(["_TFProfRoot", "net/conv/kernel"]);
  await expect(rowNamed(page, "net/conv/kernel")).toContainText("cpu:0");
  await page.goBack();
  await page.goBack();
  await expect(firstCells(page)).toHaveCount(3);

  // The loop runs only in even steps.
  await button(page, "Reset").click();
  await setOption(page, "min_micros", "1");
  await page.getByLabel("step", { exact: true }).selectOption("Step 2");
  await setOption(page, "max_depth", "2");
  await expect(rowNamed(page, "metric")).toBeVisible();
  await page.getByLabel("step", { exact: true }).selectOption("Step 3");
  await expect(rowNamed(page, "metric")).toHaveCount(0);

  await setOption(page, "hide_name_regexes", "a(");
  await expect(page.getByRole("alert")).toContainText("hide_name_regexes");
  await page.goto(page.url().replace(/#.*/, "#page=tfprof-op&set.step=9"));
  await expect(page.getByRole("alert")).toContainText(/1.*4/);
});

test("two contexts are switched, compared and shown on one timeline", async ({ page, view }) => {
  await view(CONTEXTS, `run=${WIDE}&page=tfprof-scope`);
  await preset(page, "Trainable variables").click();
  await expect(firstCells(page)).toHaveText(TRAINED);
  await expect(rowNamed(page, "net")).toContainText("8,160");
  await page.getByLabel("Run", { exact: true }).selectOption(NARROW);
  await expect(rowNamed(page, "net")).toContainText("680");
  await page.getByLabel("Base").selectOption(WIDE);
  await expect(rowNamed(page, "kernel")).toHaveText("kernel7,200600−6,600");

  await page.getByLabel("step", { exact: true }).selectOption("Step 3");
  await goToTab(page, "Timeline");
  const runs = page.getByRole("region", { name: "Runs on the timeline" });
  await expect(runs).toContainText(/narrow.*step 3.*wide.*step 3/);
  await expect(lane(page, "wide · Steps")).toBeVisible();
  await page.getByLabel("Filter tracks").fill("wide bytes");
  await expect(lane(page, "bytes requested")).toBeVisible();
  expect(spanInUrl(page).length).toBeGreaterThan(0);
  await button(page, "Wall clock").click();
  await expect(runs).toContainText("begins at +");
  expect(urlParam(page, "align")).toBe("clock");

  await page.goBack();
  await page.goBack();
  await page.getByRole("link", { name: "Verdict" }).click();
  await expect(page.getByRole("region", { name: /^Changes/ })).toContainText("convolution");
});

test("an exported page holds the views, the presets and the call graph", async ({ page, exported }) => {
  await exported(`${ROOT}/${WIDE}`, "page=tfprof-op");
  await expect(rowNamed(page, "Conv2D")).toContainText("236 MFLOP");
  await preset(page, "Trainable variables").click();
  await expect(firstCells(page)).toHaveText(TRAINED);
  await page.getByLabel("op_types").check();
  await expect(rowNamed(page, "kernel")).toContainText("_trainable_variables");
  await goToTab(page, "Call graph");
  await expect(page.getByRole("group", { name: "Graph" }).getByLabel("convolution", { exact: true })).toBeVisible();
  await goToTab(page, "Operation");
  await expect(rowNamed(page, "Conv2D")).toBeVisible();
});
