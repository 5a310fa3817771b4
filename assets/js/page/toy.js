// Toy odds: a distribution that is typed as a word and its probability on each line.

export function toyFields(lines) {
  const entry = (line, index) => {
    const parts = /^\s*(.*?)[\s:=,]*(?<![\d.,]|\S-)(-?(?:\d+[.,]?\d*|\.\d+)(?:e-?\d+)?)\s*(%?)\s*$/.exec(line);
    if (!parts)
      throw new Error(`Toy odds, line ${index + 1}: write a word and then its probability, such as “rain 0.25”.`);
    return { label: parts[1] || `token ${index}`, p: Number(parts[2].replace(",", ".")) / (parts[3] ? 100 : 1) };
  };
  const entries = lines.map(entry);
  if (!entries.length) throw new Error("Toy odds is empty: write a word and its probability on each line.");
  return { probs: entries.map(({ p }) => p), labels: entries.map(({ label }) => label) };
}

/** The controls' values for a request, or null if it has no toy. */
export function toyValues({ probs, logits, labels }) {
  const best = logits?.reduce((a, b) => Math.max(a, b));
  const total = logits?.reduce((sum, logit) => sum + Math.exp(logit - best), 0);
  const odds = probs ?? logits?.map((logit) => Math.exp(logit - best) / total);
  if (!odds) return null;
  return { source: "toy", toy: odds.map((p, index) => `${labels?.[index] ?? `token ${index}`} ${p}`).join("\n") };
}
