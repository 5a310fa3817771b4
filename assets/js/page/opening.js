// @ts-check
// What comes from outside: a link or a lesson's address in the address bar, or a file with a link, a trace or a hand-in.

import { hasTwoModels } from "../views/two_models.js";
import { isFreeAgainstConstrained } from "../views/validity.js";
import { checkSize, readRuns, runsIn } from "./files.js";
import { lessonIn } from "./lessons.js";
import { comparedWithSender } from "./link.js";
import { connection, encoded, callServer, traceIn } from "./server.js";
import { basisOf } from "./state/state.js";
import { PREFIX } from "./state/store.js";

/** @import { Request } from "./state/state.js" */

const LINK = /^\s*(?:\S*#)?\d{1,4}\.[\w-]/;
const FOLLOWED = `${PREFIX}followed`;
const WRITING = ["sample", "unloop", "decided"]; // the kinds that both Sampler and Chat show
const HAND_IN_UPLOADS = 10; // a hand-in holds several traces, and the code that draws them

/** @type {Record<string, string>} */
const TAB_OF_KIND = {
  beam: "beam",
  search: "beam",
  infill: "denoise",
  continue: "denoise",
  tally: "denoise",
  speculate: "speculate",
  accuracy: "accuracy",
  choose: "choose",
  score: "rank",
  text: "surprise",
  detect: "detect",
  response: "response",
  prevent: "response",
};

/** The request decides, and not a link's `tab`: earlier releases had the tools on other tabs. @param {Request} request */
export function tabFor(request) {
  const { kind, messages, runs, prompts, seeds } = request;
  if (isFreeAgainstConstrained(request)) return "sampler";
  if (hasTwoModels(request)) return "compare";
  if (kind !== "compare") return TAB_OF_KIND[kind] ?? (messages && WRITING.includes(kind) ? "chat" : "sampler");
  const kinds = Object.values(runs).map((run) => run.kind);
  const widths = kinds.length > 1 && kinds.every((it) => it === "beam") && !prompts.length && !seeds.length;
  return widths || !["sample", "beam"].includes(kinds[0]) ? TAB_OF_KIND[kinds[0]] : "compare";
}

export const clearAddress = () => history.replaceState(history.state, "", location.pathname + location.search);

export class Opener {
  /** @param {import("./tab.js").Page} page @param {(error: unknown) => void} report */
  constructor(page, report) {
    this.page = page;
    this.report = report;
  }

  /** A link leaves the address bar once it is read. Otherwise a reload would put it over the visitor's work again. */
  followAddress() {
    const follow = async () => {
      const lesson = lessonIn(location.hash);
      if (lesson == null && !LINK.test(location.hash)) return;
      try {
        const read = lesson == null && (await callServer("read_link", location.hash));
        followed(addressDigest());
        clearAddress();
        this.report(null);
        await (lesson == null ? this.#link(read.link) : this.page.openLesson(lesson));
      } catch (error) {
        if (/** @type {Error} */ (error).cause === "lost") connection.addEventListener("back", follow, { once: true });
        this.report(error);
      }
    };
    addEventListener("hashchange", follow);
    // The address of a page around ours is out of reach, and that page hands its link down again at each reload.
    if (parent !== window && followed() === addressDigest()) clearAddress();
    follow();
  }

  /** @param {import("./link.js").Link} link */
  async #link(link) {
    this.report(null);
    // A single message sent from the Sampler belongs there, though Chat could show it too.
    const stays = link.tab === "sampler" && WRITING.includes(link.request.kind) && link.request.messages?.length === 1;
    const name = stays ? "sampler" : tabFor(link.request);
    const branches = link.branches.filter(
      ({ kind, messages }) => kind === "sample" && (name === "sampler" || messages),
    );
    const { panel, trace } = await this.page.enter(name).repeat("opening a link", { ...link, branches });
    if (trace) for (const remark of comparedWithSender(link, trace)) panel.remark(remark);
    // A quick run ends before Gradio has drawn its tab, and only then can a phone scroll down to it.
    const drawn = new ResizeObserver(() => {
      if (!panel.top.offsetHeight) return;
      drawn.disconnect();
      if (!scrollY) panel.reveal();
    });
    drawn.observe(panel.top);
  }

  /** @param {File} file */
  async file(file) {
    const opening = await new Response(file.slice(0, 300)).text();
    const [page, copy] = [/^\s*<(?:!doctype|html|!--)/i.test(opening), /^\s*\{\s*"title"\s*:/.test(opening)];
    checkSize(file, this.page.config.uploadBytes * (page || copy ? HAND_IN_UPLOADS : 1));
    if (page || copy) {
      const json = page ? runsIn(await file.text()) : await file.text();
      if (json == null) throw new Error("This web page is not a hand-in or a replay: choose one that was saved here.");
      const { title, runs } = await readRuns(json, this.page.config);
      if (title == null && runs.length === 1) return this.present(runs[0].trace, "Opened from a file"); // a replay
      await this.page.handIn.take({ title: title ?? "", runs });
      return this.report(null);
    }
    if (LINK.test(opening)) return this.#link((await callServer("read_link", await file.text())).link);
    return this.present(traceIn(await callServer("open_trace", await encoded(file))), "Opened from a file");
  }

  /** @param {import("./state/state.js").Trace} trace @param {string} origin */
  present(trace, origin) {
    this.report(null);
    this.page.enter(tabFor(trace.request)).present("opening a saved run", trace, origin);
  }
}

/** Only a digest is stored, since "Clear everything" must leave it: a reload would open the link for the next visitor. */
const addressDigest = () => basisOf({ link: location.hash });

/** The digest of the link that this browser tab followed last. @param {string} [digest] Notes a new one. */
function followed(digest) {
  try {
    if (digest) sessionStorage.setItem(FOLLOWED, digest);
    return sessionStorage.getItem(FOLLOWED);
  } catch {
    return null; // with storage blocked, there is no saved work for the link to overwrite
  }
}
