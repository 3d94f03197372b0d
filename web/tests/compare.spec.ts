import { join } from "node:path";
import type { Page } from "@playwright/test";
import { FAULTS, forward, loop, work } from "./support/faults";
import { button, card, expect, test, urlParam } from "./support/fixtures";
import { writeTrace } from "./support/traces";

/** The matmul goes from 8 to 12 ms, and a norm of 2 ms is gone. */
function writeRuns(folder: string) {
  const norm = (at: number) => work("model.py(30): scale", "aten::norm", "norm", at, 2000);
  writeTrace(
    join(folder, "base"),
    loop(6, 10_000, (at) => [...forward(at, 8000), ...norm(at + 8000)]),
  );
  writeTrace(
    join(folder, "new"),
    loop(5, 12_000, (at) => forward(at, 12_000)),
  );
  return `run=${encodeURIComponent(join(folder, "new"))}&page=compare`;
}

/** On the axis from blue, which is negative, to yellow. */
const warmth = (page: Page, frame: string) =>
  button(page, frame).evaluate((element) => parseFloat(getComputedStyle(element).backgroundColor.split(" ")[2]!));

test("gives the verdict, the steps of both runs and what changed", async ({ page, view, folder }) => {
  await view(folder, writeRuns(folder));
  await expect(card(page, "Verdict")).toContainText("Slower +20.0%");
  await expect(card(page, "Verdict")).toContainText("Base10.0 msmean of 6 stepsNew12.0 msmean of 5 steps");
  await expect(page.getByRole("img", { name: "Base: 6 steps" }).locator(".dots")).toHaveAttribute("d", /^(M[^M]+){6}$/);

  const rows = page.getByRole("table").getByRole("row");
  await expect(rows.nth(1)).toContainText(/model\.py:10.*\+4\.00 ms/);
  await button(page, "Kernels").click();
  await expect(rows.nth(2).getByRole("cell")).toHaveText(["norm", "1.99 ms", "–", "−1.99 ms"]);
  const [slower, faster] = [await rows.nth(1).locator("i").boundingBox(), await rows.nth(2).locator("i").boundingBox()];
  expect(faster!.x + faster!.width).toBeCloseTo(slower!.x, 0);
  expect(faster!.width / slower!.width).toBeCloseTo(0.5, 1);

  await page.getByRole("link", { name: "Swap" }).click();
  await expect(card(page, "Verdict")).toContainText("Faster −16.7%");
  await page.getByLabel("Steps", { exact: true }).fill("0-1");
  await page.keyboard.press("Enter");
  await expect(card(page, "Verdict")).toContainText("Too few steps to judge");
});

test("the flame graph is coloured by change, and the base's widths show what is gone", async ({
  page,
  view,
  folder,
}) => {
  await view(folder, writeRuns(folder));
  await button(page, "gemm").hover();
  await expect(page.getByText("7.99 ms → 12.0 ms a step: +4.00 ms, +50.1%")).toBeVisible();
  expect(await warmth(page, "gemm")).toBeGreaterThan(0.03);
  await expect(button(page, "norm")).toHaveCount(0);
  await button(page, "Widths of the base").click();
  await button(page, "norm").click();
  await expect(page.getByText("1.99 ms a step, only in the base")).toBeVisible();
  expect(await warmth(page, "norm")).toBeLessThan(-0.1);
  await expect(button(page, "gemm")).toHaveCount(0);
});

test("among several runs the base is chosen, and each kind of step has its verdict", async ({ page, view, folder }) => {
  for (const [name, evaluation] of Object.entries({ old: 2000, other: 3000, new: 4000 }))
    FAULTS.kinds(join(folder, name), evaluation);
  await view(folder, `run=${encodeURIComponent(join(folder, "new"))}&page=compare`);
  await expect(page.getByText("Choose a base")).toBeVisible();
  await page.getByLabel("Base", { exact: true }).selectOption({ label: "old" });
  await expect(card(page, "Verdict on train steps")).toContainText("The same, within the noise");
  await expect(card(page, "Verdict on eval steps")).toContainText("Slower +100.0%");
  expect(urlParam(page, "base")).toBe(join(folder, "old"));
});

test("with one run it says how to get a second, and compares once there is one", async ({ page, view, folder }) => {
  writeTrace(
    join(folder, "first"),
    loop(4, 1000, (at) => forward(at, 1000)),
  );
  await view(folder, "page=compare");
  await expect(page.getByRole("status")).toContainText("steplens view BASE NEW");
  writeTrace(
    join(folder, "second"),
    loop(4, 2000, (at) => forward(at, 2000)),
  );
  await expect(card(page, "Verdict")).toContainText("Faster −50.0%");
});
