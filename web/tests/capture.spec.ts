import { readFileSync } from "node:fs";
import { createServer as createHttp } from "node:http";
import { createServer, type ServerHttp2Stream } from "node:http2";
import type { AddressInfo, Server } from "node:net";
import { button, expect, test as base, urlParam } from "./support/fixtures";
import { ROOT } from "./support/steplens";
import { message } from "./support/xspace";

const SPACE = readFileSync(`${ROOT}/tests/fixtures/jax/host.xplane.pb`);

async function listen(server: Server): Promise<string> {
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function reply(stream: ServerHttp2Stream, status: number, body: Uint8Array = new Uint8Array()) {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(body.length, 1);
  stream.respond({ ":status": 200, "content-type": "application/grpc" }, { waitForTrailers: true });
  stream.once("wantTrailers", () => stream.sendTrailers({ "grpc-status": status }));
  stream.end(status ? "" : Buffer.concat([prefix, body]));
}

/** A job's profiler, which records until it is told to terminate. */
const test = base.extend<{ job: { address: string; requests: Buffer[] } }>({
  job: async ({}, use) => {
    const [requests, recording]: [Buffer[], ServerHttp2Stream[]] = [[], []];
    const server = createServer().on("stream", (stream: ServerHttp2Stream, headers) => {
      stream.on("error", () => {});
      if (headers[":path"]?.endsWith("/Profile")) {
        recording.push(stream);
        void stream.toArray().then((chunks) => requests.push(Buffer.concat(chunks as Buffer[])));
      } else if (headers[":path"]?.endsWith("/Terminate")) {
        for (const call of recording.splice(0)) reply(call, 0, message([[8, SPACE]]));
        reply(stream.resume(), 0);
      } else {
        reply(stream.resume(), 12);
      }
    });
    await use({ address: await listen(server), requests });
    server.close();
  },
});

test("the dialog captures, outlives a reload, names a bad host and opens the run", async ({
  page,
  view,
  folder,
  job,
  watch,
}) => {
  watch.expected.push(/status of 400/);
  const other = createHttp((_, response) => response.end());
  const stranger = await listen(other);
  await view(folder);
  await button(page, "Capture").click();
  await page.getByLabel("Profiler servers").fill("<b>worker</b>");
  await button(page, "Start").click();
  await expect(page.getByRole("list", { name: "Warnings" })).toContainText("<b>worker</b>: expected HOST:PORT");

  await page.getByLabel("Profiler servers").fill(`${job.address}, ${stranger}`);
  await page.getByLabel("Duration").fill("3600");
  await page.getByLabel("Advanced options").fill("tpu_trace_mode=TRACE_COMPUTE");
  await page.getByLabel("This is a Pathways controller").check();
  await button(page, "Start").click();
  await expect.poll(() => job.requests.length).toBe(1);
  expect(job.requests[0]?.toString("latin1")).toMatch(/pathways_max_num_hosts.*tpu_trace_mode.*TRACE_COMPUTE/s);
  other.close();

  await page.reload();
  await button(page, "Capturing…").click();
  await button(page, "Stop and keep").click();
  const warnings = page.getByRole("list", { name: "Warnings" });
  await expect(warnings).toContainText(`${stranger} is no profiler server`);
  await expect(warnings).toContainText("only the controller's file arrived");
  await page.getByRole("link", { name: /^Open / }).click();
  await expect(page.getByRole("navigation")).toBeVisible();
  expect(urlParam(page, "run")).toContain(`${folder}/plugins/profile/`);
});

test("a page of another origin cannot start a capture", async ({ page, view, folder, job, watch }) => {
  const { url } = await view(folder);
  const other = createHttp((_, response) => response.setHeader("Content-Type", "text/html").end("<iframe name=f>"));
  const origin = `http://${await listen(other)}/`;
  watch.allowed.push(origin);
  watch.expected.push(/CORS policy|Failed to load resource/);
  await page.goto(origin);
  const body = JSON.stringify({ addresses: [job.address], duration_ms: 1 });
  await page.evaluate(
    async ({ target, body }) => {
      const headers = { "X-Steplens-Capture": "1" };
      await fetch(target, { method: "POST", body, headers }).catch(() => {});
      await fetch(target, { method: "POST", body, headers, mode: "no-cors" }).catch(() => {});
      const form = Object.assign(document.createElement("form"), { action: target, method: "POST", target: "f" });
      document.body.appendChild(form).submit();
    },
    { target: `${url}api/capture`, body },
  );
  await expect(page.frameLocator("iframe").locator("body")).toContainText("foreign origin");
  expect(await (await fetch(`${url}api/capture`)).json()).toMatchObject({ latest: null });
  other.close();
});

test("the button can be hidden", async ({ page, view, folder }) => {
  const asked = page.waitForResponse(/api\/capture/);
  await view(folder, "", "--hide_capture_profile_button");
  await asked;
  await expect(page.getByText("No traces yet")).toBeVisible();
  await expect(button(page, "Capture")).toHaveCount(0);
});
