import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { nameOf, chanceText } from "../../assets/js/page/start/board.js";
import { recordedChances } from "../../assets/js/page/start/chances.js";

const recording = JSON.parse(readFileSync(new URL("../../assets/start.json", import.meta.url), "utf8"));
const { model, prompt, temperatures } = recording;
const seeds = Object.keys(recording.darts).map(Number);
const at = (question) => recordedChances(recording, { model, prompt, generated: [], ...question });

test("everywhere in the recording the bars fill the board, and the dart hits the bar that lies under it", () => {
  const landings = new Set();
  for (const [path, { hits }] of Object.entries(recording.places))
    for (const seed of Object.keys(hits))
      for (const temperature of temperatures) {
        const generated = path.split(" ").filter(Boolean).map(Number);
        const { leaders, rest, dart, hit } = at({ generated, seed, temperature });
        let end = 0;
        const under = leaders.map(({ p }) => (end += p)).findIndex((edge) => dart < edge);
        assert.ok(Math.abs(end + rest - 1) < 1e-9);
        assert.equal(
          under,
          leaders.findIndex(({ id }) => id === hit.id),
        );
        assert.equal(typeof hit.text, "string");
        landings.add(under);
      }
  assert.equal(landings.size, 6);
});

test("three picks at any one temperature need no model", () => {
  for (const seed of seeds)
    for (const temperature of temperatures) {
      const generated = [];
      while (generated.length < 3) generated.push(at({ generated, seed, temperature }).hit.id);
      assert.ok(at({ generated, seed, temperature }));
    }
});

test("the recording answers for no other model, sentence, seed or temperature", () => {
  const question = { seed: seeds[0], temperature: 1 };
  assert.ok(at(question));
  for (const other of [{ model: "gpt2" }, { prompt: "A" }, { seed: 99 }, { temperature: 0.55 }, { generated: [7, 7] }])
    assert.equal(at({ ...question, ...other }), null);
});

test("tokens and chances are written for a newcomer, and a possible token never has 0%", () => {
  const labels = [" the", "the", ",", "\n", " ", "<0xE4>", "<|im_end|>"];
  assert.deepEqual(labels.map(nameOf), [
    "the",
    "…the",
    ",",
    "(new line)",
    "(space)",
    "(part of a symbol)",
    "(the end)",
  ]);
  assert.deepEqual([0, 1e-30, 0.0123, 0.99999, 1].map(chanceText), ["0%", "<0.1%", "1.2%", ">99.9%", "100%"]);
});
