import numpy as np
import pytest
import tensorflow as tf

from tfmodels.layers import CharacterNgrams, Ngrams, WordIds, Words
from tfmodels.layers.ngrams import KEY_RANGE
from tfmodels.layers.words import FIRST_WORD, PADDING, START, UNKNOWN


def words(text, max_tokens=100):
    return [word.decode() for word in Words(max_tokens)(tf.constant([text])).numpy()[0]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Great, 10/10!", ["great", ",", "10", "/", "10", "!"]),
        ("电池很好", ["电", "池", "很", "好"]),
        ("iPhone15很ＯＫ。", ["iphone", "15", "很", "ok", "。"]),
        ("Très\u00a0bien\u3000Straße\n", ["très", "bien", "strasse"]),
        ("", []),
    ],
)
def test_any_script_without_a_setting(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "spellings", [("don't", "do n't", "DON’T"), ("can't", "ca n't"), ("it's", "it 's", "it’s")]
)
def test_tokenised_and_raw_text_agree(spellings):
    assert len({tuple(words(text)) for text in spellings}) == 1


def test_a_long_text_keeps_its_start_and_its_end():
    assert words("a b c d e f g h", max_tokens=5) == ["a", "b", "c", "g", "h"]


def test_ids_start_every_row_and_pad_on_the_right():
    ids = WordIds(["good", "好"])(Words(9)(tf.constant(["好 odd good", ""])))
    expected = [[START, FIRST_WORD + 1, UNKNOWN, FIRST_WORD], [START, PADDING, PADDING, PADDING]]
    np.testing.assert_array_equal(ids, expected)


def test_ngrams_are_distinct_and_stay_within_their_row():
    def keys(*texts):
        rows, hashes = np.divmod(Ngrams()(Words(9)(tf.constant(texts))).numpy(), KEY_RANGE)
        return [sorted(hashes[rows == row]) for row in range(len(texts))]

    assert len(keys("a b a b")[0]) == 2 + 2 + 2
    assert keys("a b", "", "c") == [*keys("a b"), [], *keys("c")]
    assert set(keys("disappointed")[0]) & set(keys("disappointing")[0])


def test_character_ngrams_ignore_case_line_endings_and_extra_spaces():
    def keys(text):
        return set(CharacterNgrams(99)(tf.constant([text])).numpy())

    assert len(keys("ab好c")) == 4 + 3 + 2 + 1
    assert keys(" A  b\r\nc ") == keys("a b\nc") != keys("ab c")
