// @ts-check
// The tools of the Evaluate tab, by the names of their forms in playground/ui/tabs/evaluate.py.

export const TOOL_TITLES = {
  choose: "Choose among samples",
  rank: "Rank answers",
  surprise: "Surprise",
  compare: "Compare decoders",
  accuracy: "Accuracy",
  detect: "Watermark",
  response: "Open a response",
};
