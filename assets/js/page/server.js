// @ts-check
// Talking to playground/ui/page_routes.py: runs, which wait in the server's queue, and short calls, which do not.

import { quotaHeaders } from "./gradio.js";
import { renewSecret, secret } from "./secret.js";

/** @import { Request, Trace } from "./state/state.js" */
/** @typedef {Trace & import("#trace").DistributionTrace} Distribution */
/** @typedef {[string, number | null] | null} Status What the server is doing, and the share of it that is done. */

const LOST = "The connection to the server was lost. Your work is kept, and the page will reconnect by itself.";

const MOST_RUNS = 3; // at once: each holds one of the six connections that a browser allows
const SILENCE_MS = 20_000; // a connection can drop with no error, and a working one has news every few seconds
const RETRY_MS = 1500;
const STOPPED = "stopped";

let running = 0;
/** @type {((value?: unknown) => void)[]} */
const waiting = [];
let reconnecting = false;
let visit = new AbortController();

/** It fires "back" when the server answers again. */
export const connection = new EventTarget();

/** @type {(path: string) => string} The address of one of the files of playground/ui/page_files.py. */
export const served = (path) => new URL(`../../${path}`, import.meta.url).href;

/** @type {(ms: number) => Promise<undefined>} */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {(route: string, body: object, options?: {headers?: object, signal?: AbortSignal}) => Promise<Response>} */
const post = (route, body, { headers, signal } = {}) =>
  fetch(served(route) + location.search, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
    signal,
  });

/** @type {(route: string, body: object, signal?: AbortSignal) => Promise<any>} Undefined if there is no answer. */
const answerTo = (route, body, signal) =>
  post(route, body, { signal })
    .then((response) => (response.ok ? response.json() : undefined))
    .catch(() => undefined);

/** The error for a lost connection. The page starts to look for the server. */
export function lost() {
  if (!reconnecting) void reconnect();
  return new Error(LOST, { cause: "lost" });
}

async function reconnect() {
  reconnecting = true;
  do await pause(RETRY_MS);
  while (!(await answerTo("stop", { run: null }, AbortSignal.timeout(SILENCE_MS)))); // which stops nothing
  reconnecting = false;
  connection.dispatchEvent(new Event("back"));
}

/**
 * The new lines of a run's stream, each time that there are some. Closing the connection stops the run.
 * @param {object} body
 * @param {AbortController} connected Closes the connection.
 * @returns {AsyncGenerator<any[]>}
 */
async function* newsOf(body, connected) {
  let silence;
  try {
    const response = await post("run", body, { headers: await quotaHeaders(), signal: connected.signal });
    if (!response.ok || !response.body) throw new Error(`The server answered ${response.status}.`);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ;) {
      clearTimeout(silence);
      silence = setTimeout(() => connected.abort(), SILENCE_MS);
      const { value, done } = await reader.read();
      if (done) throw new Error("The stream ended early.");
      const lines = value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      const news = lines.map((line) => JSON.parse(line));
      yield news;
      if (news.at(-1)?.over) return;
    }
  } catch {
    if (connected.signal.reason !== STOPPED) throw lost();
  } finally {
    clearTimeout(silence);
  }
}

/**
 * @typedef {object} RunOptions
 * @property {boolean} [recall] Take steps that were computed before from the server's cache.
 * @property {number} [until] Stop after this many steps.
 * @property {AbortSignal} [signal] Stops the run, which then resolves to the trace so far, if there is one.
 * @property {(trace: Trace) => void} [onTrace] Hears each time that the trace grows. It is one object throughout, and
 *   is `running` until it ends.
 * @property {(status: Status) => void} [onStatus]
 */

/** @type {(request: Request, options?: RunOptions) => Promise<Trace | null>} */
export async function run(request, { recall = false, until, signal, onTrace, onStatus } = {}) {
  while (running >= MOST_RUNS) await new Promise((resolve) => waiting.push(resolve));
  running += 1;
  const connected = new AbortController();
  /** @type {any} */
  let trace = null;
  let name = "";
  // A run that has begun is asked to stop, so that the end of its trace still comes.
  const stop = () => (trace ? answerTo("stop", { run: name }) : connected.abort(STOPPED));
  signal?.addEventListener("abort", stop);
  try {
    if (signal?.aborted) return null;
    for await (const news of newsOf({ request, recall, until, cache_salt: secret() }, connected)) {
      for (const message of news) {
        name = message.run ?? name;
        if (message.error) throw new Error(message.error);
        if (message.trace && trace)
          Object.assign(trace, message.trace, { running: false, fingerprint: message.fingerprint });
        else if (message.trace) trace = { ...message.trace, steps: [], running: true };
        if (message.step) trace.steps.push(message.step);
        if ("status" in message) onStatus?.(message.status);
      }
      if (news.some((message) => message.trace || message.step)) onTrace?.(trace);
    }
    return trace;
  } catch (error) {
    connected.abort();
    throw error;
  } finally {
    running -= 1;
    waiting.shift()?.();
    signal?.removeEventListener("abort", stop);
    if (trace?.running) onTrace?.(Object.assign(trace, { running: false }));
  }
}

/** For "Clear everything". A call that is on its way fails with the cause "cleared", which nobody is told of. */
export function newVisitor() {
  renewSecret();
  visit.abort(new Error("Everything was cleared.", { cause: "cleared" }));
  visit = new AbortController();
}

/** @type {(name: string, argument: unknown) => Promise<any>} One of playground/ui/unqueued.py. */
export async function callServer(name, argument) {
  const { signal } = visit;
  const answer = await answerTo(`call/${name}`, { argument, cache_salt: secret() }, signal);
  signal.throwIfAborted();
  if (!answer) throw lost();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/** @type {(answer: {trace: Trace, fingerprint: string | null}) => Trace} */
export const traceIn = ({ trace, fingerprint }) => ({ ...trace, fingerprint });

/**
 * A `distribution` from the server's cached logits. If they are gone, it asks the model, but only if `needed`.
 * @type {(request: Request, needed: boolean, options?: RunOptions) => Promise<Distribution | null>}
 */
export async function distribution(request, needed, options = {}) {
  const answer = await callServer("redraw", request);
  const trace = answer.missing ? needed && (await run(request, options)) : traceIn(answer);
  return trace && trace.complete ? /** @type {Distribution} */ (trace) : null;
}

/** @type {(file: File, more?: object) => Promise<object>} A file as `callServer` takes it. */
export function encoded(file, more = {}) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ data: String(reader.result).split(",").at(-1), name: file.name, ...more });
    reader.onerror = () => reject(new Error("The file could not be read. Choose it again."));
    reader.readAsDataURL(file);
  });
}
