import { button, downloadCsv, expect, firstCells, test } from "./support/fixtures";
import { rangePanel, spanInUrl } from "./support/timeline";

const BY_TIME = ["gemm", "ncclDevKernel_AllReduce", "relu"];

test("shows units and bars, and sorts both ways", async ({ page, open }) => {
  await open("training", "page=kernels");
  await expect(firstCells(page)).toHaveText(BY_TIME);
  const total = page.getByRole("cell", { name: "1.60 ms" });
  await expect(total.locator(".bar")).toHaveCSS("transform", /matrix\(0\.66/);
  await button(page, /^total( .)?$/)
    .first()
    .click();
  await expect(page.locator("[aria-sort=descending]")).toHaveText("total");
  await page.locator("[aria-sort] button").click();
  await expect(firstCells(page)).toHaveText(BY_TIME.toReversed());
  await page.reload();
  await expect(firstCells(page)).toHaveText(BY_TIME.toReversed());
  await page.goBack();
  await expect(firstCells(page)).toHaveText(BY_TIME);
});

test("filters, and downloads what passes", async ({ page, open }) => {
  await open("training", "page=kernels");
  await page.getByLabel("Filter rows").fill("COMPUTE re");
  await expect(firstCells(page)).toHaveText(["relu"]);
  expect(await downloadCsv(page)).toEqual([expect.stringMatching(/^name,/), expect.stringMatching(/^relu,compute,8,/)]);
  await page.getByLabel("Filter rows").fill("nothing");
  await expect(page.getByText("No row matches the filter")).toBeVisible();
});

test("narrows by rank, step and time, and explains a bad value", async ({ page, open, watch }) => {
  await open("training", "page=kernels");
  const count = page.getByRole("row", { name: /gemm/ }).getByRole("cell").nth(2);
  const set = async (label: string, text: string) => {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  };
  await set("Ranks", "1");
  await expect(count).toHaveText("4");
  await set("Steps", "1-");
  await expect(count).toHaveText("3");
  await set("To", "2ms");
  await expect(count).toHaveText("1");
  await button(page, "Whole run").click();
  await expect(count).toHaveText("8");

  watch.expected.push(/status of 400/);
  await set("Ranks", "first");
  await expect(page.getByRole("alert")).toContainText("ranks must be");
});

test("scrolls through thousands of rows with few in the document", async ({ page, open }) => {
  await open("crowded", "page=ops&filter=tick&sort=name&order=asc");
  await expect(page.getByText("3,000 rows")).toBeVisible();
  await page.getByRole("table").evaluate((table) => table.scrollTo(0, 1500 * 28));
  await expect(page.getByRole("cell", { name: "tick 1505" })).toBeInViewport();
  await page.getByRole("table").press("End");
  await expect(page.getByRole("cell", { name: "tick 2999" })).toBeInViewport();
  expect(await page.getByRole("row").count()).toBeLessThan(60);
});

test("hides columns without data until an option fills them", async ({ page, open }) => {
  await open("training", "page=events");
  await expect(page.getByRole("columnheader", { name: "duration" })).toBeVisible();
  await expect(page.getByRole("columnheader", { name: /hlo op|args/ })).toHaveCount(0);
  await page.getByLabel("args").check();
  await expect(page.getByRole("columnheader", { name: "args" })).toHaveCount(1);
});

test("a table without data says what to record", async ({ page, open }) => {
  await open("training", "page=hlo-ops");
  await expect(page.getByRole("status")).toContainText(/No data.*XLA/);
});

test("a start leads to the timeline, and a step to its flame graph", async ({ page, open }) => {
  await open("training", "page=steps&ranks=0");
  await page.getByRole("link", { name: /^3\.0+ ms$/ }).click();
  await expect(rangePanel(page)).toBeVisible();
  expect(spanInUrl(page, "range")).toMatchObject({ from: 3000, to: 4000 });
  await page.goBack();
  await page.getByRole("link", { name: "1", exact: true }).first().click();
  await expect(page.getByText("550 µs, 100.0% of all")).toBeVisible();
});
