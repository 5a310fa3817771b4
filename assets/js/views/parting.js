// @ts-check
// Where two texts part ways.

import { quoted, sharedLength } from "../format.js";

/** @typedef {Pick<import("#trace").Trial, "label" | "tokens" | "first_difference">} Text */

/**
 * `inFirst` is the token to frame in the first text. Its index may differ, as two models may split text differently.
 * @type {(first: Text, second: Text) => { inFirst: number | null, sentence: string }}
 */
export function parting(first, second) {
  const at = second.first_difference;
  if (at == null) return { inFirst: null, sentence: "They wrote the same text." };
  const [one, other] = [first.tokens.join(""), second.tokens.join("")];
  const shared = sharedLength(one, other);
  let length = 0;
  const inFirst = first.tokens.findIndex((token) => (length += token.length) > shared);
  if (shared === one.length) return { inFirst: null, sentence: `They agree until “${first.label}” ends its text.` };
  if (shared === other.length) return { inFirst, sentence: `They agree until “${second.label}” ends its text.` };
  const [its, others] = [first.tokens[inFirst], second.tokens[at]].map((token) => quoted(token));
  const written = `“${first.label}” wrote ${its}, and “${second.label}” wrote ${others}`;
  return { inFirst, sentence: `They part ways at the framed tokens: ${written}.` };
}
