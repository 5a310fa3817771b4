// Getting a run out of the page: a link, a trace, a replay, a table, code, or a place in the hand-in.

import { button, download, h, help } from "../dom.js";
import { copyable, dialog } from "./dialog.js";
import { addToHandIn, saveReplay } from "./handin.js";
import { encoded, errand } from "./server.js";

const LONGEST_LINK = 4000; // mail and chat programs start to cut links at about this length

/** The trace as format 1 has it, without what the page adds. */
export function stored({ running, fingerprint, ...trace }) {
  return trace;
}

/** A trace as a file, gzipped if it would otherwise be too large to open again. */
export async function traceFile(trace, { uploadBytes }) {
  const plain = new File([JSON.stringify(stored(trace)), "\n"], `${trace.request.kind}-trace.json`);
  if (plain.size <= uploadBytes) return plain;
  return new File(
    [await new Response(plain.stream().pipeThrough(new CompressionStream("gzip"))).blob()],
    `${plain.name}.gz`,
  );
}

export function filePicker(label, accept, { uploadBytes }, take, report) {
  const onchange = async () => {
    const [file] = input.files;
    try {
      if (file.size > uploadBytes)
        throw new Error(`${file.name} is over the limit of ${uploadBytes / 2 ** 20} MB: choose a smaller file.`);
      await take(file);
    } catch (error) {
      report(error);
    }
    input.value = "";
  };
  const input = h("input", { type: "file", accept, hidden: true, onchange });
  return h(
    "span",
    button(label, () => input.click()),
    input,
  );
}

async function link({ tab, trace, branches }) {
  const content = {
    tab: tab.name,
    request: trace.request,
    branches: branches(),
    revision: trace.model?.revision,
    fingerprint: trace.fingerprint,
  };
  const { text } = await errand("make_link", content);
  const url = `${location.origin}${location.pathname}#${text}`;
  if (url.length > LONGEST_LINK) {
    const save = button("Save it as a file", () => download("playground-link.txt", new Blob([text])));
    return dialog(
      "Too long for a link",
      help("This request would not survive as a link. Send it as a file, which “Open a file” repeats."),
      save,
    );
  }
  const box = copyable("Link", url, 4);
  dialog(
    "A link to this run",
    help("The link holds the whole request, and the server stores nothing. Opening it repeats the run."),
    box.node,
  );
  return box.copy();
}

async function code({ trace }) {
  const { python, command } = await errand("code", trace.request);
  dialog("This run as code", copyable("Python", python, 12).node, copyable("Command line", command, 4).node);
}

const csv =
  (kind, name) =>
  async ({ tab, trace }) => {
    const { text } = await errand(kind, await encoded(await traceFile(trace, tab.config)));
    download(`${trace.request.kind}-${name}.csv`, new Blob([text.startsWith("\ufeff") ? "" : "\ufeff", text])); // or Excel misreads UTF-8
  };

async function json({ tab, trace }) {
  const file = await traceFile(trace, tab.config);
  download(file.name, file);
}

export function shareBar(panel) {
  const doing = (job) => async () => {
    menu.open = false;
    try {
      if (panel.busy) throw new Error("Wait for the run to end, or press Stop.", { cause: "busy" });
      await job(panel);
    } catch (error) {
      panel.report(error);
    }
  };
  const summary = button("Summary as CSV", doing(csv("summary_csv", "summary")));
  const items = [
    button(
      "Add to my hand-in",
      doing(({ trace }) => addToHandIn(stored(trace))),
    ),
    button(
      "Replay as an HTML file",
      doing(({ trace }) => saveReplay(`${trace.request.kind}-replay.html`, { runs: [{ trace: stored(trace) }] })),
    ),
    button("Trace as JSON", doing(json)),
    button("Table as CSV", doing(csv("steps_csv", "table"))),
    summary,
    button("Show as code", doing(code)),
  ];
  const menu = h(
    "details.menu",
    { ontoggle: () => (summary.hidden = panel.trace?.request.kind !== "compare") },
    h("summary.btn", "Share"),
    h(".items", items),
  );
  document.addEventListener("click", (event) => menu.contains(event.target) || (menu.open = false));
  menu.addEventListener("keydown", (event) => event.key === "Escape" && (menu.open = false));
  return h(".tools", button("Copy link", doing(link)), menu);
}
