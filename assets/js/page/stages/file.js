// @ts-check
// The host's file of stages. The page asks after it every few seconds, so that saving it is enough.

import { callServer } from "../server.js";

/** @import { Report } from "../../views/homework.js" */
/** @import { Request } from "../state/state.js" */
/** @typedef {import("./added.js").Card & { isProcessor: boolean, exercises: string[], reports: Report[] }} OwnCard */

const EVERY_MS = 1500;

/** It fires "news" when anything here has changed, and "code" first if another version is now running. */
class StageFile extends EventTarget {
  /** @type {OwnCard[]} Those of the last version that worked. */
  stages = [];
  /** @type {OwnCard[]} Its denoising policies. */
  policies = [];
  /** @type {OwnCard[]} */
  decoders = [];
  /** @type {string | null} What is wrong with the present version. */
  problem = null;
  /** @type {(() => [stage: string, exercise: string][])[]} From each tab, the homework that it wants checked. */
  #wishes = [];
  /** @type {string | null} Of the code that is running. Null until the server has answered. */
  version = null;
  /** @type {WeakMap<Request, string>} */
  #ranWith = new WeakMap();
  #heard = "";
  #turn = 0;

  /** @param {() => [string, string][]} wishes */
  async follow(wishes) {
    if (this.#wishes.push(wishes) > 1) return;
    for (;;) {
      if (!document.hidden || !this.#heard) await this.ask();
      await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
    }
  }

  async ask() {
    const turn = ++this.#turn;
    const checks = this.#wishes.flatMap((wishes) => wishes());
    const answer = await callServer("own_stages", checks).catch(() => null);
    if (!answer || turn !== this.#turn || JSON.stringify(answer) === this.#heard) return;
    this.#heard = JSON.stringify(answer);
    const earlier = this.version;
    [this.stages, this.problem, this.version] = [answer.stages, answer.problem, answer.version];
    [this.policies, this.decoders] = [answer.policies, answer.decoders];
    if (this.version !== earlier) this.dispatchEvent(new Event("code"));
    this.dispatchEvent(new Event("news"));
  }

  /** Whether the file has been saved since this page first showed a run that used it. @param {Request} request */
  savedSince(request) {
    const used =
      Object.keys({ ...request.stages, ...request.decoder }).length ||
      this.policies.some(({ name }) => name === request.policy);
    if (this.version == null || !used) return false;
    if (!this.#ranWith.has(request)) this.#ranWith.set(request, this.version);
    return this.#ranWith.get(request) !== this.version;
  }
}

export const stageFile = new StageFile();
