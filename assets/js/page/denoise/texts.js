// @ts-check
// A perfect denoiser's texts, as they are typed: one a line, and after a colon its weight.

const NUMBER = String.raw`-?(?:\d+ ?/ ?\d+|(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?)`;
const MARKED = new RegExp(String.raw`^(.*\S)\s*(?::\s|\t)\s*(${NUMBER})\s*(%?)[,;]?$`);
// With no such mark, a whole number is a word, as in a Sudoku or in "3 plus 4 is 7".
const UNMARKED = new RegExp(String.raw`^(.*?[^\s:=,;])\s*(?:[:=;]\s*|,?\s+|(?<!\d),)(${NUMBER})\s*(%?)[,;]?$`);
const THOUSANDS = /^[1-9]\d{0,2},\d{3}$/;

/** @param {string} typed @returns {Record<string, number>} A text that is there twice has the sum of its weights. */
export function textsFrom(typed) {
  const lines = typed.split(/\r\n?|\n/).map((line) => line.trim());
  const loose = lines.filter(Boolean).map((line) => UNMARKED.exec(line));
  const allWeighted = loose.every(Boolean) && loose.some((it) => it && /[.,/%]/.test(it[2] + it[3]));
  /** @type {Map<string, number>} */
  const texts = new Map();
  lines.forEach((line, index) => {
    if (!line) return;
    const [, words = line, number = "1", percent] =
      MARKED.exec(line) ?? (allWeighted ? UNMARKED.exec(line) : null) ?? [];
    const [top, bottom = 1] = number.replace(",", ".").split("/").map(Number);
    const weight = top / bottom / (percent ? 100 : 1);
    const where = `True texts, line ${index + 1}`;
    if (THOUSANDS.test(number))
      throw new Error(`${where}: write ${number} as ${number.replace(",", "")} or ${number.replace(",", ".")}.`);
    if (!(weight > 0 && weight < Infinity))
      throw new Error(`${where}: the weight must be over 0, as in “New York: 0.7”.`);
    const text = words.split(/\s+/).join(" ");
    texts.set(text, (texts.get(text) ?? 0) + weight);
  });
  if (!texts.size) throw new Error("True texts: the box is empty, so write lines such as “New York: 0.7”.");
  return Object.fromEntries(texts);
}

/** Weights of 1 are left out, unless a text would then read as having one. @param {Record<string, number>} texts */
export function typedTexts(texts) {
  const entries = Object.entries(texts);
  const bare = entries.every(([text, weight]) => weight === 1 && !/[.,/%:]/.test(text));
  return entries.map(([text, weight]) => (bare ? text : `${text}: ${weight}`)).join("\n");
}

/** The text with gaps in which every word is masked. @param {Record<string, number>} texts */
export const allMasked = (texts) => `[gap ${Object.keys(texts)[0].split(" ").length}]`;
