// Runs the real binary, from the repository's root.
import { execFileSync, spawn } from "node:child_process";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

export const ROOT = resolve(import.meta.dirname, "../../..");
const BINARY = resolve(process.env.STEPLENS_BINARY ?? `${ROOT}/target/debug/steplens`);

export interface Server {
  url: string;
  stop: () => void;
}

export function serve(...args: string[]): Promise<Server> {
  const child = spawn(BINARY, ["view", ...args, "--port", "0", "--no-open"], { cwd: ROOT });
  let errors = "";
  child.stderr.on("data", (chunk) => (errors += String(chunk)));
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", () => reject(new Error(`steplens view ended: ${errors}`)));
    createInterface(child.stdout).once("line", (url) => resolve({ url, stop: () => child.kill() }));
  });
}

/** Records a script with its memory, with the `python3` on PATH. */
export function record(script: string, output: string) {
  execFileSync(BINARY, ["record", "--memory", "-o", output, "--", "python3", script], { stdio: "pipe" });
}

export function exportPage(path: string, output: string) {
  execFileSync(BINARY, ["convert", path, "--to", "html", "-o", output], { cwd: ROOT, stdio: "pipe" });
}
