// @ts-check
// The Evaluate tab: its tools, and the buttons that show one of them at a time.

import { button, h, refill } from "../../dom.js";
import { AccuracyTool } from "./accuracy.js";
import { ChooseTool } from "./choose.js";
import { CompareTool } from "./compare.js";
import { DetectTool } from "./detect.js";
import { RankTool } from "./rank.js";
import { ResponseTool } from "./response.js";
import { SurpriseTool } from "./surprise.js";

/** By the names of their forms, in playground/ui/tabs/evaluate.py. */
const OFFERED = [
  { name: "choose", title: "Choose among samples", Kind: ChooseTool },
  { name: "rank", title: "Rank answers", Kind: RankTool },
  { name: "surprise", title: "Surprise", Kind: SurpriseTool },
  { name: "compare", title: "Compare decoders", Kind: CompareTool },
  { name: "accuracy", title: "Accuracy", Kind: AccuracyTool },
  { name: "detect", title: "Watermark", Kind: DetectTool },
  { name: "response", title: "Open a response", Kind: ResponseTool },
];
export const TOOLS = Object.fromEntries(OFFERED.map(({ name, Kind }) => [name, Kind]));

export class ToolSwitch {
  node = h(".tool-switch");
  #style = document.head.appendChild(h("style"));

  /** @param {(name: string) => unknown} onChoose */
  constructor(onChoose) {
    this.onChoose = onChoose;
  }

  /** @param {string} shown */
  draw(shown) {
    const buttons = OFFERED.map(({ name, title }) =>
      button(title, () => this.onChoose(name), { "aria-pressed": String(name === shown), "data-key": name }),
    );
    refill(this.node, h(".tools", { role: "group", "aria-label": "Tools" }, buttons));
    this.#style.textContent = `#${shown}-tab { display: flex !important; }`;
  }
}
