// @ts-check
// Making a link to the run on show, and saying how the receiver's run compares with the sender's.

import { button, download, fill, h, help } from "../dom.js";
import { labelsOf } from "./branches.js";
import { copyable, dialog } from "./dialog.js";
import { callServer } from "./server.js";

/** @import { Request, Trace } from "./state/state.js" */
/**
 * @typedef {object} View What the sender saw, beyond what the request says. See playground/files/links.py.
 * @property {number} [steps] The run was stopped after this many.
 * @property {number} [sequence] The reply that the chat goes on from.
 * @property {boolean} [stepping] The text was written by Step, and is still open.
 */
/** @typedef {{tab: string, request: Request, branches: Request[], view?: View, revision?: string, fingerprint?: string}} Link */

const LONGEST_LINK = 4000; // mail and chat programs start to cut links at about this length
const MOST_BRANCHES = 16;

/** @type {(fragment: string, config: import("./tab.js").Config) => string} This page's address, for someone else. */
export const addressWith = (fragment, { publicUrl }) =>
  `${publicUrl ?? location.origin + location.pathname}#${fragment}`;

/** @param {import("./panel.js").Panel} panel */
export async function copyLink(panel) {
  if (!panel.trace) return;
  const [{ tab, name }, trace] = [panel, panel.asShown(panel.trace)];
  const content = {
    tab: tab.home,
    request: trace.request,
    view: { ...(name === "main" && tab.view()), ...(!trace.complete && { steps: trace.steps.length }) },
    revision: trace.model?.revision,
    fingerprint: trace.fingerprint,
  };
  /** @type {Set<Request>} */
  const ticked = new Set();
  const result = h("div");
  let newest = 0;
  const make = async () => {
    const turn = ++newest;
    fill(result);
    if (ticked.size > MOST_BRANCHES) throw new Error(`A link holds at most ${MOST_BRANCHES} branches: untick some.`);
    const { text } = await callServer("make_link", { ...content, branches: [...ticked] });
    return turn === newest ? offer(addressWith(text, tab.config)) : null;
  };
  /** @param {ReturnType<typeof offer> | null} made */
  const show = (made) => made && (fill(result, made.node), made.copy());
  const { branches } = tab.state;
  const labels = labelsOf(branches);
  const ticks = (name === "main" ? branches : []).flatMap(({ request }, index) => {
    const onchange = () => {
      if (request && !ticked.delete(request)) ticked.add(request);
      make().then(show, (error) => fill(result, h("p.error", error.message)));
    };
    return request ? h("label", h("input", { type: "checkbox", onchange }), labels[index]) : [];
  });
  const first = await make();
  const chat = JSON.stringify(trace.request).includes('"role":');
  dialog(
    "A link to this run",
    help(
      chat
        ? "The link holds this run's settings, conversation and system prompt"
        : "The link holds this run's settings and text",
      ", and nothing else of yours. The server stores nothing. Opening it repeats the run.",
    ),
    result,
    ticks.length > 0 && h("fieldset.ticks", h("legend", "Also share these earlier branches"), ticks.reverse()),
  );
  await show(first);
}

/** @param {string} url */
function offer(url) {
  if (url.length <= LONGEST_LINK) return copyable("Link", url, 4);
  const save = () => download("playground-link.txt", new Blob([url.slice(url.indexOf("#") + 1)]));
  const advice = h("p", "This is too long for a link. Send it as a file, which “Open a file” repeats.");
  return { node: h(".line", advice, button("Save it as a file", save)), copy: async () => {} };
}

/** @type {(link: Link, trace: Trace) => string[]} What to tell the receiver. */
export function comparedWithSender({ revision, fingerprint, view }, trace) {
  const stopped = view?.steps != null;
  if (stopped ? trace.steps.length < (view.steps ?? 0) && !trace.complete : !trace.complete) return [];
  const remarks = [];
  if (revision && trace.model && trace.model.revision !== revision) {
    const here = trace.model.revision?.slice(0, 8) ?? "unknown";
    remarks.push(`The model here is revision ${here}, and the sender's was ${revision.slice(0, 8)}.`);
  }
  if (stopped && trace.steps.length !== view.steps)
    remarks.push("The sender's run was stopped part of the way, and this one ended at another step.");
  else if (fingerprint && fingerprint !== trace.fingerprint)
    remarks.push(
      "This result differs from the sender's: the model, its rounding or the playground's version is not the same here.",
    );
  else if (fingerprint) remarks.push("Repeated from a link, with the same result as the sender's.");
  else if (stopped) remarks.push("Repeated from a link, up to the step where the sender's run stopped.");
  return remarks;
}
