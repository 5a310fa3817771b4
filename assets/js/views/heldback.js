// @ts-check
// The server holds back text that may be the start of a stop string or a marker, and sends it with a later token.
// Shown there, it would wear that token's probability, so it is handed back to the tokens that wrote it.

import { textOf } from "../format.js";

/**
 * @template Owner
 * @typedef {{ owner: Owner, text: string }} Part
 */

/** @template Owner */
export class HeldBack {
  /** @type {Part<Owner>[]} The newest tokens whose text has not all arrived. */
  debts = [];

  get text() {
    return textOf(this.debts);
  }

  /**
   * A token reads `label`, and `arrived` came with it. Gives each part of that to its owner.
   * @param {Owner} owner
   * @param {string} label
   * @param {string} arrived
   */
  share(owner, label, arrived) {
    this.debts.push({ owner, text: label });
    if (!arrived) return [];
    // What is passed over never comes: a marker, or the spelling of a character's bytes.
    const first = this.debts.findIndex((_, at) => textOf(this.debts.slice(at)).startsWith(arrived));
    const due = first < 0 ? [{ owner, text: arrived }] : this.debts.slice(first);
    const parts = [];
    this.debts = [];
    for (const debt of due) {
      const text = arrived.slice(0, debt.text.length);
      arrived = arrived.slice(text.length);
      if (text) parts.push({ ...debt, text });
      if (text !== debt.text) this.debts.push({ ...debt, text: debt.text.slice(text.length) });
    }
    return parts;
  }
}
