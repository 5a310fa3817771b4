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
import { TOOL_TITLES } from "./titles.js";

export const TOOLS = {
  choose: ChooseTool,
  rank: RankTool,
  surprise: SurpriseTool,
  compare: CompareTool,
  accuracy: AccuracyTool,
  detect: DetectTool,
  response: ResponseTool,
};

export class ToolSwitch {
  node = h(".tool-switch");
  #style = document.head.appendChild(h("style"));

  /** @param {(name: string) => unknown} onChoose */
  constructor(onChoose) {
    this.onChoose = onChoose;
  }

  /** @param {string} shown */
  draw(shown) {
    const buttons = Object.entries(TOOL_TITLES).map(([name, title]) =>
      button(title, () => this.onChoose(name), { "aria-pressed": String(name === shown), "data-key": name }),
    );
    refill(this.node, h(".tools", { role: "group", "aria-label": "Tools" }, buttons));
    this.#style.textContent = `#${shown}-tab { display: flex !important; }`;
  }
}
