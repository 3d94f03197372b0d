// Finds things on the timeline's canvas by track, row and time.
import { expect, type Page } from "@playwright/test";
import { PADDING, ROW_HEIGHT } from "../../src/timeline/layout";
import { urlParam } from "./fixtures";

export const canvas = (page: Page) => page.getByRole("img", { name: "Timeline" });
export const lanes = (page: Page) => page.getByRole("list", { name: "Tracks" }).getByRole("listitem");
export const lane = (page: Page, name: string) => lanes(page).filter({ hasText: name }).first();
export const eventPanel = (page: Page) => page.getByRole("region", { name: "Selected event" });
export const rangePanel = (page: Page) => page.getByRole("region", { name: "Selected range" });
export const selectedName = (page: Page) => eventPanel(page).getByRole("heading", { level: 2 });

export function spanInUrl(page: Page, key = "zoom") {
  const [from = NaN, to = NaN] = urlParam(page, key)?.split(",").map(Number) ?? [];
  return { from, to, length: to - from };
}

/** Waits until the last reply has come and has been painted. */
export async function drawn(page: Page) {
  await expect(canvas(page)).toHaveAttribute("aria-busy", "false");
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/** The place on screen of a time on a track. The URL must give the zoom. */
export async function pointAt(page: Page, track: string, time: number, row = 0) {
  await drawn(page);
  const [area, label] = [(await canvas(page).boundingBox())!, (await lane(page, track).boundingBox())!];
  const view = spanInUrl(page);
  return {
    x: area.x + ((time - view.from) / view.length) * area.width,
    y: label.y + PADDING + (row + 0.5) * ROW_HEIGHT,
  };
}

export async function clickAt(page: Page, track: string, time: number, row = 0) {
  const { x, y } = await pointAt(page, track, time, row);
  await page.mouse.click(x, y);
}

export async function drag(page: Page, from: { x: number; y: number }, to: { x: number; y: number }) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 4 });
  await page.mouse.up();
}

/** The colours, as `r,g,b`, of `width` pixels of the canvas from a place on screen. */
export function coloursAt(page: Page, point: { x: number; y: number }, width = 1): Promise<string[]> {
  return canvas(page).evaluate(
    (element: HTMLCanvasElement, { x, y, width }) => {
      const { left, top } = element.getBoundingClientRect();
      const { data } = element.getContext("2d")!.getImageData(x - left, y - top, width, 1);
      return Array.from({ length: width }, (_, i) => data.slice(4 * i, 4 * i + 3).join());
    },
    { ...point, width },
  );
}
