// A student's hand-in: several runs, each with a note, in one HTML file that replays offline.

import { button, download, fill, h, help } from "../dom.js";
import { titleOf } from "../views/index.js";
import { dialog } from "./dialog.js";

const handIn = { title: "", runs: [] };
let unsaved = false;

export const handInButton = button("Hand-in", openHandIn);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

export async function saveReplay(name, content) {
  const shell = await fetch(new URL("../../replay.txt", import.meta.url));
  if (!shell.ok) throw new Error("The replay could not be fetched from the server. Try again.");
  const data = JSON.stringify(content).replaceAll("<", "\\u003c"); // "<" could close the element that holds it
  download(name, new Blob([(await shell.text()).replace('{"runs": []}', () => data)], { type: "text/html" }));
}

export function addToHandIn(trace) {
  handIn.runs.push({ trace, note: "" });
  unsaved = true;
  openHandIn().querySelector("li:last-child textarea").focus();
}

function openHandIn() {
  const list = h("div");
  const problem = h("div", { role: "alert" });
  const field = (tag, owner, key, attributes) =>
    h(`${tag}.text`, {
      ...attributes,
      value: owner[key],
      oninput: ({ target }) => ((owner[key] = target.value), (unsaved = handIn.runs.length > 0)),
    });
  const entry = (run) => {
    const remove = button("Remove", () => (handIn.runs.splice(handIn.runs.indexOf(run), 1), draw()), {
      class: ["quiet"],
    });
    return h(
      "li",
      h("header", h("h3", titleOf(run.trace)), remove),
      field("textarea", run, "note", { rows: 3, "aria-label": "Your note", placeholder: "What did you find?" }),
    );
  };
  const save = () =>
    saveReplay("hand-in.html", handIn).then(
      () => (unsaved = false),
      (error) => fill(problem, h("p.error", error.message)),
    );
  const draw = () => {
    const { length } = handIn.runs;
    unsaved &&= length > 0;
    handInButton.textContent = length ? `Hand-in (${length})` : "Hand-in";
    const title = field("input", handIn, "title", { "aria-label": "Title", placeholder: "A title, and your name" });
    fill(
      list,
      length
        ? [title, h("ol.entries", handIn.runs.map(entry)), button("Download the hand-in", save, { class: ["primary"] })]
        : h("p", "Nothing here yet. Beside any run, choose Share ▸ Add to my hand-in."),
    );
  };
  draw();
  return dialog(
    "Your hand-in",
    help(
      "Runs and notes are kept only in this browser tab until you download them, as one file that opens anywhere, offline.",
    ),
    list,
    problem,
  );
}
