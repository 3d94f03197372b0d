import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "@playwright/test";
import type { RunList, TableInfo } from "../src/data/types";
import { button, downloadCsv, expect, firstCells, goToPage, goToTab, test, urlParam } from "./support/fixtures";
import { clickAt, drawn, selectedName } from "./support/timeline";
import { MARKUP, training, writeTrace } from "./support/traces";

test("an empty folder says what to record, and captures appear without a restart", async ({ page, view, folder }) => {
  await view(folder);
  await expect(page.getByText("No traces yet")).toBeVisible();
  writeTrace(join(folder, "first"), training());
  await expect(page.getByRole("heading", { level: 1 })).toContainText("first");

  writeTrace(join(folder, "second"), training());
  const picker = page.getByLabel("Run");
  await expect(picker.getByRole("option")).toHaveCount(2);
  await expect(page.getByRole("heading", { level: 1 })).toContainText("first");
  await picker.selectOption(join(folder, "second"));
  await expect(page.getByRole("heading", { level: 1 })).toContainText("second");
  await page.goBack();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("first");
});

test("a run that fails to load says why, and leaves the others alone", async ({ page, view, folder, watch }) => {
  for (const name of ["one", "two"]) writeTrace(join(folder, name), training());
  writeFileSync(join(folder, "empty.xplane.pb"), "");
  const { url } = await view(folder);
  await expect(page.getByText("Median step")).toBeVisible();
  await page.getByText("1 file skipped").click();
  await expect(page.getByRole("banner").getByRole("listitem")).toContainText("the file is empty");

  // The older run is damaged between its listing and its loading. The list is held still, or it would drop the run.
  const list = (await (await fetch(`${url}api/runs`)).json()) as RunList;
  const [good, damaged] = list.runs.map((run) => run.name);
  await page.route("**/api/runs", (route) => route.fulfill({ json: list }));
  await page.waitForRequest("**/api/runs");
  writeFileSync(join(damaged!, "rank-0.json"), "");
  watch.expected.push(/status of 422/);
  await page.getByLabel("Run").selectOption(damaged!);
  await expect(page.getByRole("alert")).toContainText(/cannot be loaded.*rank-0\.json/);
  await page.getByLabel("Run").selectOption(good!);
  await expect(page.getByText("Median step")).toBeVisible();
});

test("loading shows its progress", async ({ page, open }) => {
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/api/report?*", (route) => held.then(() => route.continue()));
  await open("training");
  await expect(page.getByRole("progressbar", { name: /Loading .*training/ })).toBeVisible();
  release();
  await expect(page.getByText("Median step")).toBeVisible();
});

test("a server that has stopped is reported", async ({ page, view, watch }) => {
  watch.expected.push(/net::ERR_/);
  const server = await view("examples/ddp");
  await expect(page.getByText("Median step")).toBeVisible();
  server.stop();
  await expect(page.getByRole("alert").first()).toContainText("The server does not answer");
});

test("an unknown run or page is named", async ({ page, open, shared }) => {
  await open("training", "page=nowhere");
  await expect(page.getByText("There is no page nowhere")).toBeVisible();
  await page.goto(`${shared.url}#run=gone`);
  await expect(page.getByText("There is no run gone")).toBeVisible();
});

test("the theme follows the system until one is chosen, and the choice lasts", async ({ page, open }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await open("training");
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await button(page, "Light theme").click();
  await page.reload();
  await expect(button(page, "Dark theme")).toBeVisible();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "light");
  await page.keyboard.press("t");
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});

test("keys open the help sheet, the pages and the search", async ({ page, open }) => {
  await open("training");
  await expect(page.getByText("Median step")).toBeVisible();
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keys" })).toContainText("Zoom");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  await page.keyboard.press("2");
  await drawn(page);
  await page.keyboard.press("/");
  await page.keyboard.type("3 w?");
  await expect(page.getByLabel("Search events")).toHaveValue("3 w?");
  await expect(page.getByRole("dialog")).toBeHidden();
});

test("a page is found again as it was left", async ({ page, open }) => {
  await open("training", "page=kernels&filter=relu");
  await goToPage(page, "Overview");
  await expect(page.getByText("Median step")).toBeVisible();
  expect(urlParam(page, "filter")).toBeNull();
  await goToPage(page, "Kernels");
  await expect(firstCells(page)).toHaveText(["relu"]);
});

test("tools without data are folded away, and say what to record", async ({ page, open }) => {
  await open("training");
  const navigation = page.getByRole("navigation");
  await expect(navigation.getByText("Not in this run")).toBeVisible();
  await expect(navigation.getByRole("link", { name: "Kernels" })).toBeVisible();
  await expect(navigation.getByRole("link", { name: "Power" })).toBeHidden();
  await navigation.getByText("Not in this run").click();
  await goToPage(page, "Power");
  await expect(page.getByText("No power was recorded")).toBeVisible();
  await page.keyboard.press("7");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Kernels");
  await page.keyboard.press("b");
  await expect(navigation).toBeHidden();
});

test("every table has a page in some tool", async ({ page, open, shared }) => {
  await open("training");
  await page.getByText("Not in this run").click();
  const pages = new Set<string | null>();
  for (const tool of (await page.getByRole("navigation").getByRole("link").all()).slice(6)) {
    await tool.click();
    await expect(tool).toHaveAttribute("aria-current", "page");
    pages.add(urlParam(page, "page"));
    for (const tab of await page.locator(".tabs a").all())
      pages.add(new URLSearchParams((await tab.getAttribute("href"))!).get("page"));
  }
  const { tables } = (await (await fetch(`${shared.url}api/tables`)).json()) as { tables: TableInfo[] };
  expect([...pages].sort()).toEqual(tables.map(({ name }) => (name === "overview" ? "figures" : name)).sort());
});

test("a tool is found again at its tab, and its tabs share the selection", async ({ page, open }) => {
  await open("training", "page=kernels&ranks=1&filter=relu");
  await goToTab(page, "By launch");
  await expect(firstCells(page)).toHaveCount(3);
  await goToPage(page, "Overview");
  await goToPage(page, "Kernels");
  await expect(page.getByLabel("Ranks")).toHaveValue("1");
  expect(urlParam(page, "page")).toBe("kernel-stats");
});

test("everything works behind a path prefix", async ({ page, shared, watch }) => {
  const prefix = "/user/ada/proxy/6006/";
  const proxy = createServer((incoming, outgoing) => {
    const forwarded = request(shared.url + incoming.url!.slice(prefix.length), (reply) => {
      reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers));
    });
    forwarded.end();
  });
  await new Promise<void>((listening) => proxy.listen(0, "127.0.0.1", listening));
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${prefix}`;
  watch.allowed.push(url);
  try {
    await page.goto(`${url}#run=${join(shared.folder, "training")}&page=timeline&zoom=0,1000`);
    await clickAt(page, "stream 7", 200);
    await expect(selectedName(page)).toHaveText("gemm");
    await goToPage(page, "Kernels");
    expect(await downloadCsv(page)).toHaveLength(4);
  } finally {
    await page.close();
    proxy.close();
  }
});

test("names that look like markup stay text on every page", async ({ page, open }) => {
  for (const name of ["overview", "kernels", "flame"]) {
    await open("markup", `page=${name}`);
    await expect(page.locator("nav [aria-current]")).toContainText(name, { ignoreCase: true });
    for (const text of MARKUP) await expect(page.getByText(text, { exact: true }).first()).toBeVisible();
    await expect(page.locator("img")).toHaveCount(0);
  }
  await open("markup", "page=timeline&zoom=0,700");
  await clickAt(page, "stream 7", 150);
  await expect(selectedName(page)).toHaveText(MARKUP[0]!);
  await expect(page.locator("img")).toHaveCount(0);
});

for (const path of ["examples/ddp", "tests/fixtures/jax", "tests/fixtures/tensorflow", "tests/fixtures/torch"]) {
  test(`every page of ${path} opens`, async ({ page, view }) => {
    await view(path);
    await expect(page.getByText("Median step")).toBeVisible();
    const visit = async (link: Locator) => {
      await link.click();
      await expect(link).toHaveAttribute("aria-current", "page");
      await expect(page.locator("[aria-busy=true]")).toHaveCount(0);
      await expect(page.getByRole("alert")).toHaveCount(0);
    };
    await expect(page.getByRole("navigation")).toHaveAttribute("aria-busy", "false");
    for (const tool of await page.getByRole("navigation").getByRole("link").all()) {
      await visit(tool);
      for (const tab of await page.locator(".tabs a:not([aria-current], .unfilled)").allTextContents()) {
        await visit(page.locator(".tabs").getByRole("link", { name: tab, exact: true }));
      }
    }
    await goToPage(page, "Timeline");
    await button(page, "steps").first().click();
    await expect(selectedName(page)).toBeVisible();
  });
}
