import type { Page } from "@playwright/test";
import { button, expect, test, urlParam } from "./support/fixtures";
import { writeChain } from "./support/program";

const graph = (page: Page) => page.getByRole("group", { name: "Graph", exact: true });
const node = (page: Page, name: string) => graph(page).getByRole("button", { name, exact: true });
const details = (page: Page) => page.getByRole("complementary", { name: "Instruction" });
const boxOf = async (page: Page, name: string) => (await node(page, name).locator("rect").boundingBox())!;

test("starts at the slowest instruction, coloured by time, and recentres on a click", async ({ page, open }) => {
  await open("program", "page=graph");
  await expect(graph(page).locator(".title")).toHaveText(["dot.1", "x", "w", "fusion.2", "copy.3", "copy.4"]);
  await expect(node(page, "dot.1")).toContainText("100 µs in 2 runs");
  await expect(node(page, "dot.1").locator("rect")).toHaveAttribute("style", /65%/);
  await expect(node(page, "copy.4")).toContainText("+1 more");
  await expect(details(page)).toContainText("dot(%x, %w)");
  expect((await boxOf(page, "x")).y).toBeLessThan((await boxOf(page, "dot.1")).y);

  await node(page, "copy.4").click();
  await expect(node(page, "copy.6")).toBeVisible();
  await expect(node(page, "x")).toHaveCount(0);
  await page.getByLabel("radius").fill("1");
  await page.keyboard.press("Enter");
  await expect(graph(page).locator(".node")).toHaveCount(3);
  await page.reload();
  await expect(node(page, "copy.4")).toHaveAttribute("aria-current", "true");
});

test("opens a fusion in place, and leads out of one to its caller", async ({ page, open }) => {
  await open("program", "page=graph");
  await node(page, "Open fusion.2").press("Enter");
  await node(page, "square").click();
  await expect(details(page)).toContainText("multiply(%inner, %inner)");
  await expect(node(page, "dot.1")).toBeVisible();
  await expect(graph(page).locator(".frame")).toHaveCount(1);
  await node(page, "Close fusion.2").click();
  await expect(node(page, "square")).toHaveCount(0);

  await page.getByLabel("Find an instruction").fill("squa tanh");
  await page.getByRole("list", { name: "Instructions" }).getByRole("button", { name: "squash" }).click();
  await expect(graph(page).locator(".node")).toHaveCount(3);
  await details(page).getByRole("link", { name: "fusion.2" }).click();
  await expect(node(page, "fusion.2")).toHaveAttribute("aria-current", "true");
  await page.keyboard.press("/");
  await page.keyboard.type("multiply\n");
  await expect(node(page, "square")).toHaveAttribute("aria-current", "true");
});

test("pans and zooms by pointer and by keys", async ({ page, open }) => {
  await open("program", "page=graph");
  const first = await boxOf(page, "x");
  await page.mouse.move(first.x + 20, first.y + 20);
  await page.mouse.down();
  await page.mouse.move(first.x + 60, first.y + 50, { steps: 3 });
  await page.mouse.up();
  await expect.poll(async () => (await boxOf(page, "x")).x).toBeCloseTo(first.x + 40, -1);
  expect(urlParam(page, "set.node")).toBeNull();
  await page.mouse.wheel(0, 200);
  await expect.poll(async () => (await boxOf(page, "x")).width).toBeLessThan(first.width * 0.8);
  await graph(page).press("f");
  await expect.poll(async () => (await boxOf(page, "x")).x).toBeCloseTo(first.x, -1);
  await button(page, "Zoom in").click();
  await expect.poll(async () => (await boxOf(page, "x")).width).toBeGreaterThan(first.width * 1.3);
});

test("finds an instruction among tens of thousands, in the graph and in the text", async ({ page, view, folder }) => {
  writeChain(folder, 20_000);
  await view(folder, "page=graph");
  await expect(page.getByText("100 of 20,000 instructions")).toBeVisible();
  await page.keyboard.press("/");
  await page.keyboard.type("link.17777\n");
  await expect(node(page, "link.17780")).toBeVisible();
  await details(page).getByRole("link", { name: "In the HLO text" }).click();
  const line = page.locator(".listing [aria-current]");
  await expect(line).toContainText("negate(%link.17776)");
  await expect(line).toBeInViewport();
  expect(await page.locator(".listing .code").count()).toBeLessThan(100);
  await page.getByRole("link", { name: "link.17778" }).click();
  await expect(node(page, "link.17778")).toHaveAttribute("aria-current", "true");
});

test("the HLO text has each instruction's time beside it", async ({ page, open }) => {
  await open("program", "page=hlo-text&filter=fusion(");
  await expect(page.locator(".listing-lines .gutter")).toHaveText(["50.0 µs"]);
});
