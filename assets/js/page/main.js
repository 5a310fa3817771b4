// Starts the page. Gradio's handlers call this module's exports (see playground/ui/form.py and page.py).

import { plotlyFrom } from "../chart.js";
import { button, fill, h } from "../dom.js";
import { BeamTab } from "./beam.js";
import { ChatTab } from "./chat.js";
import { DenoiseTab } from "./denoise.js";
import { Form } from "./form.js";
import { handInButton } from "./handin.js";
import { Lessons } from "./lessons.js";
import { SamplerTab } from "./sampler.js";
import { encoded, errand, reach, traceIn } from "./server.js";
import { filePicker } from "./share.js";

export { broken, connect } from "./server.js";

const TABS = { chat: ChatTab, sampler: SamplerTab, beam: BeamTab, denoise: DenoiseTab };
const LINK = /^\s*(?:\S*#)?\d{1,4}\.[\w-]/;

const served = (path) => new URL(`../../${path}`, import.meta.url).href;
const fetched = (path) => fetch(served(path)).then((response) => response.json());
const loading = Promise.all(["config.json", ...Object.keys(TABS).map((name) => `examples/${name}.json`)].map(fetched));
plotlyFrom(served("plotly.js"));

const tabs = {};
const problem = h("div", { role: "alert" });
const header = h("div");
const { promise: ready, resolve: started } = Promise.withResolvers();
let wanted = null;
let signal = null;

export async function start(server, trigger, forms) {
  const [config, ...examples] = await loading;
  reach(server);
  signal = trigger;
  Object.entries(TABS).forEach(([name, Kind], index) => {
    const tab = (tabs[name] = new Kind(new Form(name, forms[name], trigger), config));
    tab.form.present({ modes: tab.modes() });
    tab.panel.show((tab.example = examples[index]), "Recorded example");
  });
  const lessons = new Lessons(config, enter);
  const tools = [
    button("Lessons", () => lessons.choose(), { class: ["primary"] }),
    filePicker("Open a file", ".json,.gz,.txt", config, openFile, report),
    handInButton,
  ];
  const title = [h("h1", "Decoding Playground"), h("p.help", "See how a language model chooses its words.")];
  fill(header, h("header.masthead", title, h(".tools", tools)), problem, lessons.node);
  started();
  const follow = () => LINK.test(location.hash) && openLink(location.hash).catch(report);
  addEventListener("hashchange", follow);
  follow();
}

export async function attach(name, element) {
  await ready;
  const [tab, slot] = name.split(".");
  fill(element, h(".pg", slot ? tabs[tab].slots[slot] : header));
}

export async function tell(name, values, action) {
  await ready;
  const tab = tabs[name];
  const changed = tab.form.read(values);
  if (changed.length) tab.changed(changed);
  if (action) tab.act(action);
}

export const writes = (name) => tabs[name].form.takeWrites();

export const tabToShow = () => ({ __type__: "update", selected: wanted });

function enter(name) {
  wanted = name;
  signal("show_tab");
  return tabs[name];
}

function report(error) {
  fill(
    problem,
    error &&
      h(
        "p.error.line",
        error.message,
        button("Dismiss", () => report(null)),
      ),
  );
}

function tabFor(request) {
  const { kind, messages } = request;
  if (kind === "compare") {
    const kinds = Object.values(request.runs).map((run) => run.kind);
    const all = (...wantedKinds) => kinds.every((it) => wantedKinds.includes(it));
    return kinds[0] === "text"
      ? "chat"
      : all("beam")
        ? "beam"
        : ["infill", "continue"].includes(kinds[0])
          ? "denoise"
          : "sampler";
  }
  return (
    { beam: "beam", infill: "denoise", continue: "denoise", score: "chat", text: "chat" }[kind] ??
    (messages && kind === "sample" ? "chat" : "sampler")
  );
}

async function openLink(text) {
  const { link } = await errand("read_link", text);
  report(null);
  // A single message sent from the Sampler belongs there, though Chat could show it too.
  const stays = link.tab === "sampler" && link.request.kind === "sample" && link.request.messages?.length === 1;
  const name = stays ? "sampler" : tabFor(link.request);
  const branches = link.branches.filter(
    (branch) => branch.kind === "sample" && (name === "sampler" || branch.messages),
  );
  const [panel, trace] = await enter(name).repeat(link.request, branches);
  if (!trace?.complete) return;
  const revised = link.revision && trace.model && trace.model.revision !== link.revision;
  if (revised)
    panel.remark(
      `The model here is revision ${trace.model.revision?.slice(0, 8) ?? "unknown"}, and the sender's was ${link.revision.slice(0, 8)}.`,
    );
  if (link.fingerprint && link.fingerprint !== trace.fingerprint)
    panel.remark("This result differs from the sender's: the model, or its rounding, is not quite the same here.");
  else if (link.fingerprint) panel.remark("Repeated from a link, with the same result as the sender's.");
}

async function openFile(file) {
  if (LINK.test(await file.slice(0, 300).text())) return openLink(await file.text());
  const trace = traceIn(await errand("open_trace", await encoded(file)));
  report(null);
  return enter(tabFor(trace.request)).present(trace, "Opened from a file");
}
