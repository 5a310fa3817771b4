// @ts-check
// The Start tab's words: what a token, a probability and temperature are, and where to go next.

import { button, h } from "../../dom.js";

/** @type {Record<string, string>} */
const TAB_LINES = {
  Chat: "Talk to the model, and see the probabilities behind each word.",
  Sampler: "Try more ways to change the probabilities.",
  Beam: "Search for the likeliest sentence, with no dart.",
  Denoise: "Fill a gap in the middle of a sentence.",
  Speculate: "Let a small model guess ahead for a larger one.",
  Evaluate: "Score texts, and compare ways to write them.",
};

/** @type {(label: string, go: () => unknown) => HTMLElement} */
const link = (label, go) => button(label, go, { class: ["link"] });

/** @type {(term: string, meaning: string, onward: HTMLElement) => HTMLElement} */
const caption = (term, meaning, onward) => h("section", h("h3", term), h("p", meaning), onward);

/** @param {() => void} writeOwn */
export const headline = (writeOwn) =>
  h(
    ".start-headline",
    h("h2", "How does a chatbot choose its next word?"),
    h(
      "p",
      "Inside it is a language model: a program that guesses what comes next. Here is a small, real one. ",
      link("Give it your own words", writeOwn),
    ),
  );

/** @param {(id: string) => void} openLesson @param {() => unknown} openSampler */
export const captions = (openLesson, openSampler) =>
  h(
    ".start-captions",
    caption(
      "Token",
      "The model writes in pieces called tokens. Each box in the sentence is one: a word, part of a word or punctuation.",
      link("Take the lesson on tokens", () => openLesson("01-tokens")),
    ),
    caption(
      "Probability",
      "Every token has a probability: its chance of coming next. A longer bar is hit more often. Picking tokens is called decoding.",
      link("See more of these probabilities", openSampler),
    ),
    caption(
      "Temperature",
      "It reshapes the probabilities. Turn it down, and the favourite takes over. Turn it up, and rare tokens win more often.",
      link("Take the lesson on temperature", () => openLesson("03-temperature")),
    ),
  );

/** @param {(name: string) => unknown} enter */
export function otherTabs(enter) {
  const items = Object.entries(TAB_LINES).map(([tab, line]) => {
    const open = link(tab, () => enter(tab.toLowerCase()));
    return h("li", open, h("p", line));
  });
  return h("nav.start-onward", { "aria-label": "The other tabs" }, h("h3", "The other tabs"), h("ul", items));
}
