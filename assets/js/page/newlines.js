// @ts-check
// In a box that takes one text a line, a newline within a text is written \n, and a space at its end ␣.

/** @type {(text: string) => string} */
export const escaped = (text) => text.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");

/** @type {(text: string) => string} */
export const unescaped = (text) => text.replace(/\\([n\\])/g, (_, letter) => (letter === "n" ? "\n" : "\\"));

/** @type {(texts: string[]) => string} What such a box holds for these texts. */
export const asLines = (texts) => texts.map(escaped).join("\n");

/**
 * A pasted answer without what nobody can see, which would be other tokens to the model. ␣ is a space that is meant.
 * A space in front parts an answer from its prompt, so it goes only if the answer opens a chat's reply.
 * @type {(line: string, opens?: boolean) => string}
 */
export function asSeen(line, opens = false) {
  const plain = line.replace(/[\u00ad\u200b\u200e\u200f\u2060\ufeff]/g, "").replaceAll("\u00a0", " ");
  return (opens ? plain.trim() : plain.trimEnd()).replaceAll("␣", " ");
}

/** @type {(lines: string, opens?: boolean) => string} Marks the spaces that `asSeen` would trim. */
export const withSpacesShown = (lines, opens = false) =>
  lines.replace(opens ? /^ +| +$/gm : / +$/gm, (spaces) => "␣".repeat(spaces.length));
