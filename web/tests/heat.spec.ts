import type { Page } from "@playwright/test";
import { crowd } from "./support/faults";
import { button, card, expect, goToPage, test, urlParam } from "./support/fixtures";
import { lane, lanes, rangePanel, spanInUrl } from "./support/timeline";

const map = (page: Page) => page.getByRole("application", { name: /^Heat map/ });

/** The heights in the middle of the map at which the colour is the full vermilion, from top to bottom. */
const hotRows = (page: Page) =>
  map(page).evaluate((canvas: HTMLCanvasElement) => {
    const { data } = canvas.getContext("2d")!.getImageData(canvas.width / 2, 0, 1, canvas.height);
    return [...Array(canvas.height).keys()].filter((y) => data.slice(4 * y, 4 * y + 3).join() === "213,94,0");
  });

test("a straggler among 300 ranks on disk stands out, and a click opens it alone", async ({ page, view, folder }) => {
  crowd(folder, 300, 211);
  const asked: string[] = [];
  page.on("request", (request) => asked.push(new URL(request.url()).pathname));
  await view(folder, "", "--memory-mb", "0.01");
  await expect(card(page, "Heat map")).toContainText("apart from the others: rank 211 by +6.00 ms.");
  await expect(page.getByLabel("Measure")).toHaveValue("compute_us");
  await expect.poll(async () => (await hotRows(page)).length).toBe(5);
  await expect(page.getByText("More tools")).toBeVisible();
  expect(asked.filter((path) => /tracks|tables\/(?!steps)/.test(path))).toEqual([]);

  const position = { x: (await map(page).boundingBox())!.width / 2, y: (await hotRows(page))[2]! };
  await map(page).hover({ position });
  await expect(page.getByRole("tooltip")).toContainText("Rank 211, step 2: 8.99 ms, +6.00 ms from the median");
  await map(page).click({ position });
  await expect(lane(page, "Rank 211")).toContainText("shifted by −2.50 ms");
  await expect(lanes(page).filter({ hasText: /Rank (?!211)/ })).toHaveCount(0);
  await expect.poll(() => spanInUrl(page, "range")).toMatchObject({ from: 20_000, to: 30_000 });
  await expect(rangePanel(page).getByRole("row").nth(1)).toContainText("gemm");

  await page.getByLabel("Open ranks").fill("5,211");
  await page.keyboard.press("Enter");
  await expect(lane(page, "Rank 5 ")).toBeVisible();
  await expect(rangePanel(page).getByRole("option")).toHaveText(["All ranks", "Rank 5", "Rank 211"]);
  await page.goBack();
  await page.goBack();
  await expect(card(page, "Heat map")).toContainText("Rank 211, step 2");
});

test("a rank that is not there can be corrected", async ({ page, view, folder, watch }) => {
  watch.expected.push(/status of 400/);
  crowd(folder, 3, 1);
  await view(folder, "page=timeline&rank=7", "--memory-mb", "0.00001");
  await expect(page.getByRole("alert")).toContainText("no rank 7; there are 0-2");
  await page.getByLabel("Open ranks").fill("2");
  await page.keyboard.press("Enter");
  await expect(lane(page, "Rank 2")).toBeVisible();
});

test("the heat map follows the keys, the URL and the theme", async ({ page, view, folder }) => {
  crowd(folder, 12, 7);
  await view(folder);
  await goToPage(page, "Steps");
  await page.getByLabel("Measure").selectOption("Exposed communication");
  await map(page).press("ArrowDown");
  await expect(page.getByRole("tooltip")).toContainText("Rank 7, step 0: 990 µs, −6.00 ms");
  for (const key of ["ArrowUp", "End", "ArrowLeft"]) await page.keyboard.press(key);
  await expect.poll(() => urlParam(page, "cell")).toBe("6,3");
  await button(page, "The run").click();
  await page.reload();
  await expect(card(page, "Heat map")).toContainText("Rank 6, step 3: 6.99 ms");
  await expect(card(page, "Heat map")).toContainText("Exposed communication against the median of all ranks and steps");

  const corner = () =>
    map(page).evaluate((canvas: HTMLCanvasElement) => canvas.getContext("2d")!.getImageData(0, 0, 1, 1).data.join());
  expect(await corner()).toBe("255,255,255,255");
  await page.keyboard.press("t");
  await expect.poll(corner).toBe("23,28,35,255");

  await map(page).press("Enter");
  await expect.poll(() => spanInUrl(page, "range")).toMatchObject({ from: 30_000, to: 40_000 });
  await expect(lane(page, "Rank 6")).toBeVisible();
  await expect(page.getByLabel("Open ranks")).toHaveCount(0);
});
