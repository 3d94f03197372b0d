import { bars, card, expect, figure, firstCells, goToTab, shares, test, urlParam } from "./support/fixtures";

test("the memory profile shows the largest allocator, its peak and what was live then", async ({ page, open }) => {
  await open("memory", "page=memory-peak");
  await expect(figure(page, "Peak")).toHaveText("4.00 MB");
  await expect(figure(page, "Capacity")).toHaveText("10.0 MB");
  await expect(card(page, "Use of GPU_0_bfc")).toContainText("Peak 4.00 MB");
  await expect(card(page, "Fragmentation over time")).toContainText("Peak 20.0%");
  await expect(bars(page, "Largest at the peak")).toHaveText([
    "activations [750000]3.00 MB",
    "weights [250000]1.00 MB",
  ]);

  await page.getByLabel("Allocator", { exact: true }).selectOption("host");
  await expect(figure(page, "Peak")).toHaveText("1.00 kB");
  await goToTab(page, "Changes");
  await expect(firstCells(page)).toHaveCount(1);
});

test("the use over time is read by pointer and keys, and a drag narrows it", async ({ page, open }) => {
  await open("memory", "page=memory-timeline&set.allocator=GPU_0_bfc");
  const plot = card(page, "Use of GPU_0_bfc").getByRole("img", { name: /In use/ });
  const { x, y, width } = (await plot.boundingBox())!;
  await page.mouse.move(x + width * 0.3, y + 40);
  await expect(page.getByRole("tooltip")).toContainText(/200 µs.*used4.00 MB.*activations/);
  await plot.press("ArrowRight");
  await expect(page.getByRole("tooltip")).toContainText(/600 µs.*used1.00 MB/);

  await page.mouse.move(x + width * 0.05, y + 40);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.6, y + 40);
  await page.mouse.up();
  await expect(page.getByLabel("From")).not.toHaveValue("");
  expect(Number(urlParam(page, "to")) / 700).toBeCloseTo(1, 1);
  await expect(page.getByRole("cell", { name: /^1\.10* ms$/ })).toHaveCount(0);
});

test("the memory viewer shows a program's use, buffers and padding, and leads to the graph", async ({ page, open }) => {
  await open("program", "page=programs");
  await page.getByRole("link", { name: "jit_step(7)" }).click();
  await expect(page.getByLabel("Program", { exact: true })).toHaveValue("7");
  await expect(figure(page, "Peak")).toHaveText("17.0 MB");
  await expect(figure(page, "Padding")).toHaveText("1.00 MB");
  await expect(shares(page, "The peak by kind")).toHaveText(["temporary9.00 MB52.9%", "parameter8.00 MB47.1%"]);
  await expect(bars(page, "Largest at the peak").first()).toHaveText("dot.1 f32[1000,1000]5.00 MB");
  await expect(firstCells(page)).toHaveText(["dot.1", "x", "w", "fusion.2"]);

  const order = card(page, "Use in program order");
  await expect(order).toContainText("Peak 17.0 MB");
  await order.getByRole("img", { name: /In use/ }).press("Enter");
  await expect(page.getByRole("complementary").getByRole("heading")).toHaveText("fusion.2");
});
