"""Learning a vocabulary from a file's lines, by byte-pair encoding."""

from collections.abc import Iterable

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

SPECIAL = ["<pad>", "<s>", "</s>", "<mask>", "<unk>"]
PAD, START, END, MASK, UNKNOWN = range(len(SPECIAL))
VOCABULARY = 1024


def learn_tokens(lines: Iterable[str]) -> Tokenizer:
    """Start from letters, and join the commonest pair until every word is one token or the vocabulary is full."""
    tokenizer = Tokenizer(models.BPE(unk_token=SPECIAL[UNKNOWN]))
    # Every word begins with a space, even a line's first, so it is the same token wherever it stands.
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=VOCABULARY, special_tokens=SPECIAL, show_progress=False)
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer
