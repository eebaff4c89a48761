// The script that each worker runs.

import { nodeModule } from "./host.js";
import { failureOf, type Order, type Report } from "./messages.js";
import type { Runner } from "./runner.js";
import { Upload } from "./upload.js";

interface Port {
  postMessage(report: Report): void;
  addEventListener(type: "message", listener: (event: { data: Order }) => void): void;
}

const port = (nodeModule("node:worker_threads")?.parentPort ?? globalThis) as unknown as Port;
let upload: Upload;
let runner: Runner;

async function obey(order: Order): Promise<unknown> {
  switch (order.kind) {
    case "begin":
      upload = await Upload.begin(order.module, order.length);
      return undefined;
    case "write":
      upload.write(order.chunk);
      return undefined;
    case "open":
      runner = upload.open(order.options);
      return runner.facts;
    case "run":
      return runner.run(order.batch);
  }
}

port.addEventListener("message", ({ data }) => {
  obey(data).then(
    (value) => {
      port.postMessage({ value });
    },
    (error: unknown) => {
      port.postMessage({ failure: failureOf(error) });
    },
  );
});
