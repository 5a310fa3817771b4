// @ts-check
// What an encoder-decoder model read, shown above what it wrote.

import { h, help } from "../dom.js";
import { count } from "../format.js";
import { promptTokens } from "./tokens.js";

/** @import { Token } from "#trace" */

/** @type {(trace: { source?: Token[] }) => boolean} */
export const hasSource = ({ source }) => Boolean(source?.length);

/** @param {{ source?: Token[] }} trace */
export function sourceOf({ source = [] }) {
  const how = `The model reads these ${count(source.length, "token")} once. It does not continue them, but writes a new text.`;
  return h(".source", h("header", h("h3", "Source"), help(how)), h(".text", { tabindex: 0 }, promptTokens(source)));
}
