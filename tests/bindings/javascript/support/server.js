// Serves a folder on the loopback interface, with the conformance set and with mocks of bad servers.

import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { json } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { FILES, ROOT } from "./project.js";

const TYPES = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
};

/** By name. Android's models are not in the package. */
function records() {
  const names = readdirSync(FILES).filter((name) => name.endsWith(".json") && !name.startsWith("android_"));
  return Object.fromEntries(
    names.map((name) => [name.slice(0, -5), JSON.parse(readFileSync(join(FILES, name)))]),
  );
}

function answerAsMock(mock, request, response) {
  if (mock.offline) return request.socket.destroy();
  if (mock.refuseHead && request.method === "HEAD") return response.writeHead(403).end();
  let body =
    mock.text === undefined ? readFileSync(join(FILES, mock.file ?? "classifier.tflite")) : mock.text;
  if (mock.damaged) body.fill(0xff, 8, 4000);
  if (mock.gzip) body = gzipSync(body);
  response.writeHead(mock.status ?? 200, {
    ...(mock.chunked ? {} : { "content-length": mock.length ?? body.length }),
    ...(mock.gzip ? { "content-encoding": "gzip" } : {}),
    ...(mock.headers ?? { etag: `"${mock.file}"` }),
  });
  if (!mock.half || request.method === "HEAD") return response.end(body);
  response.write(body.subarray(0, body.length / 2));
  // Later, so that the half arrives first. "stall" leaves the connection open.
  if (mock.half === "cut") setTimeout(() => request.socket.end(), 20);
  if (mock.half === "end") response.end();
}

function fileAt(folder, path) {
  if (path === "/picture.rgb") return join(ROOT, "tests/c_api/picture.rgb");
  if (path.startsWith("/files/")) return join(FILES, path.slice("/files/".length));
  return join(folder, path);
}

/** `log` has the path of each request. `headers` go with each of the folder's files. */
export async function serve(folder, headers = {}) {
  const [log, mocks] = [[], new Map()];
  const server = createServer(async (request, response) => {
    const { pathname: path, search } = new URL(request.url, "http://127.0.0.1");
    response.setHeader("access-control-allow-origin", "*");
    log.push(path);
    if (path === "/records.json") return response.end(JSON.stringify(records()));
    if (request.method === "POST") {
      mocks.set(path, { ...(await json(request)), methods: [] });
      return response.end();
    }
    if (mocks.has(path)) {
      const mock = mocks.get(path);
      if (search === "?methods") return response.end(mock.methods.splice(0).join(" "));
      mock.methods.push(request.method);
      return answerAsMock(mock, request, response);
    }
    const file = fileAt(folder, path);
    if (!existsSync(file)) return response.writeHead(404).end();
    const body = readFileSync(file);
    const type = TYPES[extname(file)] ?? "application/octet-stream";
    response.writeHead(200, { "content-type": type, "content-length": body.length, ...headers }).end(body);
  });
  server.keepAliveTimeout = 0; // a busy test would otherwise find its connection closed
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, log, close };
}
