// @ts-check
// The terms of art. Each is a pattern for its spellings, and a meaning that needs no other term but "token".

/** @type {[spellings: string, meaning: string][]} Where two could match at one place, the first wins. */
export const GLOSSARY = [
  ["stop token", "A special token that means “the end”. The text is over when the model picks it."],
  [
    "log-probabilit(?:y|ies)",
    "The logarithm of a probability: 0 is certain, and lower is less likely. Add them up to get that of a whole text.",
  ],
  ["logits?", "The raw score that the model gives a token. A higher score becomes a higher probability."],
  ["softmax", "The formula that turns the model's raw scores into probabilities that add up to 100%."],
  ["entropy", "How unsure the model is, in bits. 0 is certain, 1 is a coin toss, and 3 is a fair choice among eight."],
  ["(?:KL )?divergence", "How far apart two models' probabilities for the next token are. At 0 they are the same."],
  ["quantising", "Storing a model's numbers in fewer bits. It gets smaller, and its probabilities shift a little."],
  ["nats", "A unit of entropy. A coin toss is 1 bit, which is 0.69 nats."],
  ["perplexity", "How surprising a text is to a model. At 10, each token was as hard to guess as one of ten."],
  [
    "temperature",
    "A knob for risk. Below 1, likely tokens gain. Above 1, the probabilities even out. At 0 the favourite wins.",
  ],
  ["top-k", "A knob that keeps the k likeliest tokens, and removes the rest."],
  ["top-p", "A knob that keeps the likeliest tokens until their probabilities add up to p, and removes the rest."],
  ["min-p", "A knob that removes each token that is less than a given share as likely as the favourite."],
  ["knobs?", "A setting that changes the probabilities after the model has given them, such as temperature."],
  ["decoders?", "A way to choose tokens from the model's probabilities, such as always taking the likeliest."],
  ["greedy", "Always taking the likeliest token. It needs no dice, and often repeats itself."],
  ["seed", "A number that fixes the dice. The same seed and settings give the same text again."],
  ["dart", "The dice roll: a random number from 0 to 1. It lands on a bar on which likelier tokens are wider."],
  [
    "forward pass(?:es)?",
    "One run of the model. It reads the text so far, and gives probabilities for the next token.",
  ],
  ["kernels", "The small programs that do the knobs' arithmetic."],
  ["(?:fp32|fp16|bf16)", "How the model stores a number: in 32 bits, or in 16, which is less exact."],
  ["beam search", "A search that grows several texts side by side, and keeps only the likeliest few at each step."],
  ["prefix(?:es)?", "The start of a text: the tokens that have been written so far."],
  ["length penalty", "Each token lowers a text's sum, so short texts have an edge. A higher penalty evens that out."],
  ["divisor", "A number that grows with a text's length. The sum divided by it is the score."],
  ["masks", "Blanks in a text. Each stands for one missing token."],
  ["confidence", "The probability that the model gives its own guess."],
  ["schedule", "The plan for how many blanks to fill at each step."],
  ["draft", "The quick guesser, usually a small model. The big model checks its guesses."],
  ["target", "The model whose text you want. It checks several guesses in one go."],
  [
    "residual",
    "What is left of the target's probabilities after the draft's are taken away. A replacement is drawn from it.",
  ],
  ["(?:MBR|minimum Bayes risk)", "A rule that picks the text that is most like all the others."],
  ["chrF", "How alike two texts are, from 0 to 1, by the short runs of letters that they share."],
  ["z-score", "How far a count is above chance. Chance alone passes 3 about once in a thousand tries."],
  ["watermark", "A hidden bias towards a secret list of “green” tokens. Whoever has the key can count them."],
  ["effective sample size", "How many equally weighted samples these weighted ones are worth."],
  ["distinct \\d", "The share of a text's runs of that many tokens that differ. A low share means repetition."],
  ["loop rate", "The share of the texts that say a phrase again and again, at any point."],
];

/** So common that it is marked only where a tab introduces itself. */
export const TOKEN = /** @type {[string, string]} */ ([
  "tokens?",
  "A word, or a piece of one. A model reads and writes a text as a row of tokens.",
]);
