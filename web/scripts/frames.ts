// Measures frames and the heap while the timeline of a trace is dragged in Chromium: npm run bench -- TRACE
import { resolve } from "node:path";
import { chromium, type Page } from "@playwright/test";
import type { EventPlace, TrackList } from "../src/data/types";
import { launchOptions } from "../tests/support/chromium";
import { serve } from "../tests/support/steplens";

const FRAMES = 300;
const ZOOMS = [2, 100, 10_000];

// Text, because the TypeScript loader adds helpers to functions that the page would lack.
// The app paints in animation frames, so timing their callbacks times its drawing.
const TIME_CALLBACKS = `
  window.work = new Map();
  window.nextFrame = requestAnimationFrame.bind(window);
  window.requestAnimationFrame = (callback) => nextFrame((now) => {
    const start = performance.now();
    callback(now);
    work.set(now, (work.get(now) ?? 0) + performance.now() - start);
  });`;

// Moves the pressed pointer by 12 pixels on every frame, one way and then back.
const PAN = `(async () => {
  const canvas = document.querySelector("canvas[aria-label=Timeline]");
  const intervals = [];
  let last = await new Promise(nextFrame);
  work.clear();
  for (let frame = 1; frame <= ${FRAMES}; frame++) {
    const clientX = 1000 + 12 * (Math.abs(((frame + 50) % 200) - 100) - 50);
    canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY: 600, buttons: 1 }));
    const now = await new Promise(nextFrame);
    intervals.push(now - last);
    last = now;
  }
  return { intervals, work: [...work.values()] };
})()`;

function summary(times: number[]): string {
  const sorted = times.toSorted((a, b) => a - b);
  return [0.5, 0.95].map((share) => sorted[Math.floor(share * sorted.length)]!.toFixed(1)).join(" / ");
}

async function heapMegabytes(page: Page): Promise<string> {
  const session = await page.context().newCDPSession(page);
  await session.send("HeapProfiler.collectGarbage");
  return ((await session.send("Runtime.getHeapUsage")).usedSize / 1e6).toFixed(1);
}

const trace = process.argv[2];
if (!trace) throw new Error("Usage: npm run bench -- TRACE");
const server = await serve(resolve(process.env.INIT_CWD ?? ".", trace));
const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  await page.addInitScript(TIME_CALLBACKS);
  const ask = async <T>(route: string) => (await (await fetch(`${server.url}api/${route}`)).json()) as T;
  const list = await ask<TrackList>("tracks");
  const tracks = list.groups.flatMap((group) => group.tracks);
  const events = tracks.reduce((sum, track) => sum + track.events, 0);
  // Views are centred on an event of the busiest track, so that none is of an idle stretch.
  const busiest = tracks.reduce((a, b) => (b.events > a.events ? b : a));
  const length = list.end_us - list.start_us;
  const { event } = await ask<{ event: EventPlace }>(
    `event?track=${busiest.id}&row=0&at=${length / 2}&within=${length}`,
  );
  console.log(`${events.toLocaleString("en-US")} events, 1920 x 1080, Chromium ${browser.version()} without a GPU`);

  const results = [];
  for (const zoom of ZOOMS) {
    const [middle, half] = [event.start_us, length / zoom / 2];
    await page.goto(`${server.url}#page=timeline&zoom=${middle - half},${middle + half}`);
    await page.locator("canvas[aria-busy=false]").waitFor({ timeout: 0 });
    await page.mouse.move(1000, 600);
    await page.mouse.down();
    const { intervals, work } = await page.evaluate<{ intervals: number[]; work: number[] }>(PAN);
    await page.mouse.up();
    results.push({
      view: `1/${zoom} of the run`,
      "draw ms, median / p95": summary(work),
      "frame ms, median / p95": summary(intervals),
      "heap MB": await heapMegabytes(page),
    });
  }
  console.table(results);
} finally {
  await browser.close();
  server.stop();
}
