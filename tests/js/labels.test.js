import assert from "node:assert/strict";
import { test } from "node:test";

import { labelled } from "../../assets/js/labels.js";

const LABELS = {
  probs: "Toy probabilities",
  top_p: "Top-p",
  text: "Text with gaps",
  pins: "Pins",
  sweep: "Sweep",
  logit_bias: "Logit bias",
  temperature: "Temperature",
  why_not: "Why not this text?",
};
const CASES = [
  ["top_p must be at most 1, not 5.", "Top-p must be at most 1, not 5."],
  ["probs.0 must be at least 0, not -1.", "Toy probabilities, entry 1, must be at least 0, not -1."],
  ["pins.4 is empty: type something.", "Pins, position 5, is empty: type something."],
  ["logit_bias.13 must be a number.", "Logit bias, token 13, must be a number."],
  ["why_not is empty: type something.", "“Why not this text?” is empty: type something."],
  ["sweep: temperature must be at least 0.", "Sweep: Temperature must be at least 0."],
  ["runs.B: top-p 1.5.top_p must be at most 1.", "In “B: top-p 1.5”: Top-p must be at most 1."],
  ["runs.B: your knobs.temperature must be a number.", "In “B: your knobs”: Temperature must be a number."],
  ["runs.B: qwen3-0.6b: Give a prompt.", "In “B: qwen3-0.6b”: Give a prompt."],
  ["runs.left to right: text has no gap: add one.", "In “left to right”: Text with gaps has no gap: add one."],
  ["pins: “top_p” is 3 tokens, and the text is full.", "Pins: “top_p” is 3 tokens, and the text is full."],
  ["The model's top_p isn't set.", "The model's Top-p isn't set."],
  ["constructor is not a field.", "constructor is not a field."],
];

test("a field is called by its control's label, and the visitor's own words are left alone", () => {
  for (const [message, shown] of CASES) assert.equal(labelled(message, LABELS), shown);
});
