// @ts-check
// The edge of the recording: a link to the same run on the live playground that the teacher named.

import { h } from "../dom.js";

/** @import { Request } from "../page/state/state.js" */
/** @typedef {{tab: string, request: Request, revision?: string | null, fingerprint?: string | null}} Link */

export const NOT_RECORDED = "This was not recorded, so it needs a live model.";
const NO_PLAYGROUND = "This course names no live playground. Ask your teacher for one.";

/** @type {(link: Link) => Promise<string>} As playground/files/links.py reads it. */
async function linkText(link) {
  const packed = new Blob([JSON.stringify(link)]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `2.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/** @type {(playground: string, link: Link) => HTMLElement} */
export function liveLink(playground, link) {
  const node = h("a.live", { target: "_blank", rel: "noopener" }, "Open this run in the live playground");
  void linkText(link).then((text) => (node.href = `${playground}#${text}`));
  return node;
}

/** @type {(playground: string | null, link: Link) => HTMLElement} What follows `NOT_RECORDED`. */
export const wayOn = (playground, link) => (playground ? liveLink(playground, link) : h("span", NO_PLAYGROUND));
