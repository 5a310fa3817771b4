// @ts-check
// All that a visitor has typed or made, as plain data. The screen, the browser's storage and every export come from it.
// docs/formats.md describes it as a stored format.

export const VERSION = 1;
export const EXAMPLE = "Recorded example";
/** The basis of a result that an earlier release made, from controls that cannot be compared with today's. */
export const UNKNOWN_BASIS = "unknown";
const MOST_STEPS = 20;

/** What lies under these keys is large, and is never edited in place, so copies of the state share it. */
export const BULKY = new Set(["trace", "contexts", "before"]);

/** @typedef {Record<string, any>} Request As the page builds it. The server checks it. */
/** @typedef {Record<string, any>} Values The controls' values, by key. */
/** @typedef {{request: Request, steps: any[], outputs: any[], running?: boolean, fingerprint?: string | null}} Loose */
/** @typedef {import("#trace").Trace & Loose} Trace Of any kind. */

/**
 * @typedef {object} Shown What a panel holds.
 * @property {Trace} [trace]
 * @property {string} [origin] Where the trace came from, if not from this visitor's run.
 * @property {string} [basis] What the controls asked for when the trace was made. See `basisOf`.
 * @property {{request: Request, until?: number}} [asked] A run that has been sent, and has not ended.
 */

/**
 * @typedef {object} Turn
 * @property {string} role
 * @property {string} content
 * @property {Trace} [trace] The run that wrote it.
 * @property {number} [sequence] Which of that run's replies it is. Left out until there is a best one.
 * @property {string} [draft] The text in its editor, while that is open.
 */

/**
 * @typedef {object} Branch One that came in a link has only its request, until it is opened.
 * @property {Request} [request]
 * @property {Trace} [trace]
 * @property {string} [origin]
 * @property {boolean} [stepping]
 * @property {Turn[]} [turns]
 * @property {string} [system]
 */

/**
 * @typedef {object} Uploaded
 * @property {string} name
 * @property {Request} contexts The `prompts` or the `conversations` of a `score` request.
 * @property {{notice: string}} [reading] How the file was read, if it is not Unicode.
 */

/**
 * @typedef {object} TabState
 * @property {Values} values Those that differ from the defaults.
 * @property {Record<string, string>} drafts What is typed in the views' own boxes, such as "Why not…".
 * @property {Record<string, Shown>} panels
 * @property {Branch[]} branches
 * @property {boolean} stepping Sampler: Step or Back left the text open, so that Run goes on from it.
 * @property {Turn[]} turns Chat: the conversation.
 * @property {string} system Chat: the system prompt under which the conversation was written.
 * @property {Uploaded | null} upload Rank answers: a file of questions.
 */

/** @typedef {{title: string, runs: {trace: Trace, note: string}[]}} HandIn */

/**
 * @typedef {object} OpenLesson
 * @property {string} id
 * @property {"predict" | "running" | "look" | "challenge" | "closed"} stage
 * @property {number} [guess]
 * @property {boolean} [hint]
 * @property {{passed: boolean, message: string}} [verdict]
 * @property {Record<string, {before: TabState}>} mine Each tab as it was before a lesson loaded a run into it.
 */

/**
 * @template T
 * @typedef {{now: T, undo: {label: string, before: T}[], redo: {label: string, before: T}[]}} Undoable
 */

/**
 * @typedef {object} Work
 * @property {string} tab The one on show. Each tool of the Evaluate tab counts as a tab.
 * @property {string} [tool] The tool that was on show last.
 * @property {Record<string, Undoable<TabState>>} tabs
 * @property {Undoable<HandIn> & {edited?: number}} handIn With the time of its last edit, in milliseconds since 1970.
 * @property {OpenLesson | null} lesson
 */

/** @type {<T>(now: T) => Undoable<T>} */
export const undoable = (now) => ({ now, undo: [], redo: [] });

/** @type {(example?: Trace) => TabState} */
export const blankTab = (example) => ({
  values: {},
  drafts: {},
  panels: { main: example ? { trace: example, origin: EXAMPLE } : {} },
  branches: [],
  stepping: false,
  turns: [],
  system: "",
  upload: null,
});

/** @type {() => Work} */
export const blankWork = () => ({ tab: "start", tabs: {}, handIn: undoable({ title: "", runs: [] }), lesson: null });

/** @type {(state: TabState) => boolean} Whether the tab holds anything of the visitor's own. */
export const isUsed = ({ values, drafts, panels, branches, turns, upload }) =>
  Object.keys(values).some((key) => !key.startsWith("fold ")) ||
  Object.values(panels).some(({ trace, origin }) => trace && origin !== EXAMPLE) ||
  Object.values(drafts).some(Boolean) ||
  turns.some(({ draft }) => draft != null || panels.main.origin !== EXAMPLE) ||
  branches.length > 0 ||
  upload != null;

/**
 * A copy that later changes to the original cannot reach.
 * @template T
 * @param {T} value
 * @returns {T}
 */
export function copyOf(value) {
  if (Array.isArray(value)) return /** @type {T} */ (value.map(copyOf));
  if (value === null || typeof value !== "object") return value;
  const entries = Object.entries(value).map(([key, item]) => [key, BULKY.has(key) ? item : copyOf(item)]);
  return Object.fromEntries(entries);
}

/**
 * Call this just before something is removed or overwritten. `label` names that act, as in "opening a file".
 * @param {Undoable<unknown>} part
 * @param {string} label
 */
export function remember(part, label) {
  part.undo = [...part.undo, { label, before: copyOf(part.now) }].slice(-MOST_STEPS);
}

/**
 * Undo or redo. What is left goes on the other list, and a new act empties neither, so that no step loses work.
 * @param {Undoable<unknown>} part
 * @param {"undo" | "redo"} way
 */
export function travel(part, way) {
  const step = part[way].pop();
  if (!step) return;
  const other = way === "undo" ? "redo" : "undo";
  part[other] = [...part[other], { label: step.label, before: part.now }].slice(-MOST_STEPS);
  part.now = copyOf(step.before);
}

/** All pages share the hand-in that was edited last. @param {Work["handIn"]} handIn */
export function markEdited(handIn) {
  handIn.edited = Math.max(Date.now(), (handIn.edited ?? 0) + 1);
}

/**
 * A short digest of a request, without its seeds, which are rolled anew for each run.
 * @param {Request} request
 */
export function basisOf(request) {
  const text = JSON.stringify(request, (key, value) => (key === "seed" ? undefined : value));
  let hash = 0x811c9dc5; // FNV-1a
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(36);
}

export const randomName = () => [...crypto.getRandomValues(new Uint32Array(4))].map((it) => it.toString(36)).join("-");
