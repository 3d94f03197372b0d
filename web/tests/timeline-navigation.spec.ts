import { button, expect, test, urlParam } from "./support/fixtures";
import { coloursAt, drag, drawn, lane, lanes, pointAt, spanInUrl } from "./support/timeline";

const [WHITE, DARK, ORANGE] = ["255,255,255", "23,28,35", "240,169,46"];

test("draws events where they belong, and communication in its own colour", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,1000");
  expect(await coloursAt(page, await pointAt(page, "stream 7", 890))).toEqual([ORANGE]);
  expect(await coloursAt(page, await pointAt(page, "stream 7", 910))).toEqual([WHITE]);
  await expect(lanes(page).filter({ hasText: "stream 7" })).toHaveCount(2);
  await page.keyboard.press("t");
  const gap = await pointAt(page, "stream 7", 910);
  await expect.poll(() => coloursAt(page, gap)).toEqual([DARK]);
});

test("events far shorter than a pixel do not vanish", async ({ page, open }) => {
  await open("crowded", "page=timeline&zoom=0,4000&tracks=ticks");
  expect(await coloursAt(page, await pointAt(page, "ticks", 100), 700)).not.toContain(WHITE);
});

test("goes on drawing the last reply, with one request in flight", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,1000");
  const from = await pointAt(page, "stream 7", 890);
  const to = await pointAt(page, "stream 7", 390);
  let requests = 0;
  await page.route(/api\/timeline.*width=\d{4}/, () => void requests++);
  await drag(page, from, to);
  await expect.poll(() => coloursAt(page, to)).toEqual([ORANGE]);
  await expect.poll(() => requests).toBe(1);
});

test("the wheel zooms about the pointer and pans; a drag pans", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=1000,2000");
  const point = await pointAt(page, "stream 7", 1250);
  await page.mouse.move(point.x, point.y);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await expect.poll(() => spanInUrl(page).length).toBeLessThan(800);
  const zoomed = spanInUrl(page);
  expect((1250 - zoomed.from) / zoomed.length).toBeCloseTo(0.25, 2);

  await page.mouse.wheel(100, 0);
  await expect.poll(() => spanInUrl(page).from).toBeGreaterThan(zoomed.from);
  const { from } = spanInUrl(page);
  await drag(page, await pointAt(page, "main", 1300), await pointAt(page, "main", 1600));
  await expect.poll(() => Math.abs(from - 300 - spanInUrl(page).from)).toBeLessThan(2);
});

for (const [key, measure, sign] of [
  ["w", "length", -1],
  ["s", "length", 1],
  ["a", "from", -1],
  ["d", "from", 1],
] as const) {
  test(`${key} moves the view without filling the history`, async ({ page, open }) => {
    await open("training", "page=timeline&zoom=1000,2000");
    await drawn(page);
    const entries = await page.evaluate(() => history.length);
    await page.keyboard.press(key);
    await expect.poll(() => Math.sign(spanInUrl(page)[measure] - 1000)).toBe(sign);
    expect(await page.evaluate(() => history.length)).toBe(entries);
  });
}

test("the minimap and the buttons move the view, and Back undoes a jump", async ({ page, open }) => {
  await open("training", "page=timeline&zoom=0,500");
  await drawn(page);
  const map = (await page.getByRole("img", { name: "Minimap" }).boundingBox())!;
  const at = (share: number) => ({ x: map.x + share * map.width, y: map.y + 10 });
  const near = (time: number) => expect.poll(() => Math.abs(spanInUrl(page).from - time)).toBeLessThan(25);
  await page.mouse.click(at(0.5).x, at(0.5).y);
  await near(1750);
  await drag(page, at(0.5), at(0.75));
  await near(2760);
  await drag(page, at(0.25), at(0.5));
  await near(990);
  await expect(page.getByText(/^1\.0\d ms in view/)).toBeVisible();
  await button(page, "Zoom in").click();
  await expect(page.getByText(/^5\d\d µs in view/)).toBeVisible();
  await page.keyboard.press("0");
  await expect(page.getByText("4.04 ms in view")).toBeVisible();
  await page.goBack();
  await expect(page.getByText(/^5\d\d µs in view/)).toBeVisible();
});

test("deep and numerous threads leave the device in sight, and unfold on request", async ({ page, open }) => {
  await open("crowded", "page=timeline");
  await expect(lane(page, "stream 7")).toBeInViewport();
  const height = async () => (await lane(page, "deep").boundingBox())!.height;
  expect(await height()).toBeLessThan(200);
  await button(page, "Expand deep").click();
  await expect.poll(height).toBeGreaterThan(1000);
  await button(page, "Collapse deep").click();
  await expect.poll(height).toBeLessThan(30);

  await button(page, /^Show \d+ quieter tracks$/).click();
  await page.mouse.move(700, 500);
  await page.mouse.wheel(0, 5000);
  await expect(lane(page, "worker 29")).toBeInViewport();
});

test("tracks can be pinned, collapsed and filtered, and the URL keeps it", async ({ page, open }) => {
  await open("training", "page=timeline");
  await button(page, "Pin main").last().click();
  await expect(lanes(page).first()).toHaveText("main · rank 1");
  await button(page, /GPU 0/).first().click();
  await expect(lanes(page).filter({ hasText: "stream 7" })).toHaveCount(1);
  await page.getByLabel("Filter tracks").fill("rank:1 stream");
  await expect.poll(() => urlParam(page, "tracks")).toBe("rank:1 stream");
  await page.reload();
  await expect(lanes(page)).toHaveText(["main · rank 1", /Rank 1.*GPU 0/, "stream 7"]);
  await button(page, "Expand all").click();
  await button(page, "Collapse all").click();
  await expect(lanes(page)).toHaveCount(2);
});

test("a pinned track stays while the rest scroll", async ({ page, open }) => {
  await open("crowded", "page=timeline");
  await button(page, "Pin stream 7").click();
  await button(page, "Expand deep").click();
  const top = async (name: string) => (await lane(page, name).boundingBox())!.y;
  const [pinned, deep] = [await top("stream 7"), await top("deep")];
  await page.keyboard.press("ArrowDown");
  await expect.poll(() => top("deep")).toBeLessThan(deep);
  expect(await top("stream 7")).toBe(pinned);
});
