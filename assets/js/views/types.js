// @ts-check
// What the views are given. The types of a trace itself come from its schema, as "#trace".

/** @import { Choice, DistributionOutput, DistributionTrace, SampleTrace, TextTrace, Token, Trace } from "#trace" */

/**
 * A trace on the page is one object that grows, and is `running` until its run ends.
 * @template T
 * @typedef {T & { running?: boolean }} Live
 */

/** @typedef {Live<SampleTrace | TextTrace | DistributionTrace>} SamplingTrace */

/** @typedef {{ trace: Trace, sequence: number, ids: number[] }} Place The step that follows `ids`. */

/** @typedef {{ why_not: string[], draws: number }} Questions Fields of a `distribution` request. */

/**
 * What a view may ask of a live model. A replay has none of these.
 * @typedef {object} Actions
 * @property {(place: Place, fields: Questions, needed: boolean) => Promise<DistributionTrace | null | undefined>} [ask]
 *   Explain a step. If that is not `needed`, only from cached logits.
 * @property {(place: Place, tokens: Token[]) => unknown} [force]
 * @property {() => boolean} [moved] Whether the knobs have changed since the run.
 * @property {(on: boolean) => unknown} [heal] Switch token healing, and ask again.
 * @property {(trace: Trace, sequence: number, ids: number[], step: number) => Promise<import("#trace").PreventTrace>} [prevent]
 *   Find the cuts that remove one token of a text.
 * @property {(trace: any, sequence: number, ids: number[]) => unknown} [decide] Find where a reply's answer was decided.
 * @property {(step: number) => unknown} [open] Show one of that reply's tokens in the inspector.
 * @property {(fields: object, step: import("#trace").ResponseStep) => unknown} [reopen]
 *   Read a server's response again, knowing its temperature and order.
 * @property {import("./prevention.js").Apply} [apply] Set a knob, and say so.
 * @property {(trace: any, sequence: number) => unknown} [endLoop] Look for the settings that end a text's loop.
 * @property {(knob: string, setting: number) => unknown} [remedy] Write the text again with one of them.
 * @property {() => boolean} [stepping]
 * @property {(error: Error) => unknown} [report]
 * @property {(index: number) => unknown} [read] Show the tokens of one of the texts that a `choose` request gave.
 * @property {(index: number, onWritten: () => unknown) => unknown} [inspect]
 *   Open one of an `accuracy` run's replies in the inspector.
 * @property {(request: Record<string, any>, trial: import("#trace").Trial) => unknown} [explain]
 *   Open one of a comparison's texts in the Sampler.
 * @property {(text: string) => unknown} [whyNot] Score a text against a beam search.
 * @property {(pins: Record<number, number | string>, how?: { add_spaces?: boolean, unpin_word?: number }) => unknown} [resume]
 *   Denoise again around these tokens or words.
 * @property {(seed: string) => unknown} [watch] Show one of the runs that a `tally` request counted.
 * @property {() => unknown} [recheck] Denoise again, and check for clashes.
 * @property {(ids: number[], needed: boolean) => Promise<any>} [draw]
 *   Speculate many times after these tokens, and give the trace with those draws in it.
 */

/**
 * The step that the inspector shows.
 * @typedef {object} Target
 * @property {Choice} choice
 * @property {string} title
 * @property {string[]} context The text of each token before it.
 * @property {boolean} thrown Whether the dart has been thrown, or the token is still to come.
 * @property {boolean} given Whether the token comes from a pasted text, and not from a draw.
 * @property {object} [written] Its step, if it is a token of a text, and not a lone distribution.
 * @property {boolean} [passing] It is the newest token of a running text, and not worth a question to the server.
 * @property {DistributionOutput} [detail] The output of a `distribution` request, if one is at hand.
 * @property {string[]} [notices] What came with `detail`, such as how its draws were made.
 * @property {string[]} [told] The run's own notices, which are on show already.
 * @property {number} [draws] How many darts `detail` counts, if the inspector did not ask for them itself.
 * @property {(fields: Questions, needed: boolean) => Promise<DistributionTrace | null | undefined>} [ask]
 * @property {(...tokens: Token[]) => unknown} [force]
 * @property {() => Promise<import("../dom.js").Child>} [prevent] Answers "What would have prevented this?".
 * @property {() => unknown} [decide] Asks "Where was the answer decided?".
 * @property {(places: number[]) => void} [point] Mark the earlier tokens that got one penalised.
 * @property {string} [problem] Why the last question failed.
 * @property {number} [turn] Counts the questions, so that a late answer to an earlier one is dropped.
 */

export {};
