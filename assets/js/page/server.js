// Talking to the server: runs, which go through Gradio's queue on a few "lines", and short errands, which do not.

import { sum } from "../format.js";

const LOST = "The connection to the server was lost. Your input is kept: try again.";

const QUIET_MS = 3000;
const CONFIRM_CHARACTERS = 250_000;

const idle = [];
const waiting = [];
const lines = [];
let functions = null;

export const reach = (server) => (functions = server);

class Line {
  constructor(trigger, props, watch) {
    this.trigger = trigger;
    watch("value", () => this.#read(props.value));
  }

  carry(order, onMessage) {
    return new Promise((resolve, reject) => {
      this.job = { opening: `{"run":"${order.run}",`, lines: 0, heard: 0, confirmed: 0, onMessage, resolve, reject };
      this.trigger("submit", order);
      this.#watchOver(this.job, order.run);
    });
  }

  /** Gradio says nothing when a connection drops, so ask after a run that has gone quiet. */
  async #watchOver(job, name) {
    for (let heard = 0, misses = 0; this.job === job; heard = job.heard) {
      if (misses === 2) return job.reject(new Error(LOST));
      await new Promise((resolve) => setTimeout(resolve, QUIET_MS));
      if (this.job !== job) return;
      const alive = job.heard > heard || (await functions.has_run(name).catch(() => null));
      const queued = alive === false && !job.heard; // Gradio has not handed it over yet
      misses = alive || queued ? 0 : misses + 1;
    }
  }

  /** The value is a run's feed (playground/ui/feed.py), and only its new lines are parsed. */
  #read(text) {
    const { job } = this;
    if (!job || !text?.startsWith(job.opening)) return;
    const [head, ...kept] = text.split("\n").slice(0, -1);
    const { run, dropped } = JSON.parse(head);
    const fresh = kept.slice(job.lines - dropped);
    const news = [...(job.heard ? [] : [{ run }]), ...fresh.map((line) => JSON.parse(line))];
    job.lines += fresh.length;
    job.heard += head.length + sum(fresh.map((line) => line.length));
    if (job.heard > job.confirmed + CONFIRM_CHARACTERS) {
      job.confirmed = job.heard;
      functions.confirm_read({ run, lines: job.lines }).catch(() => {});
    }
    try {
      job.onMessage(news);
    } catch (error) {
      job.reject(error);
    }
    if (news.at(-1)?.over) job.resolve();
  }
}

export function connect(index, trigger, props, watch) {
  release((lines[index] = new Line(trigger, props, watch)));
}

export const broken = (index) => lines[index].job?.reject(new Error(LOST));

function release(line) {
  line.job = null;
  if (waiting.length) waiting.shift()(line);
  else idle.push(line);
}

/**
 * Run a request. `onTrace` hears of the trace each time that it grows: it is one object throughout, and is `running`
 * until it ends. Aborting `signal` stops the run, which then resolves to the trace so far, if there is one.
 */
export async function run(request, { recall = false, signal, onTrace, onStatus } = {}) {
  const line = idle.shift() ?? (await new Promise((resolve) => waiting.push(resolve)));
  const name = [...crypto.getRandomValues(new Uint32Array(4))].join("-");
  const stop = () => functions.stop_run(name).catch(() => {});
  let trace = null;
  const onMessage = (news) => {
    for (const message of news) {
      if (message.error) throw new Error(message.error);
      if (message.run) signal?.aborted ? stop() : signal?.addEventListener("abort", stop);
      if (message.trace && trace)
        Object.assign(trace, message.trace, { running: false, fingerprint: message.fingerprint });
      else if (message.trace) trace = { ...message.trace, steps: [], running: true };
      if (message.step) trace.steps.push(message.step);
      if ("status" in message) onStatus?.(message.status);
    }
    if (news.some((message) => message.trace || message.step)) onTrace?.(trace);
  };
  try {
    if (!signal?.aborted) await line.carry({ run: name, request, recall }, onMessage);
    return trace;
  } catch (error) {
    stop();
    throw error;
  } finally {
    release(line);
    if (trace?.running) onTrace?.(Object.assign(trace, { running: false }));
  }
}

export async function errand(name, argument) {
  const text = await functions.errand({ name, argument }).catch(() => null);
  const answer = typeof text === "string" ? JSON.parse(text) : { error: LOST };
  if (answer.error) throw new Error(answer.error);
  return answer;
}

export const traceIn = ({ trace, fingerprint }) => ({ ...trace, fingerprint });

/** A `distribution` from the server's cached logits. If they are gone, it asks the model, but only if `needed`. */
export async function distribution(request, needed, options = {}) {
  const answer = await errand("redraw", request);
  if (!answer.missing) return traceIn(answer);
  const trace = needed ? await run(request, options) : null;
  return trace?.complete ? trace : null;
}

export function encoded(blob, more = {}) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ data: reader.result.slice(reader.result.lastIndexOf(",") + 1), name: blob.name, ...more });
    reader.onerror = () => reject(new Error("The file could not be read. Choose it again."));
    reader.readAsDataURL(blob);
  });
}
