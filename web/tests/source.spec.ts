import { expect, test } from "./support/fixtures";

test("a file opens at its line, and is coloured as Python reads it", async ({ page, open }) => {
  await open("program", "page=source&file=/job/model.py&line=206");
  const marked = page.locator(".listing [aria-current]");
  await expect(marked).toHaveText("206    return tanh(y * y)");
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
