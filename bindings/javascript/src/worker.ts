// The module "textlite/worker": the same calls as promises, on one worker or shared among several.

import { compile, usesRelaxedSimd } from "./compile.js";
import { InputError } from "./errors.js";
import { abortable, checkLoadOptions, loadInto } from "./loading.js";
import type { Order } from "./messages.js";
import { type Batch, type Outcome, split } from "./requests.js";
import type { Facts } from "./runner.js";
import { type Job, releasedError, Tasks } from "./tasks.js";
import { Thread } from "./thread.js";
import type { LoadOptions, ModelSource } from "./types.js";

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
export type { WorkerModel };

export interface WorkerLoadOptions extends LoadOptions {
  /** How many workers share an array of texts; 1 by default. Each holds a copy of the model. */
  workers?: number;
}

const MOST_WORKERS = 64;
// Enough to fill a GEMM, and few enough that other calls and a cancellation soon get their turn.
const ROWS_AT_ONCE = 32;

/** A model in one or more workers; `load` makes one. Its calls give promises. */
class WorkerModel extends Tasks<true> {
  readonly #threads: Thread[];
  readonly #idle: Thread[];
  /** Batches that wait for a worker, first come first served. */
  readonly #queue: ((thread: Thread) => void)[] = [];
  #isReleased = false;

  /** @internal */
  constructor(threads: Thread[], facts: Facts, relaxedSimd: boolean) {
    super(facts, relaxedSimd);
    this.#threads = threads;
    this.#idle = [...threads];
  }

  /** Stops the workers. Calls under way and later ones fail, and results stay valid. */
  release(): void {
    this.#isReleased = true;
    for (const thread of this.#threads) thread.stop(releasedError());
  }

  async #run(batch: Batch, signal: AbortSignal | undefined): Promise<Outcome[]> {
    const thread = this.#idle.pop() ?? (await new Promise<Thread>((resolve) => this.#queue.push(resolve)));
    try {
      signal?.throwIfAborted();
      return (await thread.send({ kind: "run", batch })) as Outcome[];
    } finally {
      const next = this.#queue.shift();
      if (next) next(thread);
      else this.#idle.push(thread);
    }
  }

  /** @internal */
  protected async perform(prepare: () => Job): Promise<unknown> {
    if (this.#isReleased) throw releasedError();
    const { whole, signal, finish } = prepare();
    const batches = split(whole, Math.min(ROWS_AT_ONCE, Math.ceil(whole.rows.length / this.#threads.length)));
    const outcomes: Outcome[][] = [];
    let next = 0;
    // A call has one batch under way for each worker, so a short call never waits for all of a long one.
    const takeBatches = async () => {
      try {
        for (let index; (index = next++) < batches.length;) {
          outcomes[index] = await this.#run(batches[index], signal);
        }
      } finally {
        next = batches.length;
      }
    };
    await abortable(Promise.all(this.#threads.map(takeBatches)), signal);
    return finish(outcomes.flat());
  }
}

/** Loads a .tflite file into workers. It is downloaded once, and cached as by "textlite". */
export async function load(source: ModelSource, options: WorkerLoadOptions = {}): Promise<WorkerModel> {
  checkLoadOptions(options, "workers");
  const { workers = 1, signature, tokenizer } = options;
  if (!Number.isInteger(workers) || workers < 1 || workers > MOST_WORKERS) {
    throw new InputError(`workers is ${workers}; give a whole number from 1 to ${MOST_WORKERS}`);
  }
  const compiled = compile(options);
  const threads: Thread[] = [];
  const tellAll = async (order: Order) => {
    const reports = threads.map((thread) => thread.send(order));
    await Promise.allSettled(reports); // even after a failure, no report may be left for the next order
    return Promise.all(reports);
  };
  try {
    while (threads.length < workers) threads.push(new Thread());
    const facts = await loadInto(source, options, compiled, async (module, length) => {
      await tellAll({ kind: "begin", module, length });
      return {
        async write(chunk) {
          // A message carries all of a view's buffer.
          const isWhole = chunk.byteLength === chunk.buffer.byteLength;
          await tellAll({ kind: "write", chunk: isWhole ? chunk : chunk.slice() });
        },
        open: async () => (await tellAll({ kind: "open", options: { signature, tokenizer } }))[0] as Facts,
      };
    });
    return new WorkerModel(threads, facts, usesRelaxedSimd(options));
  } catch (error) {
    for (const thread of threads) thread.stop(releasedError());
    throw error;
  }
}
