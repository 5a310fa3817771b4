// @ts-check
// Toy probabilities: a distribution that is typed as words and their probabilities.

const NUMBER = String.raw`-?(?:\d+ ?/ ?[1-9]\d*|(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?)`;
const ENTRY = new RegExp(String.raw`^(?:(.+?)(?:\s*[:=]\s*|[,;]?\s+|(?<!\d)[,;]))??(${NUMBER})\s*(%?)[,;]?$`);
const AFTER_A_NUMBER = /(?<=[\d%])[,;](?:\s+|(?=[^\d\s]))/;
const NUMBER_IN_A_WORD = /(?:^|\s)\d*(?:[./]\d+|%)\s/;
const THOUSANDS = /^[1-9]\d{0,2},\d{3}$/;

/** One entry, or several with commas between, as in the toy model's table. @param {string} line @param {number} index */
function entriesOf(line, index) {
  /** @param {string} advice */
  const refuse = (advice) => {
    throw new Error(`Toy probabilities, line ${index + 1}: ${advice}`);
  };
  const pieces = line.split(AFTER_A_NUMBER).map((piece) => ENTRY.exec(piece.trim()));
  const alike = pieces.every((piece) => piece && !piece[1] === !pieces[0]?.[1]);
  return (alike ? pieces : [ENTRY.exec(line.trim())]).map((parts) => {
    const [, label = "", number = "", percent] = parts ?? [];
    if (!parts || NUMBER_IN_A_WORD.test(label)) refuse("write a word and then its probability, such as “rain 0.25”.");
    if (THOUSANDS.test(number)) refuse(`write ${number} as ${number.replace(",", "")} or ${number.replace(",", ".")}.`);
    const [top, bottom = 1] = number.replace(",", ".").split("/").map(Number);
    return { label, p: top / bottom / (percent ? 100 : 1) };
  });
}

/** @param {string[]} lines */
export function toyFields(lines) {
  const entries = lines.flatMap(entriesOf);
  if (!entries.length)
    throw new Error("Toy probabilities: the box is empty, so write a word and its probability on each line.");
  return { probs: entries.map(({ p }) => p), labels: entries.map(({ label }, index) => label || `token ${index}`) };
}

/** The controls' values for a request, or null if it has no toy. @param {{probs?: number[], logits?: number[], labels?: string[]}} request */
export function toyValues({ probs, logits, labels }) {
  const best = logits?.reduce((a, b) => Math.max(a, b)) ?? 0;
  const total = logits?.reduce((sum, logit) => sum + Math.exp(logit - best), 0) ?? 1;
  const chances = probs ?? logits?.map((logit) => Math.exp(logit - best) / total);
  if (!chances) return null;
  return { source: "toy", toy: chances.map((p, index) => `${labels?.[index] ?? `token ${index}`} ${p}`).join("\n") };
}
