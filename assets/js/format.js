// @ts-check
// Numbers and tokens as they are shown.
// playground/wording.py writes numbers by the same rules, and tests/number_cases.json holds both to them.

/**
 * One decimal, or two figures under 10%. Never rounds a possible token to 0% or an uncertain one to 100%.
 * @param {number} p
 */
export function percent(p) {
  if (p <= 0 || p >= 1) return p <= 0 ? "0%" : "100%";
  if (p > 0.999) return ">99.9%";
  if (p < 1e-8) return "<0.000001%";
  const places = Math.max(1, 1 - Math.floor(Math.log10(100 * p)));
  // 1/16 comes out of a float32 softmax a hair above or below 6.25%. Six figures drop that hair, so a half rounds up.
  const units = Math.round(Number((100 * p * 10 ** places).toPrecision(6)));
  return `${(units / 10 ** places).toFixed(places).replace(/\.?0+$/, "")}%`;
}

/** @param {number | null | undefined} value */
export function decimal(value, places = 2) {
  if (value == null) return "–";
  const text = Math.abs(value) >= 1e7 ? value.toExponential(places) : value.toFixed(places);
  return text.replace("-", Number(text) === 0 ? "" : "−");
}

/** @param {number} number */
export const whole = (number) => Math.round(number).toLocaleString("en-US");

/** @type {(number: number, noun: string, plural?: string) => string} */
export const count = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;

/** @param {number} ms */
export const duration = (ms) => (ms < 1000 ? `${Math.max(1, Math.round(ms))} ms` : `${(ms / 1000).toFixed(1)} s`);

/**
 * A token with its white space spelled out, for places that take plain text.
 * @param {string} text
 */
export const visible = (text) =>
  text.replaceAll(" ", "·").replaceAll("\n", "↵").replaceAll("\t", "⇥").replaceAll("\r", "␍") || "∅";

/** @param {string} text */
export const quoted = (text) => `“${visible(text)}”`;

/** @type {(text: string, size: number) => string} The start of a text, in at most `size` characters. */
export const clipped = (text, size) => ([...text].length > size ? `${[...text].slice(0, size - 1).join("")}…` : text);

/** @type {(text: string, size: number) => string} The end of a text, in at most `size` characters. */
export const tail = (text, size) => ([...text].length > size ? `…${[...text].slice(1 - size).join("")}` : text);

/**
 * A short label for each text, no two alike. Where long texts begin the same, the label shows where they part.
 * @param {string[]} texts
 * @param {number} size
 */
export function distinctLabels(texts, size) {
  const lines = texts.map((text) => text.replace(/\s+/g, " ").trim());
  const sorted = [...new Set(lines)].sort(); // so that each is next to the one that begins most like it
  const labelOf = new Map(
    sorted.map((line, at) => {
      const same = Math.max(sharedLength(line, sorted[at - 1]), sharedLength(line, sorted[at + 1]));
      if (line.length <= size || same < size * 0.6) return [line, clipped(line, size) || "(empty)"];
      const before = [...line.slice(0, same)].slice(-Math.floor(size / 3)).join("");
      return [line, clipped(`…${before.replace(/^\S* /, "")}${line.slice(same)}`, size)];
    }),
  );
  return numbered(lines.map((line) => labelOf.get(line) ?? ""));
}

/** @type {(labels: string[]) => string[]} A label that is used again gets a number, as in "Yes (2)". */
export function numbered(labels) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  return labels.map((label) => {
    const use = (uses.get(label) ?? 0) + 1;
    uses.set(label, use);
    return use > 1 ? `${label} (${use})` : label;
  });
}

/** @type {(a: ArrayLike<string>, b?: ArrayLike<string>) => number} How many characters two texts share at the start. */
export function sharedLength(a, b = "") {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at += 1;
  return at;
}

/** @param {{ text: string }[]} tokens */
export const textOf = (tokens) => tokens.map(({ text }) => text).join("");

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {Record<string, string | undefined>} */
export const ENDINGS = { length: "cut off", cancelled: "stopped", blocked: "every next token blocked" };
