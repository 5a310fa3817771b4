// Numbers and tokens as they are shown.

/** Never rounds a possible token to 0% or an uncertain one to 100%. playground/wording.py follows the same rule. */
export function percent(p) {
  if (p <= 0 || p >= 1) return p <= 0 ? "0%" : "100%";
  if (p > 0.999) return ">99.9%";
  if (p < 1e-8) return "<0.000001%";
  const value = Number(p < 0.1 ? (100 * p).toPrecision(2) : (100 * p).toFixed(1));
  return `${value.toFixed(7).replace(/\.?0+$/, "")}%`;
}

export function decimal(value, digits = 2) {
  if (value == null) return "–";
  return (Math.abs(value) >= 1e7 ? value.toExponential(digits) : value.toFixed(digits)).replace("-", "−");
}

export const whole = (number) => Math.round(number).toLocaleString("en-US");

export const count = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;

export const duration = (ms) => (ms < 1000 ? `${Math.max(1, Math.round(ms))} ms` : `${(ms / 1000).toFixed(1)} s`);

/** A token with its white space spelled out, for places that take plain text. */
export const visible = (text) =>
  text.replaceAll(" ", "·").replaceAll("\n", "↵").replaceAll("\t", "⇥").replaceAll("\r", "␍") || "∅";

export const quoted = (text) => `“${visible(text)}”`;

export const clipped = (text, size) => ([...text].length > size ? `${[...text].slice(0, size - 1).join("")}…` : text);

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const ENDINGS = { length: "cut off", cancelled: "stopped", blocked: "every next token blocked" };
