// The oracles' answers in tests/compatibility/files, which Python and C give too.

import { APIS, check, fileUrl, picture, records, same } from "./tools.js";

/** The records count code points. */
const toUtf16 = (text, offset) => [...text].slice(0, offset).join("").length;
const spanIn = (text, span) => ({ ...span, start: toUtf16(text, span.start), end: toUtf16(text, span.end) });
const byLabel = (labels) => [...labels].sort((left, right) => (left.label < right.label ? -1 : 1));

async function rank(model, task, example) {
  const { text, pair, prompt, choices, template, multi_label: multiLabel, image, answer } = example;
  const [topK, explain] = [answer.labels.length, "evidence" in answer];
  if (image) return model.classifyImage(await picture(), { topK });
  if (choices) return model.choose(text, choices, { template, multiLabel, explain });
  if (task === "fill-mask") return model.fillMask(text, { topK });
  if (task === "language-identification")
    return model.identifyLanguage(text, { topK, spans: "spans" in answer });
  return model.classify(text, { pair, prompt, topK, explain });
}

async function checkExample(model, { task, tolerance }, example) {
  const { text, pair, prompt, context, answer } = example;
  let truncated = false;
  const embedding = { prompt, onTruncated: () => (truncated = true) };
  if ("embedding" in answer) {
    same(await model.embed(text, embedding), answer.embedding, tolerance);
  } else if ("similarity" in answer) {
    same(await model.similarity(text, pair, embedding), answer.similarity, tolerance);
  } else if ("entities" in answer) {
    const expected = answer.entities.map((entity) => spanIn(text, entity));
    same(await model.tag(text), expected, tolerance);
  } else if ("answer" in answer) {
    const found = await model.answer(text, context);
    same({ ...found, answer: found.text }, spanIn(context, answer), tolerance);
    ({ truncated } = found);
  } else {
    const labels = await rank(model, task, example);
    const isSorted = labels.every(({ score }, index) => index === 0 || score <= labels[index - 1].score);
    check(isSorted, "the best label is not first");
    // Scores that are nearer than the tolerance may change places.
    same(byLabel(labels), byLabel(answer.labels), tolerance);
    const evidence = (answer.evidence ?? []).map((word) => spanIn(text, word));
    same(labels.evidence, evidence, tolerance);
    const spans = (answer.spans ?? []).map((span) => spanIn(text, span));
    same(labels.spans, spans, tolerance);
    ({ truncated } = labels);
  }
  same(truncated, answer.truncated ?? false);
}

async function checkTokens(model, { text, pair, answer }) {
  const found = await model.tokenize(text, { pair });
  const expected = { ...answer };
  if (answer.offsets) {
    check(pair === undefined || !/[\u{10000}-\u{10ffff}]/u.test(text + pair), "whose offsets are these?");
    if (pair === undefined)
      expected.offsets = answer.offsets.map((ends) => ends.map((end) => toUtf16(text, end)));
  }
  same({ ...found, type_ids: found.typeIds }, expected);
}

async function checkTensors(model, { tolerance }, { inputs, answer }) {
  const shapeOf = (nested) => (Array.isArray(nested) ? [nested.length, ...shapeOf(nested[0])] : []);
  const tensorsOf = (nested) =>
    Object.fromEntries(
      Object.entries(nested).map(([name, rows]) => [name, { data: rows.flat(8), shape: shapeOf(rows) }]),
    );
  same(await model.run(tensorsOf(inputs)), tensorsOf(answer.outputs), tolerance);
}

export async function checkRecord(model, record) {
  if (record.labels) same(model, { task: record.task, labels: record.labels });
  for (const example of record.examples) await checkExample(model, record, example);
  for (const example of record.tokens ?? []) await checkTokens(model, example);
  for (const example of record.tensors ?? []) await checkTensors(model, record, example);
}

async function checkRecords(api, options, names) {
  const all = await records();
  check(Object.keys(all).length > 30, "the conformance set is missing");
  const faults = [];
  for (const name of names ?? Object.keys(all)) {
    const model = await api.load(fileUrl(all[name].model), { ...options, cache: false });
    same(model.relaxedSimd, options.relaxedSimd && !globalThis.process?.version.startsWith("v20."));
    await checkRecord(model, all[name]).catch((error) => faults.push(`${name}: ${error.message}`));
    model.release();
  }
  check(faults.length === 0, faults.join("\n"));
}

const ONE_FOR_EACH_TASK = [
  ...["classifier", "embedder_with_prompts", "tagger", "answerer", "fill_mask"],
  ...["multiple_choice", "image_classifier", "languages_by_words", "inference"],
];

export default {
  "every file answers on SIMD128": () => checkRecords(APIS.direct, { relaxedSimd: false }),
  "every file answers on relaxed SIMD, where the engine has it": () =>
    checkRecords(APIS.direct, { relaxedSimd: true }),
  "every task answers in a worker": () => checkRecords(APIS.worker, { relaxedSimd: true }, ONE_FOR_EACH_TASK),
};
