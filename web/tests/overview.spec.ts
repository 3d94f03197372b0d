import { card, expect, figure, firstCells, shares, test, urlParam } from "./support/fixtures";
import { rangePanel, selectedName, spanInUrl } from "./support/timeline";
import { launch, names, writeTrace } from "./support/traces";

test("gives what ran, the step time and its split", async ({ page, open }) => {
  await open("training");
  await expect(page.getByRole("link", { name: /Median step/ })).toContainText("1.00 ms");
  await expect(page.getByRole("main").getByRole("link", { name: /^Ranks/ })).toContainText("2PyTorch");
  await expect(page.getByRole("link", { name: /^Compute/ })).toContainText("35.0%");
  await expect(page.getByRole("link", { name: /^Communication/ })).toContainText("20.0%");
  await expect(page.getByRole("table", { name: "kernels" }).getByRole("row").nth(1)).toContainText("gemm");
  await expect(page.getByRole("table", { name: "ops" })).toContainText("aten::mm");
});

test("gives utilisation, precisions and the environment", async ({ page, open }) => {
  await open("program");
  await expect(figure(page, "Duty cycle")).toHaveText("75.0%");
  await expect(figure(page, "Flop utilisation")).toHaveText("20.1%");
  await expect(figure(page, "Bandwidth utilisation")).toHaveText("20.0%");
  await expect(shares(page, "Time by precision")).toHaveText([/32.*150 µs100.0%/]);
  await expect(card(page, "Environment")).toContainText("TPU Test");
  await figure(page, "Flop utilisation").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Roofline");
});

test("a step's bar leads to that step of that rank", async ({ page, open }) => {
  await open("training");
  await page.getByLabel("Rank", { exact: true }).selectOption("1");
  const bar = page.getByRole("link", { name: "Step 2: 1.00 ms" });
  await expect(bar).toHaveAttribute("href", /rank=1/);
  await bar.click();
  await expect(rangePanel(page).getByRole("heading")).toHaveText("1.00 ms");
  expect(spanInUrl(page, "range")).toMatchObject({ from: 2000, to: 3000 });
  await expect(rangePanel(page).getByLabel("Rank")).toHaveValue("1");
});

test("figures lead to their rows, and names to their events", async ({ page, open }) => {
  await open("training");
  await card(page, "Step time on the device").getByRole("link", { name: /^Idle/ }).click();
  await expect(firstCells(page)).toHaveCount(8);
  expect(urlParam(page, "sort")).toBe("idle_us");
  await page.goBack();
  await page.getByRole("link", { name: "relu", exact: true }).click();
  await expect(selectedName(page)).toContainText("relu");
  await page.goBack();
  await page.getByRole("link", { name: "All 3 →" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Kernels");
});

test("shows each kind of step apart, and marks the kinds in the chart", async ({ page, open }) => {
  await open("kinds");
  await expect(figure(page, "Median train step")).toHaveText("10.0 ms");
  await expect(figure(page, "Median eval step")).toHaveText("4.00 ms");
  const steps = card(page, "Each step").getByRole("link");
  await expect(steps).toHaveCount(9);
  await expect(steps.nth(2)).toHaveAccessibleName("Step 2, eval: 4.00 ms");
  await figure(page, "Median eval step").click();
  await expect(page.getByLabel("Kind of step")).toHaveValue("eval");
  await expect(steps).toHaveCount(3);
});

test("says when steps are inferred", async ({ page, open }) => {
  await open("unmarked");
  await expect(page.getByRole("link", { name: /Median step/ })).toContainText(/10\.0 ms\d inferred/);
  await expect(card(page, "Each step")).toContainText("inferred from what repeats");
});

test("shows warnings and notes, and says how to get steps", async ({ page, view, folder }) => {
  writeTrace(
    folder,
    [...names, ...launch("aten::mm", "gemm", 0, 300), { ph: "X", name: "timeless", pid: 100, tid: 100 }],
    0,
    8,
  );
  await view(folder);
  await expect(page.getByRole("list", { name: "Warnings" })).toBeVisible();
  await expect(page.getByRole("list", { name: "Notes" })).toContainText("8 ranks");
  await expect(page.getByRole("list", { name: "Notes" })).toContainText("no step markers");
});
