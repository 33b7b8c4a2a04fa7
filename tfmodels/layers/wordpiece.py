"""BERT's tokenizer, inside the graph."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
import tensorflow_text

from tfmodels.layers.base import Tensor, serializable
from tfmodels.layers.strings import keep_ends

_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x{9f}\p{Cf}\p{Co}\x{fffd}]"
_PUNCTUATION = r"[!-/:-@\[-`{-~\pP]"
_IDEOGRAPH = (
    r"[\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2a6df}"
    r"\x{2a700}-\x{2b81f}\x{2b920}-\x{2ceaf}\x{2f800}-\x{2fa1f}]"
)
_LONGEST_WORD = 100


@serializable
class WordPiece(keras.Layer):
    """Text to BERT's token ids, between `[CLS]` and `[SEP]` and padded with 0.

    Text that spells a special token, such as `[SEP]`, is read as ordinary text.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        max_tokens: int,
        lowercase: bool = True,
        strip_accents: bool = True,
        split_ideographs: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._vocabulary = "\n".join(vocabulary)
        self.max_tokens = max_tokens
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.split_ideographs = split_ideographs
        self.supports_jit = False
        self._first, self._last = vocabulary.index("[CLS]"), vocabulary.index("[SEP]")
        self._pieces = tensorflow_text.FastWordpieceTokenizer(
            list(vocabulary),
            max_bytes_per_word=4 * _LONGEST_WORD,
            token_out_type=tf.int32,
            no_pretokenization=True,
        )

    def split(self, text: Tensor) -> tf.RaggedTensor:
        text = tf.strings.regex_replace(tf.reshape(text, [-1]), _CONTROL, "")
        if self.strip_accents:
            text = tensorflow_text.normalize_utf8(text, "NFD")
            text = tf.strings.regex_replace(text, r"\p{Mn}", "")
        if self.lowercase:
            # BERT lowers a letter at a time, so a word's last sigma gets no form of its own.
            text = tf.strings.lower(tf.strings.regex_replace(text, "Σ", "σ"), "utf-8")
        alone = f"{_PUNCTUATION}|{_IDEOGRAPH}" if self.split_ideographs else _PUNCTUATION
        text = tf.strings.regex_replace(text, alone, r" \0 ")
        words = tf.strings.split(tf.strings.regex_replace(text, r"\pZ", " "))
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > _LONGEST_WORD
        pieces = self._pieces.tokenize(tf.where(too_long, "[UNK]", words.values))
        return words.with_values(pieces).merge_dims(1, 2)

    def call(self, text: Tensor) -> Tensor:
        ids = keep_ends(self.split(text), self.max_tokens)
        column = tf.ones([ids.nrows(), 1], tf.int32)
        return tf.concat([column * self._first, ids, column * self._last], axis=1).to_tensor()

    def compute_output_spec(self, text: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((text.shape[0], None), "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary": self._vocabulary,
            "max_tokens": self.max_tokens,
            "lowercase": self.lowercase,
            "strip_accents": self.strip_accents,
            "split_ideographs": self.split_ideographs,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> WordPiece:
        return cls(**config | {"vocabulary": config["vocabulary"].split("\n")})
