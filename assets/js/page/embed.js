// @ts-check
// Share ▸ Embed: pick the sliders, try the chart, and save it as a file for a course page.

import { button, download, fill, h, help } from "../dom.js";
import { copyable, dialog } from "./dialog.js";
import { callServer } from "./server.js";

/** @typedef {{ name: string, label: string, obstacle: string | null }} Offer */
/** @typedef {{ html: string, subject: string, sliders: string[], offers: Offer[] }} Made See playground/ui/embed.py. */

const NO_STEP =
  "Embed needs the probabilities of one token under the sampler's knobs. Open a token in Sampler or Chat to embed it, or share this run with “Replay as an HTML file”.";
const NEEDS_MODEL =
  "This step cannot be embedded, because the server has to run the model again each time that it is asked about it. A stage that remembers earlier steps does that: switch it off, and run again.";

/** @type {(subject: string) => string} Two charts for one course page should not get the same name. */
function fileName(subject) {
  const words = subject.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return `${["next-token", ...words.slice(-5)].join("-").slice(0, 60)}.html`;
}

/** @type {(name: string) => string} */
const snippet = (name) =>
  `<iframe src="${name}" title="The probabilities of the next token" width="900" height="520" style="max-width: 100%; border: 0"></iframe>`;

/**
 * Makes files for the step that the inspector shows. Asking about it gives its request, and leaves its logits in the
 * server's cache, from which the file is made.
 * @param {NonNullable<import("../views/types.js").Target["ask"]>} ask
 */
async function maker(ask) {
  const recall = async () => (await ask({ why_not: [], draws: 0 }, true))?.request;
  const request = await recall();
  if (!request) throw new Error("The model was stopped before it answered. Try again.");
  /** @type {(sliders: string[]) => Promise<Made>} */
  return async (sliders) => {
    let made = await callServer("embed", { request, sliders });
    if (made.missing && (await recall())) made = await callServer("embed", { request, sliders });
    if (made.missing) throw new Error(NEEDS_MODEL);
    return made;
  };
}

/** @type {(trace: import("./state/state.js").Trace, view: any) => Promise<void>} */
export async function embed(trace, view) {
  /** @type {import("../views/types.js").Target | undefined} */
  const target = view?.inspector?.target;
  if (!target?.ask || !trace.steps.length) throw new Error(NO_STEP);
  const body = h(".embedding", h("p.help", { role: "status" }, "Making the chart…"));
  dialog("Embed this step", body);
  try {
    const make = await maker(target.ask);
    fill(body, chooser(target.title, make, await make([])));
  } catch (error) {
    fill(body, problem(error));
  }
}

/** @type {(error: any) => HTMLElement} */
const problem = (error) => h("p.error", { role: "alert" }, error.message);

/** @type {(title: string, make: (sliders: string[]) => Promise<Made>, made: Made) => HTMLElement[]} */
function chooser(title, make, made) {
  const [name, ticked] = [fileName(made.subject), new Set(made.sliders)];
  const preview = h("div");
  const save = button("Save the file", () => download(name, new Blob([made.html], { type: "text/html" })), {
    class: ["primary"],
  });
  const show = () => {
    fill(preview, h("iframe", { title: "A preview of the chart", sandbox: "allow-scripts", srcdoc: made.html }));
    save.disabled = false;
  };
  let newest = 0;
  /** @param {string} slider */
  const toggle = async (slider) => {
    if (!ticked.delete(slider)) ticked.add(slider);
    const turn = ++newest;
    save.disabled = true;
    if (!ticked.size) return void fill(preview, h("p.notice", { role: "status" }, "Tick at least one slider."));
    try {
      const answer = await make([...ticked]);
      if (turn !== newest) return;
      made = answer;
      show();
    } catch (error) {
      if (turn === newest) fill(preview, problem(error));
    }
  };
  /** @param {Offer} offer */
  const tick = ({ name, label, obstacle }) => {
    const state = { checked: ticked.has(name), disabled: Boolean(obstacle) };
    return h("label", h("input", { type: "checkbox", ...state, onchange: () => toggle(name) }), label);
  };
  const obstacle = made.offers.findLast((offer) => offer.obstacle)?.obstacle;
  show();
  return [
    help(`${title}. Tick the sliders that students may move. The other knobs stay as they are.`),
    h("fieldset.ticks", { "aria-label": "Sliders" }, made.offers.map(tick)),
    obstacle && h("p.notice", `Some sliders would not be exact, so they cannot be ticked. ${obstacle}`),
    preview,
    h(".tools", save, help("It works offline. Put it beside your page, and paste this into the page.")),
    copyable("HTML for your page", snippet(name), 3).node,
  ].filter((part) => part instanceof HTMLElement);
}
