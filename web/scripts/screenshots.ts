// Makes the pictures in docs/images from the example and the fixtures: npm run screenshots
import { chromium } from "@playwright/test";
import { launchOptions } from "../tests/support/chromium";
import { ROOT, serve } from "../tests/support/steplens";

const server = await serve("examples", "tests/fixtures");
const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 850 } });
  const save = async (name: string) => {
    await page.mouse.move(0, 0);
    await page.waitForLoadState("networkidle");
    await page.locator("[aria-busy=true]").first().waitFor({ state: "detached" });
    await page.screenshot({ path: `${ROOT}/docs/images/${name}.png` });
  };
  await page.goto(`${server.url}#run=tests/fixtures/torch&page=memory-peak`);
  await page.locator(".plot").waitFor();
  await save("memory");

  await page.goto(`${server.url}#run=tests/fixtures/jax&page=graph`);
  await page
    .getByRole("button", { name: /^Open / })
    .first()
    .click();
  await page.locator(".frame").waitFor();
  await save("graph");

  const step = page.getByRole("link", { name: /^Step 1:/ });
  await page.goto(`${server.url}#run=examples/loader`);
  await step.waitFor();
  await save("overview");

  await page.goto(`${server.url}#run=examples/ddp`);
  await page.reload();
  await page.setViewportSize({ width: 1360, height: 940 });
  await step.click();
  await page.getByLabel("Filter tracks").fill("python");
  await page.getByLabel("Filter tracks").blur();
  await page.getByLabel("Rank", { exact: true }).selectOption("");
  await page.getByRole("table").waitFor();
  await save("timeline");
} finally {
  await browser.close();
  server.stop();
}
