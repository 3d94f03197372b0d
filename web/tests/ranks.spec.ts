import type { Page } from "@playwright/test";
import { bars, button, card, expect, goToTab, shares, test, urlParam } from "./support/fixtures";
import { coloursAt, lane, pointAt, rangePanel, spanInUrl } from "./support/timeline";

const COMPUTE = "0,114,178";

test("each rank's waiting is set apart from its transfer, and the straggler is marked", async ({ page, open }) => {
  await open("straggler", "page=collectives");
  const ranks = bars(page, "Time in collectives");
  await expect(ranks).toHaveText(["Rank 055.9 ms", "Rank 1, the straggler7.92 ms"]);
  await ranks.first().hover();
  await expect(page.getByRole("tooltip")).toContainText("wait48.0 ms");
  await expect(bars(page, "Keeping the others waiting").last()).toContainText("48.0 ms");
  await expect(bars(page, "The longest collectives")).toHaveText([/^all-reduce/]);
  await goToTab(page, "Waits");
  await expect(page.locator(".row.marked").getByRole("cell").first()).toHaveText("1");
});

test("a rank's clock offset is shown, and taken off the times that lead to the timeline", async ({ page, open }) => {
  await open("straggler", "rank=1");
  await page.getByRole("link", { name: "Step 2: 10.0 ms" }).click();
  await expect(lane(page, "Rank 1")).toContainText("shifted by −2.50 ms");
  await expect.poll(() => spanInUrl(page, "range")).toMatchObject({ from: 20_000, to: 30_000 });
  await expect(rangePanel(page).getByRole("link", { name: "Open as a page" })).toHaveAttribute(
    "href",
    /from=22500&to=32500/,
  );
  await page.reload();
  await expect(rangePanel(page)).toContainText("20.00 ms to 30.00 ms");
});

test("the critical path is given by track, class and name, and leads to the timeline", async ({ page, open }) => {
  await open("starved", "page=critical-path&set.step=2");
  await expect(bars(page, "The path through step 2")).toHaveText([/^main4\.0\d ms/, /stream 75\.99 ms/]);
  await expect(shares(page, "By class").nth(0)).toContainText("compute5.99 ms");
  await expect(shares(page, "By class").nth(1)).toContainText("input4.00 ms");
  await expect(bars(page, "By name").first()).toHaveText("gemm5.99 ms");
  await page.getByRole("link", { name: /Show on the timeline/ }).click();
  await expect(card(page, "Critical path")).toContainText("compute 59.9%");
  await expect.poll(() => spanInUrl(page).from + spanInUrl(page).length / 2).toBeCloseTo(25_000, -2);
});

/** The colours in the middle of the kernel at a time, and just below it. */
async function paintOfKernel(page: Page, time: number) {
  const { x, y } = await pointAt(page, "stream 7", time);
  return { fill: (await coloursAt(page, { x, y }))[0], underline: (await coloursAt(page, { x, y: y + 8 }))[0] };
}

test("a key highlights the path of the step in view, and veils the rest", async ({ page, open }) => {
  await open("starved", "page=timeline&zoom=15000,35000");
  const plain = await paintOfKernel(page, 28_000);
  await page.keyboard.press("c");
  await expect(button(page, "Critical path")).toHaveAttribute("aria-pressed", "true");
  expect([urlParam(page, "path"), urlParam(page, "step")]).toEqual(["on", "2"]);
  await expect.poll(() => paintOfKernel(page, 28_000)).toEqual({ fill: plain.fill, underline: COMPUTE });
  expect((await paintOfKernel(page, 18_000)).fill).not.toBe(plain.fill);
  await page.keyboard.press("c");
  await expect.poll(() => paintOfKernel(page, 18_000)).toEqual(plain);
});

test("another step's path comes into view, and one that does not exist is reported", async ({ page, open, watch }) => {
  await open("starved", "page=timeline&zoom=0,1000&path=on&step=3");
  await expect(card(page, "Critical path")).toContainText("10.0 ms");
  expect(spanInUrl(page).to).toBe(1000);
  const choose = async (step: string) => {
    await page.getByLabel("Step", { exact: true }).fill(step);
    await page.keyboard.press("Enter");
  };
  await choose("4");
  await expect.poll(() => spanInUrl(page).from).toBeGreaterThan(39_000);
  watch.expected.push(/status of 400/);
  await choose("99");
  await expect(page.getByRole("alert")).toContainText("99");
});
