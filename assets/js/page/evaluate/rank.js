// @ts-check
// Rank answers: to one question, to a question after a conversation, or to each in an uploaded file.

import { button, fill, fold, h, help } from "../../dom.js";
import { count } from "../../format.js";
import { asSeen, withSpacesShown } from "../newlines.js";
import { Upload } from "../upload.js";
import { Tool } from "./tool.js";

/** @import { Request, Turn } from "../state/state.js" */

export class RankTool extends Tool {
  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    form.declare("rank_turns", []);
    this.addPanel("main", { asks: () => this.request() });
    this.upload = new Upload(this, (error) => this.panel.report(error));
    Object.assign(this.slots, { upload: this.upload.node, turns: h("div") });
  }

  /** @returns {Request} */
  request() {
    const { rank_question: question, system, temperature_on, model } = this.values;
    /** @type {Turn[]} */
    const before = this.values.rank_turns;
    const turns = question.trim()
      ? [...before, { role: "user", content: question }]
      : before.slice(0, before.findLastIndex(({ role }) => role === "user") + 1);
    const { upload } = this.state;
    if (!turns.length && !upload) throw new Error("Question is empty: type one.");
    const { prompts, conversations } = upload?.contexts ?? { conversations: [turns] };
    /** A conversation from a file may have a system prompt of its own. @param {Turn[]} said */
    const instructed = (said) =>
      said[0].role === "system" || !system.trim() ? said : [{ role: "system", content: system }, ...said];
    const contexts = prompts ? { prompts, add_spaces: true } : { conversations: conversations.map(instructed) };
    return {
      kind: "score",
      model: model || null,
      ...contexts,
      // A candidate is an answer, so it has to follow the reasoning block, and not take its place.
      thinking: contexts.conversations && Object.hasOwn(this.config.thinking, model) ? false : null,
      candidates: this.form.lines("candidates").map((line) => asSeen(line, !prompts)),
      temperature: this.form.number("rank_temperature"),
      temperature_on,
    };
  }

  async run() {
    const trace = await super.run();
    if (trace?.request.prompts && this.values.system.trim())
      this.panel.remark("Plain prompts take no system prompt. To use yours, name the file's column “question”.");
    return trace;
  }

  /** Chat's conversation comes with its system prompt and its model. */
  take() {
    const { own } = /** @type {import("../chat.js").ChatTab} */ (this.page.tabs.chat);
    if (!own.length && !this.page.tabs.chat.values.system.trim())
      throw new Error("Chat has no conversation yet. Send a message there first.");
    super.take("chat");
    this.form.write({ rank_turns: own.map(({ role, content }) => ({ role, content })) });
    this.draw();
  }

  draw() {
    super.draw();
    this.upload.draw();
    /** @type {Turn[]} */
    const turns = this.values.rank_turns;
    const remove = () => (this.remember("removing the conversation"), this.form.reset("rank_turns"), this.draw());
    /** @param {Turn} turn */
    const said = ({ role, content }) => h("p.words", h("strong", role === "user" ? "You: " : "Model: "), content);
    fill(
      this.slots.turns,
      turns.length > 0 &&
        h(
          "section.card.before",
          fold(`After a conversation of ${count(turns.length, "turn")}`, turns.map(said)),
          help("Leave the question empty to rank answers to your last message in it."),
          h(".tools", button("Remove the conversation", remove)),
        ),
    );
  }

  /** @param {Request} request */
  write({ prompts, conversations, model, candidates, temperature, temperature_on }) {
    /** @type {Turn[]} */
    const only = conversations?.length === 1 ? conversations[0] : [];
    const question = only.at(-1);
    const typed =
      question?.role === "user" && question.content.trim() && !only.slice(1).some(({ role }) => role === "system");
    this.upload.hold(typed ? null : { name: "From the run", contexts: { prompts, conversations } });
    this.form.write({
      model,
      system: typed && only[0].role === "system" ? only[0].content : "",
      rank_turns: typed ? only.slice(0, -1).filter(({ role }) => role !== "system") : null,
      rank_question: typed ? question.content : null,
      candidates: withSpacesShown(candidates.join("\n"), !prompts),
      rank_temperature: temperature,
      temperature_on,
    });
    this.draw();
  }
}
