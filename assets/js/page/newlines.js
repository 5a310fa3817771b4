// @ts-check
// In a box that takes one text a line, a newline within a text is written \n.

/** @type {(text: string) => string} */
export const escaped = (text) => text.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");

/** @type {(text: string) => string} */
export const unescaped = (text) => text.replace(/\\([n\\])/g, (_, letter) => (letter === "n" ? "\n" : "\\"));

/** @type {(texts: string[]) => string} What such a box holds for these texts. */
export const asLines = (texts) => texts.map(escaped).join("\n");
