import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "@playwright/test";
import { bars, button, card, expect, figure, goToPage, shares, test, urlParam } from "./support/fixtures";
import { EPOCH, LONG_LINES, PID, writeLongRecording, writeRecording, writeUnfinished } from "./support/recordings";
import { exportPage } from "./support/steplens";
import { launch, names, START, times, writeTrace } from "./support/traces";

const text = (page: Page) => card(page, "Source");
const headings = (page: Page) => text(page).locator(".listing-head .gutter");
const numbers = (page: Page) => text(page).locator(".number");
const functions = (page: Page) => card(page, "Functions").getByRole("link");
const line = (page: Page, number: number) =>
  text(page).locator(".listing-lines > div", { has: page.getByRole("link", { name: `${number}`, exact: true }) });

/** An estimate of 50 MB/s. */
const LEAK_RATE = /^[45]\d\.\d MB\/s$/;
const MEMORY_HEADINGS = ["Time", "Await", "Allocated", "Peak", "Growth", "Leak", "Copied"];

test("a recording's lines have their kinds of time and their memory", async ({ page, view, folder }) => {
  writeRecording(folder);
  await view(folder, "page=source");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("/job/train.py:8");
  await expect(headings(page)).toHaveText(MEMORY_HEADINGS);
  await expect(line(page, 14).locator(".gutter")).toHaveText([
    "1.00 s",
    "",
    "500 MB",
    "500 MB",
    "500 MB",
    LEAK_RATE,
    "",
  ]);
  await expect(line(page, 14).getByRole("img", { name: "Memory over time" })).toBeVisible();
  await expect(line(page, 15).locator(".gutter")).toHaveText(["2.00 s", "", "4.00 GB", "400 MB", "", "", "4.00 GB"]);
  await expect(line(page, 18).locator(".gutter").nth(1)).toHaveText("2.00 s");

  const time = line(page, 8).locator(".gutter").first();
  await expect(time.locator("i")).toHaveCount(2);
  await expect(time.locator("i").last()).toHaveAttribute("style", /width: 25\.06/);
  await time.hover();
  await expect(page.getByRole("tooltip")).toContainText(/python2\.99 s.*gil1\.00 s/);
  await expect(page.locator("img")).toHaveCount(0);
});

test("without memory there are no columns, charts or flame graphs of it", async ({ page, view, folder }) => {
  writeRecording(folder, false);
  await view(folder, "page=source");
  await expect(headings(page)).toHaveText(["Time", "Await"]);
  await goToPage(page, "Flame graph");
  await expect(page.getByRole("group", { name: "Measure" }).getByRole("button")).toHaveText(["Wall time", "CPU time"]);
  await goToPage(page, "Overview");
  await expect(card(page, "Footprint")).toContainText("Peak 600 MB");
  await expect(card(page, "Allocated by line")).toHaveCount(0);
});

test("hot lines alone keep their colours, and the URL keeps the switch and the order", async ({
  page,
  view,
  folder,
}) => {
  writeRecording(folder);
  await view(folder, "page=source");
  await page.getByRole("switch", { name: "Hot lines only" }).check();
  await expect(numbers(page)).toHaveText(["6", "8", "10", "13", "14", "15", "17", "18", "22"]);
  await expect(line(page, 10).locator(".tok-string2").first()).toHaveText("if ");
  await expect(line(page, 10).locator(".tok-keyword")).toHaveCount(0);

  await text(page).getByRole("button", { name: "Allocated" }).click();
  await expect(numbers(page)).toHaveText(["15", "14"]);
  await text(page).getByRole("button", { name: "Allocated" }).click();
  await page.reload();
  await expect(numbers(page)).toHaveText(["14", "15"]);
  await expect(page.getByRole("switch")).toBeChecked();

  await page.getByRole("group", { name: "Sort by a kind of time" }).getByRole("button", { name: "Python" }).click();
  await expect(text(page).locator(".listing-lines .barred")).toHaveText(["2.99 s"]);
  await page.getByRole("switch").uncheck();
  await expect(numbers(page)).toHaveText(["8", "7"]);
  await numbers(page).getByRole("link", { name: "7" }).click();
  await expect(numbers(page)).toHaveCount(22);
  expect([urlParam(page, "line"), urlParam(page, "sort")]).toEqual(["7", null]);
});

test("functions sort by themselves, and lead to their files", async ({ page, view, folder }) => {
  writeRecording(folder);
  await view(folder, "page=source");
  await expect(functions(page)).toContainText(["crunch", "hoard", "load", "<module>", "fetch"]);
  await card(page, "Functions").getByRole("button", { name: "Total" }).click();
  await expect(functions(page).first()).toContainText("<module>");
  await expect(numbers(page)).toHaveCount(22);
  await functions(page).filter({ hasText: "load" }).click();
  await expect(text(page).locator("[aria-current] .code")).toHaveText("def load():");
});

test("a long file opens at its hottest line, in colour, and draws only what is in sight", async ({
  page,
  view,
  folder,
}) => {
  writeLongRecording(folder);
  await view(folder, "page=source");
  test.slow();
  await line(page, LONG_LINES - 1)
    .locator(".tok-string", { hasText: '"second"' })
    .waitFor();
  await expect(line(page, LONG_LINES - 1)).toBeInViewport();
  expect(await page.locator(".listing-lines > div").count()).toBeLessThan(100);
  await page.getByRole("switch").check();
  await expect(numbers(page)).toHaveText([`${LONG_LINES - 3}`, `${LONG_LINES - 1}`]);
  await page.getByRole("switch").uncheck();
  await expect(line(page, LONG_LINES - 1)).toBeInViewport();
});

test("the overview tells what ran, what it cost, and what to fix", async ({ page, view, folder }) => {
  writeRecording(folder);
  await view(folder);
  await expect(page.getByText("python train.py", { exact: true })).toBeVisible();
  await expect(figure(page, "CPU time")).toHaveText("9.50 s");
  await expect(figure(page, "Peak memory")).toHaveText("600 MB");
  await expect(figure(page, "Recorder's cost")).toHaveText("2.0%");
  await expect(figure(page, "Devices")).toHaveCount(0);
  await expect(shares(page, "The main thread's time")).toContainText(["Python3.00 s", "Native4.00 s", "System", "GIL"]);
  await expect(bars(page, "Hot lines").first()).toHaveText("train.py:8 crunch2.99 s");

  const leak = page.getByRole("article", { name: "A leak" });
  await expect(leak).toContainText("KEPT.append(bytearray(N))");
  await expect(leak.locator(".cost")).not.toContainText("%");
  await leak.getByRole("link", { name: "/job/train.py:14" }).click();
  await expect(text(page).locator("[aria-current] .mark")).toHaveText(LEAK_RATE);
});

test("processes have their roles, and each its footprint", async ({ page, view, folder }) => {
  writeRecording(folder);
  await view(folder, "page=threads");
  await expect(bars(page, "CPU time by process")).toHaveText([
    /train\.py, pid 1009\.00 s/,
    /loader worker, pid 200500 ms/,
  ]);
  await expect(page.getByRole("cell", { name: "loader worker" })).toBeVisible();
  await goToPage(page, "Footprint");
  await expect(card(page, "Footprint")).toContainText("Peak 600 MB");
  await bars(page, "Peak by process").last().click();
  await expect(card(page, "Footprint")).toContainText("Peak 80.0 MB");
  await expect(bars(page, "Copied by line")).toHaveText(["train.py:15 hoard4.00 GB"]);
});

test("stacks are weighed by time or by bytes, and a range of the timeline has its lines", async ({
  page,
  view,
  folder,
}) => {
  writeRecording(folder);
  await view(folder, "page=flame");
  await button(page, "Allocated bytes").click();
  await button(page, "train.py(14): hoard").hover();
  await expect(page.locator(".flame-footnote")).toContainText("500 MB, 11.1% of all");
  await page.goto(page.url().replace(/page=.*/, "page=timeline&range=4000000,6000000"));
  await expect(card(page, "Selected range").getByRole("rowgroup").getByRole("row").first()).toHaveText(
    /10crunch.*2\.00 s/,
  );
});

test("an exported page holds the text, the sparklines and the graph of bytes", async ({ page, folder, watch }) => {
  writeRecording(folder);
  const file = join(folder, "run.html");
  exportPage(join(folder, "job.steplens"), file);
  watch.allowed.push(pathToFileURL(file).href);
  await page.goto(`${pathToFileURL(file).href}#page=source&sort=leak`);
  await expect(headings(page)).toHaveText(MEMORY_HEADINGS);
  await expect(text(page).locator(".code")).toContainText(["KEPT.append"]);
  await expect(text(page).getByRole("img")).toHaveCount(1);
  await goToPage(page, "Flame graph");
  await button(page, "Allocated bytes").click();
  await expect(page.locator(".flame-footnote")).toContainText("4.50 GB");
});

test("a recording beside a framework's trace shows both", async ({ page, view, folder }) => {
  writeRecording(folder);
  const events = [...names, ...times(9, (second) => launch("aten::mm", "gemm", second * 1e6, 500_000))];
  const shift = EPOCH * 1e6 - START;
  writeTrace(
    folder,
    events.map((event) => ("ts" in event ? { ...event, ts: event.ts + shift } : event)),
  );
  await view(folder);
  await expect(figure(page, "Devices")).toHaveText("1");
  await expect(figure(page, "Processes")).toHaveText("2");
  await goToPage(page, "Source");
  await expect(headings(page)).toContainText(["Time", "Device idle"]);
  await goToPage(page, "Timeline");
  await expect(page.getByText(`pid ${PID}, sampled`)).toBeVisible();
});

test("a Scalene profile has the same views, and says what its system time is", async ({ page, view }) => {
  await view("tests/fixtures/scalene", "page=source");
  await expect(headings(page)).toHaveText(["Time", "Await", "Allocated", "Peak", "Leak"]);
  await expect(page.getByRole("list", { name: "Notes" })).toContainText("mixes kernel work with waiting");
  await expect(line(page, 22).locator(".code")).toHaveText("CACHE.append(bytearray(3 << 20))");
  await expect(line(page, 22).locator(".mark")).toHaveText("1.69 MB/s");
  await expect(line(page, 27).locator(".gutter").nth(1)).toHaveText("100.0%");
  await goToPage(page, "Overview");
  await expect(card(page, "Footprint")).toContainText("Peak 315 MB");
  await goToPage(page, "Flame graph");
  await expect(button(page, "job.py(22): hoard")).toBeVisible();
});

test("two recordings without steps are compared as whole runs", async ({ page, view, folder }) => {
  const [base, now] = [join(folder, "base"), join(folder, "new")];
  writeRecording(base);
  writeLongRecording(now);
  await view(folder, `run=${now}&page=compare`);
  await expect(card(page, "Verdict")).toContainText("Base10.0 sthe whole runNew25.0 sthe whole run");
  await expect(card(page, /The time of each/)).toHaveCount(0);
  await card(page, "Changes").getByRole("link").first().click();
  await expect(line(page, LONG_LINES - 1)).toHaveAttribute("aria-current", "location");
});

test("a sampled frame on the timeline leads to its line", async ({ page, view, folder }) => {
  writeRecording(folder);
  await view(folder, "page=timeline&q=(14): hoard");
  await button(page, "Next match").click();
  await card(page, "Selected event").getByRole("link", { name: "/job/train.py:14" }).click();
  await expect(line(page, 14)).toHaveAttribute("aria-current", "location");
});

test("a growing recording stays as it is until it is refreshed", async ({ page, view, folder }) => {
  writeUnfinished(folder, 2);
  await view(folder);
  await expect(figure(page, "Profiled")).toHaveText("2.00 s");
  writeUnfinished(folder, 5);
  await button(page, "Refresh").waitFor();
  await expect(figure(page, "Profiled")).toHaveText("2.00 s");
  await button(page, "Refresh").click();
  await expect(figure(page, "Profiled")).toHaveText("5.00 s");
});
