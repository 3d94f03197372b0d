import { bars, card, expect, goToPage, goToTab, test } from "./support/fixtures";

test("the pod viewer splits the slowest step for each core and host, and shades the chips", async ({ page, open }) => {
  await open("pod", "page=cores");
  await expect(bars(page, "Each core in step 1")).toHaveText(
    ["host0 · TPU 0", "host0 · TPU 1", "host1 · TPU 0", "host1 · TPU 1"].map((core) => `${core}900 µs`),
  );
  await page.getByRole("link", { name: "Step 0: 800 µs" }).click();
  await expect(card(page, "Each core in step 0")).toBeVisible();
  await bars(page, "each host").last().hover();
  await expect(page.getByRole("tooltip")).toHaveText("host1Compute400 µsCommunication100 µsInfeed300 µs");

  await page.getByLabel("Shade by").selectOption("Infeed");
  await expect(page.getByRole("link", { name: "host1, chip 3, TPU 1" })).toHaveAttribute("style", / 100%/);
  await expect(page.getByRole("link", { name: "host0, chip 0, TPU 0" })).toHaveAttribute("style", / 33\.3/);
});

test("a DCN collective has its stall, slack and bandwidth", async ({ page, open }) => {
  await open("dcn", "page=dcn-collectives");
  await expect(bars(page, "Bandwidth")).toHaveText(["gradients2.00 GB/s, got 1.59 GB/s"]);
  await bars(page, "Stall and slack").hover();
  await expect(page.getByRole("tooltip")).toContainText(/slack500 µsstall130 µs.*size1.00 MB/);
});

test("power has its moving peaks and energy, and counters their units and metrics", async ({ page, open }) => {
  await open("power", "page=power");
  await expect(bars(page, "each component")).toHaveText([/VDD Core.*110 W, at most 500 W/]);
  await bars(page, "each component").hover();
  await expect(page.getByRole("tooltip")).toContainText("peak 100us300 W");
  await expect(bars(page, "most energy")).toHaveText(["fusion250 mJ"]);

  await goToPage(page, "Counters");
  await expect(bars(page, "each unit").filter({ hasText: "Scalar ALUs" })).toContainText("25.0%");
  await expect(page.getByRole("row", { name: /COUNT_CYCLES/ })).toContainText("1.00 k");
  await goToTab(page, "Metrics");
  await expect(page.getByRole("row", { name: /\/tf\/runs/ })).toContainText("kind=eager");
});
