import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find((path) => existsSync(path));
if (!executablePath) throw new Error("`chromium` is not on PATH. On Debian: apt-get install chromium");

export const launchOptions = { executablePath, args: ["--disable-quic", "--disable-gpu"] };
