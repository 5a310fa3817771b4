// @ts-check
// Talking to the server: runs, which go through Gradio's queue, and short errands, which do not.

import { sum } from "../format.js";
import { streamed } from "./gradio.js";
import { secret } from "./secret.js";
import { randomName } from "./state/state.js";

/** @typedef {import("./state/state.js").Request} Request */
/** @typedef {import("./state/state.js").Trace} Trace */
/** @typedef {Trace & import("#trace").DistributionTrace} Distribution */
/** @typedef {[string, number | null] | null} Status What the server is doing, and the share of it that is done. */

const LOST = "The connection to the server was lost. Your work is kept, and the page will reconnect by itself.";

const MOST_RUNS = 3; // at once: each holds one of the six connections that a browser allows
const QUIET_MS = 3000;
const ANSWER_MS = 10_000;
const RETRY_MS = 1500;
const CONFIRM_CHARACTERS = 250_000;

/** @type {PromiseWithResolvers<Record<string, (argument: unknown) => Promise<any>>>} */
const functions = Promise.withResolvers();
let running = 0;
/** @type {((value?: unknown) => void)[]} */
const waiting = [];
let reconnecting = false;

/** It fires "back" when the server answers again. */
export const connection = new EventTarget();

/** Takes the `server_functions` of playground/ui/page.py. */
export const reach = functions.resolve;

/** @type {(path: string) => string} The address of one of the files of playground/ui/static.py. */
export const served = (path) => new URL(`../../${path}`, import.meta.url).href;

/** @type {(ms: number) => Promise<undefined>} */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {(name: string, argument: unknown) => Promise<any>} Undefined if there is no answer. */
const call = async (name, argument) => (await functions.promise)[name](argument).catch(() => undefined);

/** The error for a lost connection. The page starts to look for the server. */
export function lost() {
  if (!reconnecting) void reconnect();
  return new Error(LOST, { cause: "lost" });
}

async function reconnect() {
  reconnecting = true;
  do await pause(RETRY_MS);
  while ((await Promise.race([call("has_run", "none"), pause(ANSWER_MS)])) !== false);
  reconnecting = false;
  connection.dispatchEvent(new Event("back"));
}

/**
 * The new lines of a run's feed (playground/ui/feed.py), each time that there are some.
 * @param {{run: string} & Record<string, unknown>} order
 * @returns {AsyncGenerator<any[]>}
 */
async function* newsOf(order) {
  const line = new AbortController();
  let [lines, heard, confirmed] = [0, 0, 0];
  const confirm = () => ((confirmed = heard), call("confirm_read", { run: order.run, lines }));
  // A connection can drop with no error, so ask after a run that has gone quiet.
  const watchOver = async () => {
    for (let misses = 0; misses < 2;) {
      const before = heard;
      await pause(QUIET_MS);
      if (line.signal.aborted) return;
      if (heard && heard === before) confirm(); // the server waits for a confirmation, which can be lost
      const known = heard > before || (await Promise.race([call("has_run", order.run), pause(ANSWER_MS)]));
      const queued = known === false && !heard; // Gradio has not handed it over yet
      misses = known || queued || heard > before ? 0 : misses + 1;
    }
    line.abort();
  };
  void watchOver();
  try {
    for await (const text of streamed("line_0", order, line.signal)) {
      const [head, ...kept] = text.split("\n").slice(0, -1);
      const fresh = kept.slice(lines - JSON.parse(head).dropped);
      lines += fresh.length;
      heard += head.length + sum(fresh.map(({ length }) => length));
      if (heard > confirmed + CONFIRM_CHARACTERS) confirm();
      const news = fresh.map((it) => JSON.parse(it));
      yield news;
      if (news.at(-1)?.over) return;
    }
  } catch {
    throw lost();
  } finally {
    line.abort();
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
  const name = randomName();
  const stop = () => call("stop_run", name);
  /** @type {any} */
  let trace = null;
  try {
    if (signal?.aborted) return null;
    for await (const news of newsOf({ run: name, request, recall, until, cache_salt: secret() })) {
      if (signal?.aborted) stop();
      else signal?.addEventListener("abort", stop);
      for (const message of news) {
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
    stop();
    throw error;
  } finally {
    running -= 1;
    waiting.shift()?.();
    signal?.removeEventListener("abort", stop);
    if (trace?.running) onTrace?.(Object.assign(trace, { running: false }));
  }
}

/** @type {(name: string, argument: unknown) => Promise<any>} One of playground/ui/errands.py. */
export async function errand(name, argument) {
  const text = await call("errand", { name, argument, cache_salt: secret() });
  if (typeof text !== "string") throw lost();
  const answer = JSON.parse(text);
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
  const answer = await errand("redraw", request);
  const trace = answer.missing ? needed && (await run(request, options)) : traceIn(answer);
  return trace && trace.complete ? /** @type {Distribution} */ (trace) : null;
}

/** @type {(file: File, more?: object) => Promise<object>} A file as an errand takes it. */
export function encoded(file, more = {}) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ data: String(reader.result).split(",").at(-1), name: file.name, ...more });
    reader.onerror = () => reject(new Error("The file could not be read. Choose it again."));
    reader.readAsDataURL(file);
  });
}
