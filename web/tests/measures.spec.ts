// pprof profiles and folded stacks, which have measures of their own in place of time.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { button, card, expect, figure, test } from "./support/fixtures";

test("leads from a profile's measures to their flame graphs", async ({ page, view }) => {
  await view("tests/fixtures/stacks/heap.pprof");
  await expect(figure(page, "inuse_space")).toContainText("MB");
  await figure(page, "alloc_space").click();
  await button(page, /main\.allocate$/)
    .first()
    .hover();
  await expect(page.locator(".flame-footnote")).toContainText("16.8 MB");
  await button(page, "alloc_objects").click();
  await expect(page.locator(".flame-footnote")).not.toContainText("MB");
});

test("compares folded stacks by their counts", async ({ page, view, folder }) => {
  writeFileSync(join(folder, "base.folded"), "main;load 1000\nmain;step 3000\n");
  writeFileSync(join(folder, "new.folded"), "main;load 3000\nmain;step 3000\n");
  await view(folder, `run=${encodeURIComponent(join(folder, "new.folded"))}&page=compare`);
  await expect(card(page, "Verdict")).toContainText("More +50.0%");
  await expect(card(page, "Changes")).toContainText("load1,0003,000+2,000");
  await button(page, "load").hover();
  await expect(page.locator(".flame-footnote")).toContainText("1,000 → 3,000");
});
