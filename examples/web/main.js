// Loads a model into a worker, and asks it again whenever a field changes.

import { addFiles, isModel, useEmbedder } from "./search.js";
import { LANGUAGES, taskOf } from "./tasks.js";
import { langidUrl } from "./textlite/langid.js";
import { load } from "./textlite/worker.js";
import { element } from "./views.js";

const byId = (id) => document.getElementById(id);
const fields = [byId("first"), byId("second")];

let current; // { model, task }
let loading = new AbortController();
let isAsking = false;
let isStale = false;

async function answer({ model, task }) {
  const inputs = task.fields.length > 0 ? fields.map(({ value }) => value) : [byId("picture").files[0]];
  if (!inputs[0]) return { views: [], time: "" };
  try {
    const start = performance.now();
    const views = await task.ask(model, ...inputs);
    const kernels = model.relaxedSimd ? "relaxed SIMD" : "SIMD128";
    return { views, time: `${(performance.now() - start).toFixed(1)} ms, on one thread with ${kernels}` };
  } catch (error) {
    return { views: [element("p", "error", error.message)], time: "" };
  }
}

/** One call is under way at a time, so quick typing builds up no queue. */
async function update() {
  isStale = true;
  if (isAsking) return;
  isAsking = true;
  while (isStale && current?.task) {
    isStale = false;
    const asked = current;
    const { views, time } = await answer(asked);
    if (asked !== current) continue;
    byId("result").replaceChildren(...views);
    byId("time").textContent = time;
  }
  isAsking = false;
}

function show(model, file) {
  const task = file ? taskOf(model) : LANGUAGES;
  const isNewTask = task !== current?.task;
  current?.model.release();
  current = { model, task };

  const size =
    file && (file.size < 1e6 ? `${Math.ceil(file.size / 1e3)} kB` : `${(file.size / 1e6).toFixed(1)} MB`);
  byId("name").textContent = file?.name ?? "Language identification";
  byId("facts").textContent = file
    ? `${size}, ${task ? model.task : "takes only tensors; `textlite inspect` says why"}`
    : `Built in, ${model.labels.filter((label) => label !== "und").length} languages`;
  byId("built-in").hidden = !file;
  byId("try").hidden = !task;
  useEmbedder(model.task === "feature-extraction" && task.fields.length > 0 ? file : undefined);
  if (!task) return;

  byId("picture-field").hidden = task.fields.length > 0;
  fields.forEach((field, index) => {
    const [title, sample = ""] = task.fields[index] ?? [];
    field.parentElement.hidden = !title;
    field.previousElementSibling.textContent = title;
    if (isNewTask) field.value = sample;
  });
  byId("result").replaceChildren();
  update();
}

/** Without a file, the built-in model. After a failure, the earlier model stays. */
async function open(file) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const progress = byId("progress");
  progress.hidden = false;
  byId("load-error").hidden = true;
  try {
    const onProgress = ({ loaded, total }) => (progress.value = loaded / (total || Infinity));
    show(await load(file ?? langidUrl, { signal, onProgress }), file);
  } catch (error) {
    if (!signal.aborted) Object.assign(byId("load-error"), { hidden: false, textContent: error.message });
  }
  if (!signal.aborted) progress.hidden = true;
}

byId("open").addEventListener("click", () => byId("file").click());
byId("built-in").addEventListener("click", () => {
  byId("open").focus(); // this button is about to vanish
  open();
});
byId("file").addEventListener("change", ({ target }) => {
  if (target.files[0]) open(target.files[0]);
  target.value = ""; // so that the same file can be opened again
});
byId("try").addEventListener("input", update);

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target === byId("picture")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    const files = [...event.dataTransfer.files];
    if (files.some(isModel)) open(files.find(isModel));
    if (!files.every(isModel)) addFiles(files.filter((file) => !isModel(file)));
  });
}

open();
