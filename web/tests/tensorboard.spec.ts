// Run by tests/hosting/test_tensorboard.py, which starts TensorBoard on two captures of a JAX job.
import { readFileSync } from "node:fs";
import { expect, type Page, test } from "@playwright/test";

const BOARD = process.env.TENSORBOARD_URL ?? "";

/** Opens TensorBoard, and gives the tab's frame and what goes wrong in it. */
async function openTab(page: Page, query: string) {
  const faults: string[] = [];
  const isOurs = (url: string) => url.includes("/steplens/");
  await page.route(
    (url) => !url.href.startsWith(new URL(BOARD).origin),
    (route) => route.abort(),
  );
  page.on("console", (it) => it.type() === "error" && isOurs(it.location().url) && faults.push(it.text()));
  page.on("response", (it) => isOurs(it.url()) && it.status() >= 400 && faults.push(it.url()));
  await page.goto(`${BOARD}${query}#steplens`);
  return { viewer: page.locator("iframe[src*='name=steplens']").contentFrame(), faults };
}

test("the tab is beside XProf's, opens one of its links, and has every kind of page", async ({ page }) => {
  test.slow();
  const { viewer, faults } = await openTab(page, "?run=train/first&tag=hlo_stats&host=host");
  await expect(page.getByRole("tab", { name: "steplens" })).toBeVisible();
  await expect(page.getByRole("tab", { name: "profile" })).toBeVisible();
  await expect(viewer.getByLabel("Run", { exact: true }).getByRole("option")).toHaveCount(2);
  await expect(viewer.getByLabel("Run", { exact: true })).toHaveValue("logs/train/plugins/profile/first");
  await expect(viewer.getByRole("heading", { level: 1 })).toHaveText("HLO ops");
  await expect(viewer.getByRole("cell", { name: "jit(step)/tanh" })).toBeVisible();

  const goTo = (name: string) => viewer.getByRole("navigation").getByRole("link", { name, exact: true }).click();
  await goTo("Timeline");
  await expect(viewer.locator("canvas").first()).toBeVisible();
  await goTo("Source");
  await expect(viewer.getByRole("link", { name: "Open in the code browser" })).toHaveAttribute(
    "href",
    /^https:\/\/code\.test\/main\/.*record\.py#L\d+$/,
  );
  await goTo("Steps");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    viewer.getByRole("button", { name: "Download CSV" }).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toMatch(/^rank,step,.*\n0,/s);
  expect(faults).toEqual([]);
});
