// @ts-check
// The server's messages name a request's fields, as a program needs. A visitor knows only the controls' labels.

// Quotations hold the visitor's own text. A field's name with no underscore is an ordinary word, such as "text", so it
// counts only where it opens a clause.
const QUOTATION_OR_FIELD =
  /“[^”]*”|(?<!\w)'[^']*'|"[^"]*"|(?:\b[a-z]+(?:_[a-z]+)+|(?<=^|^\w+: |^Each key of )[a-z]+)\b((?:\.\w+)*)/g;
// One decoder of a comparison, followed by one of its fields or by a sentence. Its label may begin with "B: ".
const DECODER = /^runs\.(?:([^“"]+?)\.(?=[a-z_]+[ .:])|((?:[A-Z]: )?.+?): )/;
const BY_POSITION = ["pins", "force"];

/**
 * "probs.0 must be at least 0" becomes "Toy probabilities, entry 1, must be at least 0".
 * @param {string} message
 * @param {Record<string, string>} labels Each field's label.
 * @returns {string}
 */
export function labelled(message, labels) {
  const decoder = DECODER.exec(message);
  if (decoder) return `In “${decoder[1] ?? decoder[2]}”: ${labelled(message.slice(decoder[0].length), labels)}`;
  return message.replace(QUOTATION_OR_FIELD, (whole, /** @type {string | undefined} */ path, at) => {
    const name = whole.slice(0, whole.length - (path?.length ?? 0));
    if (path === undefined || !Object.hasOwn(labels, name)) return whole;
    const label = /[?…]$/.test(labels[name]) ? `“${labels[name]}”` : labels[name];
    const parts = path.split(".").slice(1);
    const closes = parts.length > 0 && message[at + whole.length] === " ";
    return [label, ...parts.map((part) => inWords(name, part))].join(", ") + (closes ? "," : "");
  });
}

/**
 * A place inside a field. A visitor counts from 1.
 * @param {string} name
 * @param {string} part
 */
function inWords(name, part) {
  if (name === "logit_bias") return `token ${part}`;
  if (!/^\d+$/.test(part)) return part.replaceAll("_", " ");
  return `${BY_POSITION.includes(name) ? "position" : "entry"} ${Number(part) + 1}`;
}
