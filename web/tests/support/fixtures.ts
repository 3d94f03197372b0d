// Every test fails on a console error, a page error or a request to anything but its own server.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { test as base, expect, type Page } from "@playwright/test";
import { JOBS } from "./jobs";
import { exportPage, serve, type Server } from "./steplens";
import { crowded, markup, training, writeTrace } from "./traces";

interface Watch {
  /** What the page may request: URLs that begin with one of these. */
  allowed: string[];
  /** Console errors that the test brings about on purpose. */
  expected: RegExp[];
}

interface Fixtures {
  watch: Watch;
  folder: string;
  /** Serves a path until the test ends. */
  view: (path: string, hash?: string, ...flags: string[]) => Promise<Server>;
  /** Opens one of the shared runs, with more of the URL's hash. */
  open: (run: "training" | "crowded" | "markup" | keyof typeof JOBS, hash?: string) => Promise<void>;
  /** Exports a shared run, or any at a whole path, and opens the file, which is then the only request allowed. */
  exported: (run: string, hash?: string) => Promise<void>;
}

const newFolder = () => mkdtempSync(join(tmpdir(), "steplens-"));

export const test = base.extend<Fixtures, { shared: Server & { folder: string } }>({
  shared: [
    async ({}, use) => {
      const folder = newFolder();
      for (const rank of [0, 1]) writeTrace(join(folder, "training"), training(rank), rank, 2);
      writeTrace(join(folder, "crowded"), crowded());
      writeTrace(join(folder, "markup"), markup());
      for (const [name, write] of Object.entries(JOBS)) write(join(folder, name));
      const server = await serve(folder, "--source", join(folder, "program"));
      await use({ ...server, folder });
      server.stop();
      rmSync(folder, { recursive: true });
    },
    { scope: "worker" },
  ],
  watch: [
    async ({ page }, use) => {
      const watch: Watch = { allowed: ["blob:", "data:"], expected: [] };
      const faults: string[] = [];
      page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
      page.on("pageerror", (error) => faults.push(String(error)));
      page.on("request", (request) => {
        if (!watch.allowed.some((start) => request.url().startsWith(start))) faults.push(`requested ${request.url()}`);
      });
      await use(watch);
      expect(faults.filter((fault) => !watch.expected.some((pattern) => pattern.test(fault)))).toEqual([]);
    },
    { auto: true },
  ],
  folder: async ({}, use) => {
    const folder = newFolder();
    await use(folder);
    rmSync(folder, { recursive: true });
  },
  view: async ({ page, watch }, use) => {
    const servers: Server[] = [];
    await use(async (path, hash, ...flags) => {
      const server = await serve(path, ...flags);
      servers.push(server);
      watch.allowed.push(server.url);
      await page.goto(hash ? `${server.url}#${hash}` : server.url);
      return server;
    });
    // First, or the page would poll a server that is gone.
    await page.close();
    for (const server of servers) server.stop();
  },
  open: async ({ page, watch, shared }, use) => {
    watch.allowed.push(shared.url);
    await use(async (run, hash = "") => {
      await page.goto(`${shared.url}#run=${encodeURIComponent(join(shared.folder, run))}&${hash}`);
    });
  },
  exported: async ({ page, shared, folder, watch }, use) => {
    await use(async (run, hash = "") => {
      const file = join(folder, "run.html");
      exportPage(resolve(shared.folder, run), file);
      watch.allowed.push(pathToFileURL(file).href);
      await page.goto(`${pathToFileURL(file).href}#${hash}`);
    });
  },
});

export { expect };

export const urlParam = (page: Page, key: string) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(key);

export const goToPage = (page: Page, name: string) =>
  page.getByRole("navigation").getByRole("link", { name, exact: true }).click();

export const goToTab = (page: Page, name: string) =>
  page.getByRole("group", { name: "Tables" }).getByRole("link", { name, exact: true }).click();

/** A chart's card. */
export const card = (page: Page, name: string | RegExp) => page.getByRole("region", { name });
export const bars = (page: Page, name: string | RegExp) => card(page, name).locator(".bars > *");
export const shares = (page: Page, name: string | RegExp) => card(page, name).locator(".part");
export const figure = (page: Page, label: string) =>
  page.locator(".figure", { has: page.getByText(label, { exact: true }) }).locator("strong");

export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });

/** The first cell of each row in the document. */
export const firstCells = (page: Page) => page.locator("[role=rowgroup] [role=cell]:first-child");

export const headings = (page: Page) => page.getByRole("columnheader");

/** The row of a table whose first cell has this text. */
export const rowNamed = (page: Page, name: string | RegExp) =>
  page.getByRole("row").filter({ has: page.locator("[role=cell]:first-child").getByText(name, { exact: true }) });

export async function downloadCsv(page: Page): Promise<string[]> {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download CSV").click()]);
  return readFileSync(await download.path(), "utf8")
    .trim()
    .split(/\r?\n/);
}
