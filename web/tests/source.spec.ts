import { join } from "node:path";
import { bars, expect, test } from "./support/fixtures";

test("a file opens at its line, and is coloured as Python reads it", async ({ page, open }) => {
  await open("program", "page=source&file=/job/model.py&line=206");
  const marked = page.locator(".listing [aria-current]");
  await expect(marked).toHaveText("50.0 µs206    return tanh(y * y)");
  await expect(marked).toBeInViewport();
  await expect(marked.locator(".tok-keyword")).toHaveText("return");

  await page.getByRole("region", { name: "Source" }).press("Home");
  await expect(page.getByText("def not_code(): # <img src=x>")).toHaveClass("tok-string");
  await expect(page.locator("img")).toHaveCount(0);
  await page.getByRole("link", { name: "3", exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("/job/model.py:3");
});

test("a line that the file lacks is reported", async ({ page, open }) => {
  await open("program", "page=source&file=/job/model.py&line=999");
  await expect(page.getByRole("status")).toContainText("no line 999");
});

test("without the text, the place and the reason are given", async ({ page, view }) => {
  await view("tests/fixtures/jax", "page=source&file=record.py&line=48");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("record.py:48");
  await expect(page.getByRole("status")).toContainText("--source");
});

test("the gutter has each line's time, and the lists lead to other lines and files", async ({ page, open }) => {
  await open("program", "page=source");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("/job/model.py:205");
  await expect(page.locator(".listing-head .gutter")).toHaveText(["Device"]);
  await expect(bars(page, "Files")).toHaveText([/model\.py150 µs/]);
  await bars(page, "Hot lines").nth(1).click();
  const marked = page.locator(".listing [aria-current]");
  await expect(marked).toContainText("50.0 µs206");
  await expect(marked.locator(".gutter i")).toHaveAttribute("style", /width: 50%/);
  await page.getByLabel("Steps").fill("0");
  await page.getByLabel("Steps").press("Enter");
  await expect(marked).toContainText("25.0 µs206");
});

test("without the text, the lines that have time are listed with their functions", async ({ page, view, shared }) => {
  await view(join(shared.folder, "starved"), "page=source");
  await expect(page.getByRole("status")).toContainText("--source");
  await expect(page.getByRole("list", { name: "Notes" })).toContainText("by function, not by statement");
  await expect(page.locator(".listing-head .gutter")).toHaveText(["Device", "Host"]);
  const marked = page.locator(".listing [aria-current]");
  await expect(marked).toHaveText("35.9 ms48.0 µs10forward");
  await marked.locator(".gutter").first().hover();
  await expect(page.getByRole("tooltip").getByRole("term")).toHaveText([
    "device",
    "python",
    "native",
    "wait",
    "time %",
  ]);
  await bars(page, "Files").filter({ hasText: "data.py" }).click();
  await expect(marked).toHaveText("23.9 ms88__getitem__");
});
