"""The plain Keras route: what a builder and `fit` need, without a `Classifier`."""

from dataclasses import dataclass

import tensorflow as tf

from tfmodels import layers
from tfmodels.assemble import Encoders
from tfmodels.data.labels import read_answers
from tfmodels.data.pipeline import make_dataset
from tfmodels.data.reading import TableLike, read_table
from tfmodels.data.rows import read_rows
from tfmodels.errors import InputError
from tfmodels.layers.words import FIRST_WORD
from tfmodels.models import TextSpec
from tfmodels.schema import Schema
from tfmodels.training.encoding import common_words, count_words, token_ids


@dataclass(frozen=True)
class Prepared:
    """A tokenizer, which is `word_ids(words(text))`, and the `text` that describes it."""

    schema: Schema
    words: layers.Words
    word_ids: layers.WordIds
    text: TextSpec

    def dataset(self, table: TableLike, batch_size: int = 16, seed: int = 0) -> tf.data.Dataset:
        """The table's labelled rows as `(inputs, targets, weights)`, in length buckets."""
        source = read_table(table, self.schema.columns)
        rows, names = read_rows(source, self.schema), self.schema.output_names
        inputs: dict = {"tokens": token_ids(Encoders(self.words, self.word_ids), rows.texts)}
        if self.schema.heads_by_domain:
            inputs["domain"] = rows.domains
        targets, weights = {}, {}
        for name, answers in read_answers(source, self.schema, rows.domains).items():
            known = answers.without_unseen(self.schema[name])
            targets[names[name]] = known.targets
            weights[names[name]] = known.labelled.astype("float32")
        if not any(each.any() for each in weights.values()):
            raise InputError(f"{source.name} has none of the schema's labels.")
        return make_dataset(inputs, targets, weights, batch_size, seed)


def prepare(table: TableLike, schema: Schema, max_tokens: int = 512, width: int = 100) -> Prepared:
    """Learn a vocabulary from the table's text, for a network on random embeddings."""
    words = layers.Words(max_tokens)
    texts = read_rows(read_table(table, schema.columns), schema).texts
    vocabulary = common_words(count_words(words, texts))
    text = TextSpec(FIRST_WORD + len(vocabulary), width)
    return Prepared(schema, words, layers.WordIds(vocabulary), text)
