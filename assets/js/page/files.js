// @ts-check
// Files in and out: choosing one, a trace as one, and the HTML file that replays runs offline.

import { button, download, h } from "../dom.js";
import { callServer, encoded, lost, served, traceIn } from "./server.js";

/** @import { Trace } from "./state/state.js" */
/** @import { Config } from "./tab.js" */

const MOST_RUNS = 200; // in a file that is opened

/** @type {(trace: Trace) => Trace} The trace as format 1 has it, without what the page adds. */
export const stored = ({ running, fingerprint, ...trace }) => trace;

/** @type {(trace: Trace, config: Config) => Promise<File>} Gzipped if it would otherwise be too large to open again. */
export async function traceFile(trace, { uploadBytes }) {
  const plain = new File([JSON.stringify(stored(trace)), "\n"], `${trace.request.kind}-trace.json`);
  if (plain.size <= uploadBytes) return plain;
  const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("gzip"))).blob();
  return new File([packed], `${plain.name}.gz`);
}

/**
 * @param {string} label
 * @param {string} accept
 * @param {(file: File) => Promise<unknown>} take
 * @param {(error: unknown) => void} report
 */
export function filePicker(label, accept, take, report) {
  const onchange = () => {
    const [file] = input.files;
    input.value = "";
    if (file) take(file).catch(report);
  };
  const input = h("input", { type: "file", accept, hidden: true, onchange });
  const choose = button(label, () => input.click());
  return h("span", choose, input);
}

/** A file that is dropped anywhere on the page. The browser would otherwise leave the page, to show it. @param {(file: File) => unknown} take */
export function onDrop(take) {
  addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    take(file);
  });
}

/** @type {(file: File, most: number) => void} */
export function checkSize({ name, size }, most) {
  if (size > most) throw new Error(`${name} is over the limit of ${most / 2 ** 20} MB: choose a smaller file.`);
}

/** @type {string | undefined} */
let shell;

/** The replay with no runs in it. It is fetched once, so that saving works later with the server down. */
export async function replayShell() {
  shell ??= await fetch(served("replay.txt"))
    .then((response) => (response.ok ? response.text() : undefined))
    .catch(() => undefined);
  if (shell == null) throw lost();
  return shell;
}

/** @type {(name: string, content: object) => Promise<void>} */
export async function saveReplay(name, content) {
  const data = JSON.stringify(content).replaceAll("<", "\\u003c"); // "<" could close the element that holds it
  download(name, new Blob([(await replayShell()).replace('{"runs": []}', () => data)], { type: "text/html" }));
}

/** @type {(html: string) => string | undefined} The JSON in a replay. Parsing runs none of the file's scripts. */
export const runsIn = (html) =>
  new DOMParser().parseFromString(html, "text/html").querySelector("script#runs")?.innerHTML;

/**
 * The content of a hand-in or a replay, which has no title. The server checks each trace, as it does any file's.
 * @type {(json: string, config: Config) => Promise<{title?: string, runs: {trace: Trace, note: string}[]}>}
 */
export async function readRuns(json, config) {
  let content;
  try {
    content = JSON.parse(json);
  } catch {
    throw new Error("This hand-in is cut off or damaged: download it again.");
  }
  const { title, runs } = content ?? {};
  if (!Array.isArray(runs) || !runs.length || !runs.every((run) => run?.trace?.request))
    throw new Error("This file holds no runs: choose one that “Download the hand-in” gave.");
  if (runs.length > MOST_RUNS) throw new Error(`This hand-in has more runs than the limit of ${MOST_RUNS}.`);
  const checked = [];
  for (const [index, { trace, note }] of runs.entries()) {
    const answer = await callServer("open_trace", await encoded(await traceFile(trace, config))).catch((error) => {
      throw error.cause ? error : new Error(`Run ${index + 1} of the hand-in: ${error.message}`);
    });
    checked.push({ trace: traceIn(answer), note: typeof note === "string" ? note : "" });
  }
  return { title: typeof title === "string" ? title : undefined, runs: checked };
}
