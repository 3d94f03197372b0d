import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/support/chromium";

export default defineConfig({
  testDir: "tests",
  // It needs a TensorBoard, which pytest starts for it.
  testIgnore: process.env.TENSORBOARD_URL ? [] : "tensorboard.spec.ts",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 60_000,
  expect: { timeout: 15_000 },
  use: { launchOptions, viewport: { width: 1400, height: 900 } },
});
