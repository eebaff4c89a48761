// Arrays, options and the life of a model.

import { InputError } from "textlite";
import { langidUrl, loadLangid } from "textlite/langid";
import { loadLangid as loadSmallLangid } from "textlite/langid-small";
import { APIS, check, classifies, fails, fileUrl, forBothApis, picture, records, same } from "./tools.js";

const FRENCH = "Bonjour tout le monde, comment allez-vous ?";
const namesOf = (labels) => labels.map(({ label }) => label);
const oneByOne = (inputs, ask) => Promise.all(inputs.map((input) => ask(input)));

/** Thousands of texts, in no simple order, and the oracle's answer to each. */
async function manyExamples(count) {
  const examples = (await records()).classifier.examples.filter((example) => !example.pair);
  const chosen = Array.from({ length: count }, (_, index) => examples[((index ** 2) >> 3) % examples.length]);
  return [chosen.map(({ text }) => text), chosen.map(({ answer }) => answer.labels)];
}

const shared = forBothApis((load) => ({
  async "a long array keeps its order"() {
    const [texts, expected] = await manyExamples(1100);
    const model = await load(fileUrl("classifier"));
    same(await model.classify(texts), expected, 1e-4);
    same(await model.classify([]), []);
  },

  async "a single text goes with each of the other side"() {
    const model = await load(fileUrl("classifier"));
    const pairs = (...sides) => oneByOne(sides, ([text, pair]) => model.classify(text, { pair }));
    same(await model.classify("a", { pair: ["b", "c"] }), await pairs("ab", "ac"));
    same(await model.classify(["a", "b"], { pair: "c" }), await pairs("ac", "bc"));
    same(await model.classify(["a", "b"], { pair: ["c", "d"] }), await pairs("ac", "bd"));
    await fails(
      () => model.classify(["a", "b"], { pair: ["c"] }),
      InputError,
      /text has 2 items, but pair has 1/,
    );
  },

  async "offsets index the text and its pair"() {
    const model = await load(fileUrl("classifier"));
    const [text, pair] = ["😀😀 good é", "\ufeff猫 😀 film"];
    const { offsets, typeIds } = await model.tokenize(text, { pair });
    const pieces = offsets.map((ends, index) => [text, pair][typeIds[index]].slice(...ends));
    same(pieces, ["", "😀😀", "good", "é", "", "猫", "😀", "film", ""]);
  },

  async "topK and threshold cut the labels"() {
    const model = await load(fileUrl("fill_mask"));
    const all = await model.fillMask("the [MASK] is good", { topK: 0 });
    check(all.length > 50, "0 does not give all");
    const ask = async (options) => namesOf(await model.fillMask("the [MASK] is good", options));
    same(await ask(), namesOf(all.slice(0, 5)));
    same(await ask({ topK: Infinity }), namesOf(all));
    same(await ask({ threshold: all[2].score }), namesOf(all.slice(0, 3)));
    same(await ask({ threshold: 0, topK: 7 }), namesOf(all.slice(0, 7)));
    const two = await model.fillMask("[MASK] is [MASK]", { topK: 2 });
    same([two.length, two.more.length, two.more[0].length], [2, 1, 2]);
  },

  async "texts share their choices, or have their own"() {
    const model = await load(fileUrl("multiple_choice"));
    const [some, others] = [
      ["good", "bad", "a film"],
      ["paris", "😀"],
    ];
    same(
      await model.choose(["a", "b"], some),
      await oneByOne(["a", "b"], (text) => model.choose(text, some)),
    );
    same(await model.choose(["a", "b"], [some, others]), [
      await model.choose("a", some),
      await model.choose("b", others),
    ]);
    await fails(() => model.choose(["a", "b"], [some]), InputError, /but choices has 1/);
  },

  async "a cut text is reported by index, or else warns once"() {
    const model = await load(fileUrl("embedder"));
    const [texts, cut, warnings, { warn }] = [["a", "good ".repeat(999), "b"], [], [], console];
    console.warn = (message) => warnings.push(message);
    try {
      const vectors = await model.embed(texts, { onTruncated: (index) => cut.push(index) });
      check(vectors[0] instanceof Float32Array, "it is no Float32Array");
      same([cut, warnings], [[1], []]);
      await model.embed(texts);
      await model.similarity(texts, "a");
      same(warnings.length, 1);
    } finally {
      console.warn = warn;
    }
  },

  async "a picture may have an alpha channel"() {
    const [model, rgb] = [await load(fileUrl("image_classifier")), await picture()];
    const data = new Uint8ClampedArray(8000).map((_, at) => (at % 4 === 3 ? 255 : rgb.data[at - (at >> 2)]));
    const image = globalThis.ImageData ? new ImageData(data, 50, 40) : { ...rgb, data };
    const { labels } = (await records()).image_classifier.examples[0].answer;
    same(await model.classifyImage([image, rgb]), [labels, labels], 1e-4);
    await fails(() => model.classifyImage({ ...rgb, width: 51 }), InputError, /6000 bytes, not 51 x 40/);
    await fails(() => model.classifyImage("cat.png"), TypeError, /must be an ImageData/);
    await fails(() => model.embedImage(rgb), InputError, /cannot embed images/);
  },

  async "tensors take typed arrays, and their input's shape"() {
    const model = await load(fileUrl("classifier"));
    const [{ inputs, answer }] = (await records()).classifier.tensors;
    same(model.inputs[0], { type: "int32", shape: [1, -1], scale: 0, zeroPoint: 0 });
    const given = Object.fromEntries(
      model.inputs.map(({ name }) => [name, { data: Int32Array.from(inputs[name][0]) }]),
    );
    same(
      (await model.run(given)).probability,
      { type: "float32", data: answer.outputs.probability[0] },
      1e-4,
    );
    await fails(() => model.run({ ...given, input_ids: { data: [1.5] } }), InputError, /cannot hold 1.5/);
    await fails(() => model.run({ ...given, input_ids: { data: [2 ** 31] } }), InputError, /cannot hold/);
    await fails(() => model.run({ ...given, input_ids: [1] }), TypeError, /input_ids.data must be/);
    await fails(() => model.run({ ids: { data: [1] } }), InputError, /no input 'ids'.*input_ids/);
  },

  async "a string tensor goes in"() {
    const model = await load(fileUrl("ngrams_8_bits"));
    const [{ text, answer }] = (await records()).ngrams_8_bits.examples;
    const [output] = Object.values(await model.run({ [model.inputs[0].name]: { data: [text] } }));
    same(Math.max(...output.data), answer.labels[0].score, 1e-4);
  },

  async "the options of load reach the model"() {
    const tokensOf = async (options) =>
      (await (await load(fileUrl("classifier"), options)).tokenize("é")).tokens[1];
    // MediaPipe does not strip accents.
    same(await tokensOf({ tokenizer: "mediapipe" }), "[UNK]");
    same(await tokensOf({ tokenizer: "exact", signature: "serving_default" }), "e");
    await fails(() => tokensOf({ signature: "other" }), InputError, /other/);
    await fails(() => tokensOf({ tokenizer: "fast" }), InputError, /"exact" or "mediapipe"/);
  },
}));

export default {
  ...shared,

  async "the built-in model identifies languages"() {
    const langid = await loadLangid();
    same(langid.languages.length, 144);
    same(
      langid([FRENCH, "12345"]).map(([best]) => best.label),
      ["fr", "und"],
    );
    same(namesOf(langid(FRENCH, { languages: ["en", "fr"] })), ["fr", "en"]);
    await fails(() => langid(FRENCH, { languages: "en,xx" }), InputError, /no language 'xx'/);
    langid[Symbol.dispose]();
    await fails(() => langid(FRENCH), InputError, /released/);

    same((await loadLangid({ model: fileUrl("languages") }))("better weather")[0].score, 0.9996531, 1e-4);
    const inWorker = await APIS.worker.load(langidUrl);
    same((await inWorker.identifyLanguage(FRENCH))[0].label, "fr");
    inWorker.release();
  },

  async "the small model knows the same languages, and splits a text by them"() {
    const langid = await loadSmallLangid();
    same(langid.languages.length, 144);
    const { spans } = langid(`${FRENCH} Wir sehen uns morgen früh.`, { spans: true });
    same(namesOf(spans), ["fr", "de"]);
    same(spans[0].text, FRENCH);
    langid.release();
  },

  async "workers share an array, and a short call does not wait for it"() {
    const [texts, expected] = await manyExamples(1000);
    const model = await APIS.worker.load(fileUrl("classifier"), { workers: 3 });
    const long = model.classify(texts);
    same(await Promise.race([long, model.classify("a").then(() => "short")]), "short");
    same(await long, expected, 1e-4);
    model.release();
    await fails(() => APIS.worker.load(fileUrl("classifier"), { workers: 0 }), InputError, /workers is 0/);
  },

  async "a signal or a release ends a worker's calls"() {
    const [texts] = await manyExamples(1000);
    const model = await APIS.worker.load(fileUrl("classifier"), { workers: 2 });
    const controller = new AbortController();
    const cancelled = model.classify(texts, { signal: controller.signal });
    controller.abort(new RangeError("enough"));
    await fails(() => cancelled, RangeError, /enough/);
    await classifies(model);

    const calls = [model.classify(texts), model.classify("a"), model.classify(texts)];
    model.release();
    await Promise.all(calls.map((call) => fails(() => call, InputError, /released/)));
  },
};
