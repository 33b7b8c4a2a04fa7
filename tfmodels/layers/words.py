"""Text to words, and words to ids."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
import tensorflow_text

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.strings import StringTable, keep_ends, straightened

PADDING, START, UNKNOWN, FIRST_WORD = range(4)

# Scripts whose words are not set apart by spaces are read a character at a time.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_STANDS_ALONE = rf"[^\pL\pM\pN\s]|\pN+|[{UNSPACED}]"


@serializable
class Words(keras.Layer):
    """Splits text in any script into lower-case words, numbers and marks, padded with `""`.

    A text of more than `max_tokens` keeps its start and its end.
    """

    def __init__(self, max_tokens: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_tokens = max_tokens
        self.supports_jit = False

    @staticmethod
    def split(text: Tensor) -> tf.RaggedTensor:
        text = tensorflow_text.case_fold_utf8(straightened(tf.reshape(text, [-1])))
        text = tf.strings.regex_replace(text, r" ?n't\b", " not")
        return tf.strings.split(tf.strings.regex_replace(text, _STANDS_ALONE, r" \0 "))

    def call(self, text: Tensor) -> Tensor:
        return keep_ends(self.split(text), self.max_tokens).to_tensor("")

    def compute_output_spec(self, text: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((text.shape[0], None), "string")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"max_tokens": self.max_tokens}


@serializable
class WordIds(keras.Layer):
    """Numbers the output of `Words`. Each row begins with `START`, so that none is empty."""

    def __init__(self, vocabulary: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # One string, which Keras neither tracks nor serialises word by word.
        self._vocabulary = " ".join(vocabulary)
        self._table = StringTable(vocabulary)
        self.supports_jit = False

    @property
    def vocabulary(self) -> list[str]:
        """The words, in the order of their ids, which start at `FIRST_WORD`."""
        return _unpacked(self._vocabulary)

    def call(self, words: Tensor) -> Tensor:
        positions = self._table(words)
        ids = tf.where(positions < 0, UNKNOWN, positions + FIRST_WORD)
        return tf.pad(tf.where(words == "", PADDING, ids), [[0, 0], [1, 0]], constant_values=START)

    def compute_output_spec(self, words: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((words.shape[0], None), "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"vocabulary": self._vocabulary}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> WordIds:
        return cls(**config | {"vocabulary": _unpacked(config["vocabulary"])})


def _unpacked(vocabulary: str) -> list[str]:
    return vocabulary.split(" ") if vocabulary else []
