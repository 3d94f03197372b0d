import { button, expect, firstCells, test } from "./support/fixtures";
import {
  clickAt,
  coloursAt,
  drag,
  drawn,
  eventPanel,
  lane,
  pointAt,
  rangePanel,
  selectedName,
  spanInUrl,
} from "./support/timeline";

test("hovering describes an event or a counter", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,2000");
  const kernel = await pointAt(page, "stream 7", 200);
  await page.mouse.move(kernel.x, kernel.y);
  await expect(page.getByRole("tooltip")).toHaveText("gemm300 µs · kernel");
  const counter = await pointAt(page, "queue", 1500);
  await page.mouse.move(counter.x, counter.y);
  await expect(page.getByRole("tooltip")).toContainText("11");
});

test("a click gives every argument, and the URL keeps the selection", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,1000");
  await clickAt(page, "stream 7", 200);
  await expect(eventPanel(page)).toContainText("grid[64,1,1]");
  await page.reload();
  await expect(selectedName(page)).toHaveText("gemm");
  await page.keyboard.press("f");
  await expect(page.getByText("500 µs in view")).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(eventPanel(page)).toBeHidden();
  await page.goBack();
  await expect(selectedName(page)).toHaveText("gemm");
});

test("an arrow joins a kernel and its launch, and can be followed both ways", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,1000");
  const arrowHead = await pointAt(page, "stream 7", 95);
  const [blank] = await coloursAt(page, arrowHead);
  await clickAt(page, "stream 7", 200);
  await expect.poll(() => coloursAt(page, arrowHead)).not.toEqual([blank]);
  await button(page, "launched by cudaLaunchKernel").click();
  await expect(selectedName(page)).toHaveText("cudaLaunchKernel");
  await drawn(page);
  expect(await coloursAt(page, arrowHead)).not.toEqual([blank]);
  await page.keyboard.press("l");
  await expect(selectedName(page)).toHaveText("gemm");
});

test("events can be selected by keys alone", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,950");
  await button(page, "stream 7").first().press("Enter");
  await expect(selectedName(page)).toHaveText("relu");
  await drawn(page);
  await page.keyboard.press(".");
  await expect(selectedName(page)).toContainText("AllReduce");
  await drawn(page);
  await page.keyboard.press(",");
  await expect(selectedName(page)).toHaveText("relu");
  await drawn(page);
  await page.keyboard.press("m");
  await expect(rangePanel(page).getByRole("heading")).toHaveText("50.0 µs");
});

test("search steps through the matches and wraps around", async ({ page, open }) => {
  await open("training", "page=timeline");
  const [field, matches] = [page.getByLabel("Search events"), page.getByLabel("Matches")];
  await field.fill("GEMM");
  await field.press("Enter");
  await expect(matches).toHaveText("1 of 8");
  await field.press("Shift+Enter");
  await expect(matches).toHaveText("8 of 8");
  await button(page, "Previous match").click();
  await expect(matches).toHaveText("7 of 8");
  await page.keyboard.press("n");
  await expect(matches).toHaveText("8 of 8");
  await field.fill("checkpoint");
  await field.press("Enter");
  await expect(eventPanel(page)).toContainText("instant");
  await field.fill("absent");
  await field.press("Enter");
  await expect(matches).toHaveText("No match");
});

test("search uncovers a hidden track, and zooms in on a tiny event", async ({ page, open }) => {
  await open("crowded", "page=timeline&q=chore 29.");
  await expect(lane(page, "worker 29")).toBeInViewport();
  await page.getByLabel("Search events").fill("tick 1234");
  await button(page, "Next match").click();
  await expect(page.getByText("250 ns in view")).toBeVisible();
  await expect(lane(page, "ticks")).toBeInViewport();
});

test("a range gives its duration, a table and a flame graph", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,1000");
  await page.keyboard.down("Shift");
  await drag(page, await pointAt(page, "main", 50), await pointAt(page, "main", 550));
  await page.keyboard.up("Shift");
  await expect(rangePanel(page).getByRole("heading")).toHaveText(/^(499|500|501) µs$/);
  await expect(firstCells(page)).toHaveText(["gemm", "relu"]);
  await button(page, "Flame graph").click();
  await expect(rangePanel(page)).toContainText("700 µs, 100.0% of all");
  await button(page, "Ops").click();
  await expect(rangePanel(page)).toContainText("aten::relu");
  await page.getByRole("link", { name: "Open as a page" }).click();
  await expect(page.getByLabel("To", { exact: true })).toHaveValue(/^5[45]/);
});

test("a drag on the ruler selects a range, and the panel can be resized", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,1000");
  const [from, to] = [await pointAt(page, "main", 950), await pointAt(page, "main", 600)];
  const y = (await page.getByRole("img", { name: "Ruler" }).boundingBox())!.y + 10;
  await drag(page, { ...from, y }, { ...to, y });
  await expect(firstCells(page)).toHaveText(["ncclDevKernel_AllReduce"]);
  expect(Math.abs(spanInUrl(page, "range").from - 600)).toBeLessThan(2);

  const top = async () => (await rangePanel(page).boundingBox())!.y;
  await drag(page, { x: 600, y: await top() }, { x: 600, y: 400 });
  await expect.poll(top).toBe(400);
});
