import { join } from "node:path";
import { button, expect, firstCells, test } from "./support/fixtures";
import { EPOCH } from "./support/recordings";
import { clickAt, eventPanel, lane, rangePanel, selectedName } from "./support/timeline";
import { launch, names, span, START, STEP_US, times, writeTrace } from "./support/traces";

/** Three steps, which begin `lag` after the epoch. In each, the kernel runs from 100 µs on. */
function writeJob(folder: string, name: string, lag: number, length: number) {
  const step = (i: number) => [
    span("user_annotation", `ProfilerStep#${i}`, 100, 100, i * STEP_US, STEP_US),
    ...launch("aten::mm", `gemm of ${name}`, i * STEP_US, length),
  ];
  const dated = times(3, step).map((event) => ({ ...event, ts: event.ts - START + EPOCH * 1e6 + lag }));
  writeTrace(join(folder, name), [...names, ...dated]);
}

test("two runs share a timeline, by the clock or by step", async ({ page, view, folder }) => {
  writeJob(folder, "early", 0, 300);
  writeJob(folder, "late", 400, 200);
  const { url } = await view(folder, `run=${join(folder, "early")}&page=timeline`);
  await page.getByLabel("Add a run").selectOption("late");
  await expect(page.getByRole("region", { name: "Runs on the timeline" })).toContainText("begins at +400 µs");
  await expect(lane(page, "late · GPU 0")).toBeVisible();

  // Search goes through both in time order, and around the end.
  await page.getByLabel("Search events").fill("gemm");
  const moves = [
    ["Next", 1, "early"],
    ["Next", 2, "late"],
    ["Previous", 1, "early"],
    ["Previous", 6, "late"],
  ] as const;
  for (const [direction, position, run] of moves) {
    await button(page, `${direction} match`).click();
    await expect(page.getByLabel("Matches")).toHaveText(`${position} of 6`);
    await expect(selectedName(page)).toHaveText(`gemm of ${run}`);
  }
  await expect(eventPanel(page)).toContainText("start2.500000 ms");
  await eventPanel(page)
    .getByRole("button", { name: /launched by/ })
    .click();
  await expect(eventPanel(page)).toContainText("start2.420000 msduration40.000 µsrunlate");

  await button(page, "Step start").click();
  await expect(eventPanel(page)).toContainText("start2.020000 ms");
  // Of two that begin together, neither is passed over.
  for (const [position, run] of [
    [5, "early"],
    [6, "late"],
    [1, "early"],
  ] as const) {
    await button(page, "Next match").click();
    await expect(page.getByLabel("Matches")).toHaveText(`${position} of 6`);
    await expect(selectedName(page)).toHaveText(`gemm of ${run}`);
  }

  const both = `${url}#run=${join(folder, "early")}&page=timeline&with=${join(folder, "late")}&zoom=0,1000`;
  await page.goto(`${both}&tracks=late`);
  await clickAt(page, "stream 7", 600);
  await expect(selectedName(page)).toHaveText("gemm of late");
  await page.goto(`${both}&range=0,550&of=${join(folder, "late")}`);
  await expect(firstCells(page)).toHaveText(["gemm of late"]);
  await expect(rangePanel(page)).toContainText("50.0 µs");
  await button(page, "Remove late").click();
  await expect(lane(page, "late")).toHaveCount(0);
});
