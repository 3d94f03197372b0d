// Shows a notebook's outputs in Chromium, goes to the timeline in each frame, and prints what it saw.
const { readFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { chromium } = require("../../web/node_modules/@playwright/test");

const [outputs, executablePath] = process.argv.slice(2);
const server = createServer((_, reply) => reply.setHeader("Content-Type", "text/html").end(readFileSync(outputs)));

server.listen(0, "127.0.0.1", async () => {
  const browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-gpu"] });
  const page = await browser.newPage({ viewport: { width: 1200, height: 1600 } });
  page.setDefaultTimeout(120_000);
  const seen = { errors: [], frames: [] };
  page.on("pageerror", (error) => seen.errors.push(error.message));
  await page.goto(`http://localhost:${server.address().port}/`);
  for (const element of await page.locator("iframe").all()) {
    const frame = element.contentFrame();
    await frame.getByText("compute").first().waitFor();
    const overview = await frame.locator("body").innerText();
    await frame.getByRole("link", { name: "Timeline", exact: true }).first().click();
    await frame.locator('[role="img"][aria-label="Timeline"][aria-busy="false"]').waitFor();
    const hash = await frame.locator("body").evaluate(() => location.hash);
    seen.frames.push({ overview, page: new URLSearchParams(hash.slice(1)).get("page") });
  }
  console.log(JSON.stringify(seen));
  await browser.close();
  server.close();
});
