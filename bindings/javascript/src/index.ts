// The module "textlite": models that run on the calling thread.

import { compile, usesRelaxedSimd } from "./compile.js";
import { checkLoadOptions, loadInto } from "./loading.js";
import { split } from "./requests.js";
import type { Runner } from "./runner.js";
import { type Job, releasedError, Tasks } from "./tasks.js";
import type { LoadOptions, ModelSource } from "./types.js";
import { Upload } from "./upload.js";

export { clearCache } from "./cache.js";
export {
  DamagedError,
  InputError,
  IoError,
  TextliteError,
  TooLargeError,
  UnsupportedError,
} from "./errors.js";
export type * from "./types.js";
export type { Model };

const ROWS_AT_ONCE = 1024;

/** A .tflite file, checked and ready to run; `load` makes one. Its calls are synchronous. */
class Model extends Tasks<false> {
  #runner: Runner | undefined;

  /** @internal */
  constructor(runner: Runner, relaxedSimd: boolean) {
    super(runner.facts, relaxedSimd);
    this.#runner = runner;
  }

  /** Lets the engine collect the model's memory. Later calls fail, and results stay valid. */
  release(): void {
    this.#runner = undefined;
  }

  /** @internal */
  protected perform(prepare: () => Job): unknown {
    const runner = this.#runner;
    if (!runner) throw releasedError();
    const { whole, finish } = prepare();
    return finish(split(whole, ROWS_AT_ONCE).flatMap((batch) => runner.run(batch)));
  }
}

/** Loads a .tflite file. In a browser, one from a URL is kept in the cache until the server has another. */
export async function load(source: ModelSource, options: LoadOptions = {}): Promise<Model> {
  checkLoadOptions(options);
  const runner = await loadInto(source, options, compile(options), async (module, length) => {
    const upload = await Upload.begin(module, length);
    return {
      write: upload.write.bind(upload),
      open: () => upload.open(options),
      contents: () => upload.contents(),
    };
  });
  return new Model(runner, usesRelaxedSimd(options));
}
