import { bars, button, card, expect, figure, firstCells, goToTab, shares, test, urlParam } from "./support/fixtures";
import { selectedName } from "./support/timeline";

test("the op profile gives wasted time, and its tree goes down to fused instructions", async ({ page, open }) => {
  await open("program", "page=op-profile");
  await expect(figure(page, "Flop utilisation")).toHaveText("20.1%");
  await expect(shares(page, "Time by category")).toHaveText(["convolution100 µs66.7%", "loop fusion50.0 µs33.3%"]);
  await bars(page, "Slowest ops").first().hover();
  await expect(page.getByRole("tooltip")).toContainText(/dot\.1.*wasted60.0 µs.*flop utilization %40.0%/);

  const fusion = page.getByRole("row", { name: /loop fusion/ }).first();
  await expect(firstCells(page).filter({ hasText: "squash" })).toHaveCount(1);
  await fusion.getByRole("button", { name: "Collapse" }).press("Enter");
  await expect(firstCells(page)).toHaveText(["all", "jit_step(7)", "convolution", "dot.1", "loop fusion"]);
  await button(page, "Collapse all").click();
  await expect(firstCells(page)).toHaveText(["all"]);
});

test("a tree keeps its shape when filtered and sorted, and its option is in the URL", async ({ page, open }) => {
  await open("program", "page=op-profile&filter=squash");
  await expect(firstCells(page)).toHaveText(["all", "jit_step(7)", "loop fusion", "fusion.2", "squash"]);
  await open("program", "page=op-profile&sort=self_us&order=asc");
  await expect(firstCells(page).nth(2)).toHaveText("loop fusion");
  await expect(firstCells(page).last()).toHaveText("dot.1");
  await button(page, "provenance").click();
  await expect(firstCells(page).filter({ hasText: /^(head|layer)$/ })).toHaveText(["head", "layer"]);
  expect(urlParam(page, "set.by")).toBe("provenance");
  await page.goBack();
  await expect(button(page, "program")).toHaveAttribute("aria-pressed", "true");
});

test("an HLO op has rates, and leads to its events, its node and its source", async ({ page, open }) => {
  await open("program", "page=hlo-ops");
  const row = page.getByRole("row", { name: /dot\.1/ });
  await expect(row).toContainText("40.0 TFLOP/s");
  await expect(row).toContainText("200 GB/s");
  await expect(bars(page, "Slowest instructions")).toHaveText(["dot.1100 µs", "fusion.250.0 µs"]);
  await row.getByRole("link", { name: "dot.1", exact: true }).click();
  await expect(selectedName(page)).toContainText("dot.1");
  await page.goBack();
  await page
    .getByRole("row", { name: /fusion\.2/ })
    .getByRole("link", { name: "Show in the graph" })
    .click();
  await expect(page.getByRole("complementary").getByRole("heading")).toHaveText("fusion.2");
  await page.goBack();
  await row.getByRole("link", { name: "/job/model.py:205" }).click();
  await expect(page.locator(".listing [aria-current]")).toHaveText("100 µs205    y = x @ w");
});

test("framework ops split host and device time, and modules nest", async ({ page, open }) => {
  await open("torch", "page=framework-ops");
  await expect(bars(page, "Slowest on the device").first()).toHaveText("aten::mm300 µs");
  await expect(shares(page, "on the host")).toHaveText([/50.0%/, /50.0%/]);
  await button(page, "shape").click();
  await expect(page.getByRole("row", { name: /aten::mm/ })).toContainText(/64, ?32/);
  await goToTab(page, "Modules");
  await expect(firstCells(page)).toHaveText(["Net_0", "Linear_0"]);
  await expect(bars(page, "on the device")).toHaveText(["Net_0400 µs", "Linear_0300 µs"]);
});

test("kernel stats give launch shapes, Tensor Core use, copies and counters", async ({ page, open }) => {
  await open("torch", "page=kernel-stats");
  await expect(shares(page, "Tensor Core use")).toHaveText(["Used300 µs75.0%", "Not eligible100 µs25.0%"]);
  await expect(shares(page, "occupancy")).toHaveText(["25 to 50%300 µs75.0%", "75 to 100%100 µs25.0%"]);
  await expect(page.getByRole("row", { name: /gemm/ })).toContainText(/aten::mm.*128.*96.*2.00 kB/);
  await goToTab(page, "Copies");
  await expect(bars(page, "Slowest copies")).toHaveText([/Memcpy HtoD.*50.0 µs at 20.0 GB\/s/]);
  await goToTab(page, "Counters");
  await expect(page.getByRole("row", { name: /smsp__inst_executed/ })).toContainText("1.23 k");
});

test("the roofline puts each op under its roof, on log scales", async ({ page, open }) => {
  await open("program", "page=roofline");
  const chart = card(page, "Rate against intensity");
  await expect(chart.getByRole("group", { name: "Roofs" })).toContainText(/100 TFLOP\/s.*1.00 TB\/s/);
  const place = async (name: string) => {
    const point = chart.getByRole("link", { name }).locator("circle");
    return { x: Number(await point.getAttribute("cx")), y: Number(await point.getAttribute("cy")) };
  };
  const tick = async (label: string) =>
    (await chart.locator("g[transform]", { hasText: new RegExp(`^${label}$`) }).getAttribute("transform"))!
      .match(/[\d.]+/g)!
      .map(Number);
  const [one, ten] = [(await tick("1"))[0]!, (await tick("10"))[0]!];
  const [tera, tenTera] = [(await tick("1 TFLOP/s"))[1]!, (await tick("10 TFLOP/s"))[1]!];
  expect((await place("fusion.2")).x).toBeCloseTo(one);
  expect((await place("dot.1")).x).toBeCloseTo(one + (ten - one) * Math.log10(200));
  expect((await place("dot.1")).y).toBeCloseTo(tera + (tenTera - tera) * Math.log10(40));

  await chart.getByRole("link", { name: "dot.1" }).hover();
  await expect(page.getByRole("tooltip")).toContainText(/bound bycompute/);
  await button(page, "step").click();
  await expect(chart.getByRole("link", { name: "dot.1" })).toHaveCount(0);
  await expect(chart.locator(".point")).toHaveCount(2);
  await goToTab(page, "Peaks");
  await expect(page.getByRole("table")).toContainText("100 TFLOP/s");
});
