// For each kind of model: its fields, each a title and a sample, and how to ask it and show the answer.

import { bars, highlighted, note } from "./views.js";

const CUT = "The text is too long for this model, and was cut.";
const STORY = "Ada Lovelace met Charles Babbage in London, and later wrote the first program for his engine.";
const languageNames = new Intl.DisplayNames(["en"], { type: "language" });

const cutNote = ({ truncated }) => (truncated ? [note(CUT)] : []);
const ranking = (labels) => [bars(labels), ...labels.more.map(bars), ...cutNote(labels)];
const vector = (values) =>
  note(
    `${values.length} numbers: ${Array.from(values.slice(0, 8), (value) => value.toFixed(3)).join(", ")}, …`,
  );

export const LANGUAGES = {
  fields: [["Text, in any language", "Nous avons passé une très belle journée."]],
  async ask(model, text) {
    const labels = await model.identifyLanguage(text);
    const nameOf = (code) => (code === "und" ? "Not sure" : languageNames.of(code));
    return [bars(labels.map(({ label, score }) => ({ label: nameOf(label), score }))), ...cutNote(labels)];
  },
};

const TEXT_TASKS = {
  "text-classification": {
    fields: [
      ["Text", "A charming and often affecting journey."],
      ["Second text, for a model of pairs", ""],
    ],
    ask: async (model, text, pair) => ranking(await model.classify(text, pair ? { pair } : {})),
  },
  "feature-extraction": {
    fields: [
      ["Text", "A cat sat on the mat."],
      ["Compare it with", "A kitten rested on a rug."],
    ],
    async ask(model, text, pair) {
      const cut = { truncated: false };
      const options = { onTruncated: () => (cut.truncated = true) };
      const view = pair
        ? bars([{ label: "Similarity", score: await model.similarity(text, pair, options) }])
        : vector(await model.embed(text, options));
      return [view, ...cutNote(cut)];
    },
  },
  "token-classification": {
    fields: [["Text", STORY]],
    async ask(model, text) {
      const entities = await model.tag(text);
      return [entities.length > 0 ? highlighted(text, entities) : note("No entity was found.")];
    },
  },
  "question-answering": {
    fields: [
      ["Question", "Where did they meet?"],
      ["Context", STORY],
    ],
    async ask(model, question, context) {
      const answer = await model.answer(question, context);
      const view = answer.text ? highlighted(context, [answer]) : note("The context holds no answer.");
      return [view, ...cutNote(answer)];
    },
  },
  "fill-mask": {
    fields: [["Text, with [MASK] for a word", "Paris is the [MASK] of France."]],
    ask: async (model, text) => ranking(await model.fillMask(text)),
  },
  "multiple-choice": {
    fields: [
      ["Text", "It began to rain, so she"],
      ["Choices, one on each line", "opened her umbrella.\nput on sunglasses."],
    ],
    ask: async (model, text, choices) =>
      ranking(
        await model.choose(
          text,
          choices.split("\n").filter((line) => line.trim()),
        ),
      ),
  },
};

async function pixelsOf(file) {
  const picture = await createImageBitmap(file);
  const canvas = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
  canvas.drawImage(picture, 0, 0);
  return canvas.getImageData(0, 0, picture.width, picture.height);
}

/** Undefined for a model that takes only tensors. */
export function taskOf(model) {
  const takesPictures = model.task !== "unknown" && model.inputs[0].shape.length === 4;
  if (!takesPictures) return TEXT_TASKS[model.task];
  return {
    fields: [],
    async ask(_, file) {
      const pixels = await pixelsOf(file);
      if (model.task === "image-classification") return ranking(await model.classifyImage(pixels));
      return [vector(await model.embedImage(pixels))];
    },
  };
}
