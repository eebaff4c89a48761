// The demo page, used as a visitor would.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startChromium } from "./support/browsers.js";
import { FILES, ROOT } from "./support/project.js";
import { serve } from "./support/server.js";

const server = await serve(join(ROOT, "build-demo"));
const chromium = await startChromium();
const page = await chromium.newPage();
await page.setViewport({ width: 340, height: 700 });
await page.goto(`${server.url}/index.html`);
after(async () => {
  await chromium.close();
  server.close();
});

const exampleOf = (name) => JSON.parse(readFileSync(join(FILES, `${name}.json`))).examples[0];
const codePoints = (text, { start, end }) => [...text].slice(start, end).join("");

/** Waits until the elements start with these text nodes. */
async function expectTexts(selector, expected) {
  const read = () => page.$$eval(selector, (all) => all.map((each) => each.firstChild?.data));
  for (let tries = 0; tries < 600 && String(await read()) !== String(expected); ++tries) {
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  assert.deepEqual(await read(), expected);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

async function openByKeyboard(path) {
  // First, so that the page is intercepting the dialog by the time that it has moved the focus.
  const chooser = page.waitForFileChooser();
  await page.focus("#open");
  await page.keyboard.press("Enter");
  await (await chooser).accept([path]);
}

async function open(name) {
  await openByKeyboard(join(FILES, `${name}.tflite`));
  await expectTexts("#name", [`${name}.tflite`]);
}

async function enter(selector, text) {
  await page.focus(selector);
  await page.$eval(selector, (field) => field.select());
  await page.keyboard.sendCharacter(text);
}

test("with no model, it identifies languages", async () => {
  await expectTexts(".bars > :first-child", ["French"]);
  await enter("#first", "Das ist ein ganz gewöhnlicher Satz.");
  await expectTexts(".bars > :first-child", ["German"]);
  assert.match(await page.$eval("#time", (time) => time.textContent), /^\d+\.\d ms/);
});

test("a dropped classifier's labels are bars", async () => {
  const { text, answer } = exampleOf("classifier");
  await page.evaluate(async () => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([await (await fetch("/files/classifier.tflite")).blob()], "<i>.tflite"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  });
  await expectTexts("#name", ["<i>.tflite"]);
  await enter("#first", text);
  await expectTexts(
    ".score",
    answer.labels.map(({ score }) => `${(100 * score).toFixed(1)}%`),
  );
});

test("entities and answers are marked, and markup stays text", async () => {
  const tagged = exampleOf("tagger");
  await open("tagger");
  await enter("#first", tagged.text);
  await expectTexts(
    "mark",
    tagged.answer.entities.map((entity) => codePoints(tagged.text, entity)),
  );

  await enter("#first", "<img src=x> the film <b>was</b> good");
  await page.waitForFunction(() => document.querySelector("#result").textContent.includes("src"));
  assert.equal(await page.$("#result img, #result b"), null);

  const { text, context, answer } = exampleOf("answerer");
  await open("answerer");
  await enter("#first", text);
  await enter("#second", context);
  await expectTexts("mark", [codePoints(context, answer)]);
});

test("every other task shows an answer", async () => {
  for (const name of ["embedder", "fill_mask", "multiple_choice", "image_classifier"]) {
    await open(name);
    if (name === "image_classifier") await (await page.$("#picture")).uploadFile(join(FILES, "picture.png"));
    await page.waitForSelector(".bars");
  }
});

test("a file that is no model gets a message, and the earlier model stays", async () => {
  await open("classifier");
  await openByKeyboard(join(ROOT, "examples/web/index.html"));
  const message = await page.waitForSelector("#load-error:not([hidden])");
  assert.match(await message.evaluate((error) => error.textContent), /HTML|web page/);
  await expectTexts("#name", ["classifier.tflite"]);
});

test("dropped files are searched once an embedder is open, and those that are no text are named", async () => {
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer();
    const files = {
      "a.md": "# Films\nare good",
      "<b>.txt": "<b>a zebra</b>",
      "empty.txt": " ",
      "c.png": new Uint8Array([137, 80]),
    };
    for (const [name, contents] of Object.entries(files)) dataTransfer.items.add(new File([contents], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  });
  assert.match(await page.$eval("#search-facts", (facts) => facts.textContent), /^Open a model that embeds/);
  assert.deepEqual(
    server.log.filter((path) => path.includes("textlite-search")),
    [],
  );
  await open("embedder");
  await expectTexts("#search-facts", ["2 files, by meaning and by keyword"]);
  await expectTexts("#skipped p", ["Skipped empty.txt: it is empty", "Skipped c.png: it is not UTF-8 text"]);
  await enter("#query", "zebras");
  await expectTexts("#hits bdi", ["<b>.txt", "a.md"]);
  await expectTexts("#hits .passage", ["<b>a zebra</b>", "# Films\nare good"]);
  await enter("#query", "good film");
  await expectTexts("#hits bdi", ["a.md", "<b>.txt"]);
});
