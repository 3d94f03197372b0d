import type { Page } from "@playwright/test";
import { button, card, expect, firstCells, goToPage, rowNamed, test } from "./support/fixtures";
import { writeRecording } from "./support/recordings";
import { MARKUP } from "./support/traces";

const graph = (page: Page) => page.getByRole("group", { name: "Graph" });
const node = (page: Page, name: string) => graph(page).getByRole("button", { name, exact: true });
const listed = (page: Page, name: string) => page.getByRole("list", { name }).getByRole("button");

test("the call graph of a recording has callers, callees, patterns and measures", async ({ page, view, folder }) => {
  writeRecording(folder);
  await view(folder, "page=calls");
  await expect(node(page, "crunch")).toContainText("train.py:66.00 s (41.4%)");
  expect((await node(page, "<module>").boundingBox())!.y).toBeLessThan((await node(page, "crunch").boundingBox())!.y);
  await node(page, "<module>").click();
  await expect(listed(page, "Callees")).toHaveText(["crunch train.py:66.00 s", "hoard train.py:133.00 s"]);
  await listed(page, "Callees").last().click();
  await expect(node(page, "hoard")).toHaveAttribute("aria-current", "true");
  await button(page, "Focus").click();
  await expect(graph(page).getByRole("button")).toHaveCount(2);
  await page.reload();
  await expect(listed(page, "Callers")).toHaveText(["<module> train.py:13.00 s"]);
  await page.getByLabel("By line").check();
  await expect(node(page, "hoard")).toHaveCount(2);
  await page.goBack();
  await button(page, "All stacks").click();
  await button(page, "Allocated bytes").click();
  await expect(node(page, "hoard")).toContainText("4.50 GB (100.0%)");

  await goToPage(page, "Scope tree");
  await expect(firstCells(page)).toHaveText(["job", "train.py", "crunch", "hoard", "<module>", "data.py", "load"]);
  await rowNamed(page, "hoard").getByRole("link").first().click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("/job/train.py:13");
});

test("the call graph names a bad pattern, and keeps markup as text", async ({ page, open, watch }) => {
  watch.expected.push(/status of 400/);
  await open("markup", "page=calls");
  for (const name of MARKUP) await expect(node(page, name)).toBeVisible();
  await expect(page.locator("img")).toHaveCount(0);
  await node(page, "=1+1").click();
  await button(page, "Ignore").click();
  await expect(graph(page).getByRole("button")).toHaveCount(MARKUP.length - 1);
  await page.getByLabel("Hide").fill("(");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("option hide has a bad pattern");
});

test("the scope tree has modules or name scopes, and its folds are in the URL", async ({ page, open }) => {
  await open("torch", "page=scopes");
  await expect(firstCells(page)).toHaveText(["Net_0", "Linear_0", "aten::mm", "aten::relu", "(no module)", /Memcpy/]);
  await expect(rowNamed(page, "Linear_0")).toContainText("300 µs66.7%");
  await expect(card(page, "Shares").getByRole("button", { name: "Linear_0" })).toBeVisible();
  await rowNamed(page, "Net_0").getByRole("button", { name: "Collapse" }).click();
  await expect(page).toHaveURL(/folds=/);
  await page.reload();
  await expect(firstCells(page)).toHaveText(["Net_0", "(no module)", /Memcpy/]);
  await button(page, "Host time").click();
  await expect(rowNamed(page, "Linear_0")).toContainText("200 µs");
  await open("program", "page=scopes");
  await expect(rowNamed(page, "jit(step)")).toContainText("scope");
});

test("an exported page holds both, by each measure", async ({ page, exported }) => {
  await exported("torch", "page=calls");
  await node(page, "aten::mm").click();
  await expect(listed(page, "Callers")).toHaveText(["nn.Module: Linear 300 µs"]);
  await expect(button(page, "Focus")).toHaveCount(0);
  await button(page, "Host time").click();
  await expect(node(page, "cudaLaunchKernel")).toBeVisible();
  await goToPage(page, "Scope tree");
  await button(page, "Host time").click();
  await expect(rowNamed(page, "Net_0")).toContainText("700 µs");
});
