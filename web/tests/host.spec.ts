import { bars, card, expect, figure, firstCells, goToTab, shares, test } from "./support/fixtures";
import { spanInUrl } from "./support/timeline";

test("the input pipeline gives its share of each step, its classes and its bottleneck", async ({ page, open }) => {
  await open("input", "page=input-iterators");
  await expect(card(page, "Verdict")).toContainText(/40.0%.*Iterator::Batch::Map.*num_parallel_calls/);
  await expect(shares(page, "Host time by class")).toHaveText([
    "Reading on demand300 µs25.6%",
    "Preprocessing870 µs74.4%",
  ]);
  await expect(firstCells(page)).toHaveText(["Batch", "Map", "TFRecord"]);
  await expect(page.locator(".row.marked")).toContainText("Iterator::Batch::Map");

  const step = page.getByRole("link", { name: "Step 1: 1.00 ms" });
  await step.focus();
  await expect(page.getByRole("tooltip")).toContainText("Waiting for input400 µs");
  await step.press("Enter");
  await expect.poll(() => spanInUrl(page, "range")).toMatchObject({ from: 1000, to: 2000 });
});

test("a tf.function's time is split by how it ran", async ({ page, open }) => {
  await open("input", "page=tf-functions");
  const bar = bars(page, "each function");
  await expect(bar).toHaveText(["update1.50 ms in 3 calls, 1 trace"]);
  await expect(bar.locator("i").nth(1)).toHaveAttribute("style", /width: 33\.3/);
});

test("inference gives each model's percentiles with their parts, and its padding", async ({ page, open }) => {
  await open("serving", "page=inference-models");
  await expect(figure(page, "Median latency")).toHaveText("500 µs");
  const percentiles = bars(page, "each percentile");
  await expect(percentiles).toHaveText([
    "p50500 µs",
    "p75800 µs",
    "p90900 µs",
    "p991.00 ms",
    "p99.91.00 ms",
    "p99.991.00 ms",
  ]);
  await percentiles.first().hover();
  await expect(page.getByRole("tooltip")).toContainText(/Batching21.0 µs/);

  await goToTab(page, "Batches");
  await expect(figure(page, "Padding")).toHaveText("25.0%");
  await expect(page.getByRole("link", { name: /^Batch \d+: 8$/ })).toHaveCount(10);
  await page.getByLabel("Model").selectOption("encoder");
  await expect(page.getByRole("link", { name: /^Batch \d+: 8$/ })).toHaveCount(1);
  await expect(figure(page, "Median latency")).toHaveText("300 µs");
});
