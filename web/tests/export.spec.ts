import { button, card, downloadCsv, expect, firstCells, goToPage, shares, test } from "./support/fixtures";
import { clickAt, eventPanel, rangePanel, selectedName } from "./support/timeline";
import { MARKUP } from "./support/traces";

test("holds the overview, the tables and the flame graph", async ({ page, exported }) => {
  await exported("training");
  await expect(page.getByText("Exported page")).toBeVisible();
  await expect(page.getByRole("link", { name: /^Step \d/ })).toHaveCount(4);
  await goToPage(page, "Kernels");
  await button(page, "mean").click();
  await page.locator("[aria-sort] button").click();
  await page.getByLabel("Filter rows").fill("compute");
  await expect(firstCells(page)).toHaveText(["relu", "gemm"]);
  await goToPage(page, "Flame graph");
  await expect(button(page, "gemm")).toBeVisible();
  await page.goBack();
  await expect(firstCells(page)).toHaveText(["relu", "gemm"]);
});

test("holds a timeline with search, and says what it lacks", async ({ page, exported }) => {
  await exported("training", "page=timeline&zoom=0,1000");
  await clickAt(page, "stream 7", 200);
  await expect(selectedName(page)).toHaveText("gemm");
  await expect(eventPanel(page)).toContainText("300 µs");
  await expect(eventPanel(page)).toContainText("holds no arguments");
  await page.getByLabel("Search events").fill("AllReduce_");
  await button(page, "Next match").click();
  await expect(page.getByLabel("Matches")).toHaveText("1 of 8");
  await expect(selectedName(page)).toHaveText("c10d::allreduce_");
  await page.keyboard.press("m");
  await expect(rangePanel(page)).toContainText("whole run only");
});

test("holds the tools with their default options, and says what needs the server", async ({ page, exported }) => {
  await exported("program", "page=program-buffers");
  await expect(card(page, "Use in program order")).toContainText("Peak 17.0 MB");
  await expect(page.getByText("the options (program, space) need steplens view")).toBeVisible();
  await goToPage(page, "Op profile");
  await expect(shares(page, "Time by category")).toHaveCount(2);
  await goToPage(page, "Graph viewer");
  await button(page, "fusion.2").click();
  await expect(button(page, "Open fusion.2")).toHaveCount(0);
  await page.getByRole("complementary").getByRole("link", { name: "/job/model.py:206" }).click();
  await expect(page.getByRole("status")).toContainText("does not hold it");
  await exported("program", "page=op-profile&set.by=category");
  await expect(page.getByRole("alert").last()).toContainText("Setting by needs steplens view");
});

test("keeps markup as text, and formulas out of its CSV", async ({ page, exported }) => {
  await exported("markup", "page=kernels&sort=name&order=asc");
  await expect(firstCells(page)).toHaveText(MARKUP.toSorted());
  await expect(page.locator("img")).toHaveCount(0);
  expect(await downloadCsv(page)).toContainEqual(expect.stringMatching(/^'=1\+1,/));
});

test("holds the diagnosis, and says how to compare", async ({ page, exported }) => {
  await exported("starved");
  await page.getByRole("article").getByRole("link", { name: "data.py:88" }).click();
  await expect(page.locator(".listing [aria-current]")).toHaveText("23.9 ms88__getitem__");
  await goToPage(page, "Critical path");
  await expect(shares(page, "By class").first()).toContainText("compute");
  await goToPage(page, "Compare");
  await expect(page.getByRole("status")).toContainText("steplens view BASE NEW");
});
