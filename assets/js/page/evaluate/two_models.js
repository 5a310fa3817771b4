// @ts-check
// The comparison tool's other half, in which two models read one text: from its controls to a request, and back.

import { promptFields } from "../knobs.js";

/** @import { Request, Values } from "../state/state.js" */

/** @type {(values: Values) => Request} */
export function twoModelsRequest({ model_a, precision, other_model, other_precision, text_prompt, text, replying }) {
  const input = promptFields({ model: model_a, prompt: text_prompt, as_chat: replying });
  const other = { other_model: other_model === "same" ? null : other_model, other_precision };
  return { kind: "text", ...input, precision, ...other, text, add_spaces: true, preset: "raw" };
}

/** @type {(request: Request) => Values} */
export function twoModelsValues({ model, precision, other_model, other_precision, prompt, messages, text }) {
  return {
    compared: "models",
    model_a: model,
    precision,
    other_model: other_model && other_model !== model ? other_model : "same",
    other_precision: other_precision ?? "auto",
    text_prompt: messages?.at(-1).content ?? prompt ?? "",
    replying: Boolean(messages),
    text,
  };
}
