import { execFileSync } from "node:child_process";
import { importTool } from "./project.js";

const { default: puppeteer } = await importTool("puppeteer-core");

/** The setting, or else the program on the PATH. */
function find(setting, program) {
  return (
    process.env[setting] ?? execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim()
  );
}

export function startChromium(engineFlags = "") {
  const args = ["--disable-gpu", "--disable-quic", "--disable-component-update", `--js-flags=${engineFlags}`];
  if (process.getuid() === 0) args.push("--no-sandbox");
  return puppeteer.launch({ executablePath: find("CHROMIUM", "chromium"), args, timeout: 120_000 });
}

export function startFirefox() {
  return puppeteer.launch({
    browser: "firefox",
    executablePath: find("FIREFOX", "firefox-esr"),
    timeout: 120_000,
  });
}

/** What a page puts into its <output>. It fails if the page throws. */
export async function outputOf(browser, url) {
  const page = await browser.newPage();
  try {
    const failed = new Promise((_, reject) => page.on("pageerror", reject));
    const read = async () => {
      await page.goto(url, { timeout: 120_000 });
      const output = await page.waitForSelector("output:not(:empty)", { timeout: 120_000 });
      return output.evaluate((element) => element.textContent);
    };
    return await Promise.race([failed, read()]);
  } finally {
    await page.close();
  }
}

/** A page for the suites of portable/, which both servers serve. */
export async function openSuitePage(browser, url, otherUrl) {
  const page = await browser.newPage();
  await page.goto(`${url}/portable/index.html`, { timeout: 120_000 });
  const setPlace = async (urls) => void Object.assign((await import("/portable/tools.js")).place, urls);
  await page.evaluate(setPlace, { url, otherUrl });
  return page;
}

export function runInPage(page, suite, name) {
  return page.evaluate(
    async (path, name) => (await import(path)).default[name](),
    `/portable/${suite}.js`,
    name,
  );
}
