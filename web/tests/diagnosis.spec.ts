import { bars, card, expect, firstCells, goToTab, shares, test, urlParam } from "./support/fixtures";
import { rangePanel, spanInUrl } from "./support/timeline";

for (const name of ["overview", "findings"]) {
  test(`a finding on the page ${name} has its cost and advice, and leads to its line and its time`, async ({
    page,
    open,
  }) => {
    await open("starved", `page=${name}`);
    const finding = card(page, "Findings").getByRole("article");
    await expect(finding).toHaveAccessibleName("Waiting for input");
    await expect(finding.locator("strong")).toHaveText("40%");
    await expect(finding.getByRole("listitem").first()).toBeVisible();
    await expect(finding).toContainText(/Advice:.*num_workers/);
    await finding.getByRole("link", { name: "data.py:88" }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("data.py:88");
    await page.goBack();
    await finding.getByRole("link", { name: /Show on the timeline/ }).click();
    await expect(rangePanel(page)).toBeVisible();
    expect(spanInUrl(page, "range").length).toBeCloseTo(4000, -2);
    expect(urlParam(page, "run")).toContain("starved");
  });
}

test("a healthy run says that it has no findings", async ({ page, open }) => {
  await open("kinds");
  await expect(card(page, "Findings")).toContainText("No findings");
  await expect(page.getByRole("article")).toHaveCount(0);
});

test("lines have their device and host time, and lead to the source", async ({ page, open }) => {
  await open("starved", "page=lines");
  await expect(bars(page, "Device time by line")).toHaveText(["model.py:10 forward35.9 ms"]);
  await expect(bars(page, "Host time by line")).toContainText(["(no line)36.0 ms", "data.py:88 __getitem__23.9 ms"]);
  await expect(page.getByRole("columnheader", { name: /alloc|leak|system|nrt/ })).toHaveCount(0);
  await firstCells(page).getByRole("link", { name: "model.py" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("model.py:10");
});

test("idle time is split by cause, and a device leads to its gaps", async ({ page, open }) => {
  await open("starved", "page=idle");
  await expect(bars(page, "Idle time of each device")).toHaveText(["GPU 024.1 ms, 40.1% idle"]);
  await expect(shares(page, "Causes over all devices").first()).toContainText("Input24.0 ms");
  await expect(bars(page, /by what the host/).first()).toHaveAttribute("href", /file=data\.py&line=88/);
  await bars(page, "Idle time of each device").click();
  await expect(bars(page, "The longest gaps").filter({ hasText: "4.00 ms" })).toHaveCount(6);
  await goToTab(page, "Launches");
  await expect(bars(page, /Median delay/)).toHaveText(["GPU 0 · stream 71.00 µs, p95 1.00 µs"]);
});
