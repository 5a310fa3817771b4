import tokenizers

from playground.engines.tokenizer.fast import FastTokenizer


def test_a_word_is_split_afresh_each_time_so_that_speed_does_not_tell_who_has_used_it():
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0, "b": 1, "ab": 2, "b!": 3}, [("a", "b")]))
    tokenizer = FastTokenizer(backend, {})
    assert tokenizer.encode("ab") == [2]
    backend.model.end_of_word_suffix = "!"  # a remembered split would not follow this
    assert tokenizer.encode("ab") == [0, 3]
