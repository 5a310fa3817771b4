import random

import torch

from playground.engines.training.loop import answers, framed, maskable, positions_for
from playground.engines.training.tokens import END, MASK, PAD


def test_a_masks_target_is_the_share_of_each_token_among_the_lines_that_could_have_been_masked_so():
    dice, vocab = random.Random(0), 8
    lines = [dice.choices(range(5, vocab), k=dice.randint(1, 4)) for _ in range(30)]
    pool = framed(lines, positions_for(lines))
    chosen = torch.rand(pool.shape, generator=torch.Generator().manual_seed(0)) < 0.6
    noisy = pool.masked_fill(maskable(pool) & chosen, MASK)

    def frame(row):
        return row.index(END) if PAD in row else None

    expected = []
    for shown in noisy.tolist():
        alike = [row for row in pool.tolist() if frame(row) == frame(shown)]
        agreeing = [row for row in alike if all(seen in (MASK, token) for seen, token in zip(shown, row, strict=True))]
        for at in (at for at, seen in enumerate(shown) if seen == MASK):
            expected.append([sum(row[at] == token for row in agreeing) / len(agreeing) for token in range(vocab)])
    torch.testing.assert_close(answers(noisy, pool, vocab), torch.tensor(expected))
