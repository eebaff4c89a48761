// An empty project outside the checkout, with the packed tarball installed as a user would.

import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";

export const TESTS = fileURLToPath(new URL("..", import.meta.url));
export const ROOT = join(TESTS, "../../..");
export const FILES = join(ROOT, "tests/compatibility/files");
export const TOOLS = join(ROOT, "bindings/javascript/node_modules");
export const VERSION = /project\(textlite VERSION ([\d.]+)/.exec(
  readFileSync(join(ROOT, "CMakeLists.txt")),
)[1];

/** `copies` are folders of the tests. The project lasts until this process ends. */
export function newProject(...copies) {
  const folder = mkdtempSync(join(tmpdir(), "textlite-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
  const tarball = join(ROOT, `dist/textlite-${VERSION}.tgz`);
  execFileSync("npm", ["install", "--offline", "--no-audit", "--silent", tarball], { cwd: folder });
  for (const name of copies) cpSync(join(TESTS, name), join(folder, name), { recursive: true });
  return folder;
}

export const importFrom = (project, path) => import(pathToFileURL(join(project, path)));
export const importTool = (name) => import(pathToFileURL(createRequire(`${TOOLS}/`).resolve(name)));

/** It must succeed, and end by itself. */
export function runNode(folder, ...words) {
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  return promisify(execFile)(process.execPath, words, { cwd: folder, env, timeout: 300_000 });
}
