// For tests/runs/kinds/test_embed.py. Reads [{ html, moves }], and prints what each file's own scripts give after each move.

import { readFileSync } from "node:fs";

const answers = [];
for (const { html, moves } of JSON.parse(readFileSync(0, "utf8"))) {
  const inside = (opening) => JSON.parse(html.split(opening)[1].split("</script>")[0]);
  const [embed, { imports }] = [inside('id="embed">'), inside('type="importmap">')];
  const { chancesAfter, unpacked } = await import(imports["file:///js/embed/chances.js"]);
  const { percent } = await import(imports["file:///js/format.js"]);
  const logits = await unpacked(embed.logits);
  const after = (move) => {
    const stages = embed.stages.map((stage) => ({ ...stage, value: move[stage.name] ?? stage.value }));
    const { fates, others, kept } = chancesAfter(logits, stages, embed.bars);
    const row = ({ id, text, p }, at) => [id, text, percent(p), fates[at].removedBy ?? percent(fates[at].final)];
    return { bars: embed.bars.map(row), others: [percent(embed.tail), percent(others)], kept };
  };
  answers.push(moves.map(after));
}
console.log(JSON.stringify(answers));
