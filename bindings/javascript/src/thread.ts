// One worker, a browser's or Node's, which takes one order at a time.

import { IoError, messageOf, TextliteError } from "./errors.js";
import { nodeModule } from "./host.js";
import { errorOf, type Order, type Report } from "./messages.js";

interface AnyWorker {
  postMessage(order: Order): void;
  terminate(): unknown;
  ref?(): void;
  unref?(): void;
}

// Through a variable, so that bundlers do not take the script for an asset as well as a worker.
const here = import.meta.url;
const scriptUrl = () => new URL("./worker-main.js", here);

function startWebWorker(): Worker {
  if (/^https?:/.test(here) && new URL(here).origin !== origin) {
    // A worker must be of the page's own origin, but may import the script from a CDN.
    const stub = new Blob([`import ${JSON.stringify(scriptUrl())};`], { type: "text/javascript" });
    const url = URL.createObjectURL(stub);
    const worker = new Worker(url, { type: "module" });
    const revoke = () => {
      URL.revokeObjectURL(url);
    };
    for (const type of ["message", "error"]) worker.addEventListener(type, revoke, { once: true });
    return worker;
  }
  // Bundlers find the script by this very spelling.
  return new Worker(new URL("./worker-main.js", import.meta.url), { type: "module" });
}

function start(report: (report: Report) => void, fail: (error: Error) => void): AnyWorker {
  const threads = nodeModule("node:worker_threads");
  if (threads) {
    // The program's own flags, such as --input-type, may not suit a worker.
    return new threads.Worker(scriptUrl(), { execArgv: [] }).on("message", report).on("error", (cause) => {
      fail(new TextliteError(`textlite's worker stopped: ${messageOf(cause)}`, { cause }));
    });
  }
  const worker = startWebWorker();
  worker.onmessage = ({ data }: MessageEvent<Report>) => {
    report(data);
  };
  worker.onerror = ({ message }: Partial<ErrorEvent>) => {
    fail(
      message
        ? new TextliteError(`textlite's worker stopped: ${message}`)
        : new IoError("textlite's worker did not start; check that worker-main.js is served, and allowed"),
    );
  };
  return worker;
}

export class Thread {
  readonly #worker: AnyWorker;
  #waiting: { resolve: (value: unknown) => void; reject: (error: Error) => void } | undefined;
  #stopped: Error | undefined;

  constructor() {
    this.#worker = start(this.#receive.bind(this), this.stop.bind(this));
  }

  #receive(report: Report): void {
    this.#worker.unref?.(); // an idle worker must not keep Node running
    if ("failure" in report) this.#waiting?.reject(errorOf(report.failure));
    else this.#waiting?.resolve(report.value);
    this.#waiting = undefined;
  }

  send(order: Order): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#stopped) throw this.#stopped;
      this.#worker.postMessage(order);
      this.#worker.ref?.();
      this.#waiting = { resolve, reject };
    });
  }

  /** The order under way and all later ones fail with `reason`. */
  stop(reason: Error): void {
    this.#stopped ??= reason;
    this.#waiting?.reject(reason);
    this.#worker.terminate();
  }
}
