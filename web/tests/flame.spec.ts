import type { Page } from "@playwright/test";
import { button, expect, test } from "./support/fixtures";

const FADED = "rgb(238, 240, 244)";

const box = async (page: Page, name: string) => (await button(page, name).first().boundingBox())!;
const isAbove = async (page: Page, upper: string, lower: string) =>
  (await box(page, upper)).y < (await box(page, lower)).y;
const share = async (page: Page, name: string) => (await box(page, name)).width / (await box(page, "all")).width;

test("shows device or host time, top-down or bottom-up", async ({ page, open }) => {
  await open("training", "page=flame");
  expect(await share(page, "gemm")).toBeCloseTo(300 / 550, 2);
  expect(await isAbove(page, "aten::mm", "gemm")).toBe(true);
  await button(page, "Bottom-up").click();
  await expect.poll(() => isAbove(page, "gemm", "aten::mm")).toBe(true);
  await button(page, "Host time").click();
  await expect(button(page, "gemm")).toHaveCount(0);
  await expect(button(page, "cudaLaunchKernel").first()).toBeVisible();
});

test("focuses on a frame by click or by key, and Back undoes it", async ({ page, open }) => {
  await open("training", "page=flame");
  await button(page, "aten::relu").click();
  await expect(button(page, "gemm")).toHaveCount(0);
  expect(await share(page, "relu")).toBeCloseTo(1, 2);
  await page.goBack();

  await button(page, "aten::mm").focus();
  await page.keyboard.press("ArrowRight");
  await expect(button(page, "c10d::allreduce_")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(button(page, "gemm")).toHaveCount(0);
  await page.keyboard.press("Escape");
  await expect(button(page, "gemm")).toBeVisible();
});

test("highlights matches, and describes the frame under the pointer", async ({ page, open }) => {
  await open("training", "page=flame");
  await page.getByLabel("Highlight frames").fill("RELU");
  await expect(page.getByText("Matches take 9.1%")).toBeVisible();
  await expect(button(page, "relu")).not.toHaveCSS("background-color", FADED);
  await expect(button(page, "gemm")).toHaveCSS("background-color", FADED);
  await button(page, "gemm").hover();
  await expect(page.getByText("2.40 ms, 54.5% of all")).toBeVisible();
});

test("says what to record when there is no device time", async ({ page, view }) => {
  const { url } = await view("examples/ddp");
  await page.goto(`${url}#page=flame&by=device`);
  await expect(page.getByRole("status")).toContainText("ProfilerActivity.CUDA");
});
