"""The encode stage in training: choose the encoders, and run them once over the examples."""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from tfmodels import layers
from tfmodels.assemble import Encoders
from tfmodels.data.examples import Examples
from tfmodels.data.pictures import read_picture
from tfmodels.data.pipeline import sorted_batches
from tfmodels.layers.ngrams import KEY_RANGE
from tfmodels.layers.words import FIRST_WORD
from tfmodels.models import TextSpec
from tfmodels.pretrained.bert import load_bert
from tfmodels.pretrained.vectors import read_vectors
from tfmodels.pretrained.vgg16 import load_vgg16
from tfmodels.progress import log
from tfmodels.schema import Schema
from tfmodels.training.cache import FeatureCache
from tfmodels.training.embeddings import SPREAD, learn_embeddings
from tfmodels.training.precision import frozen_policy
from tfmodels.training.settings import Settings

_MOST_WORDS = 40_000
_OTHER_VECTORS = 20_000  # common words that the table lacks, but new texts will have
_BATCH = 1024


@dataclass(frozen=True)
class NgramMatrix:
    """Which n-grams each text holds. Column `i` of `present` is the n-gram `keys[i]`."""

    present: sparse.csr_array
    keys: np.ndarray

    def packed(self, rows: np.ndarray) -> np.ndarray:
        """What the `Ngrams` layer gives for these rows."""
        chosen = self.present[rows].tocoo()
        return chosen.row.astype("int64") * KEY_RANGE + self.keys[chosen.col]


def frozen_encoders(schema: Schema, settings: Settings) -> Encoders:
    """Those that learn nothing from the table."""
    vgg16 = load_vgg16(settings.image_encoder) if schema.image else None
    wordpiece = bert = None
    if settings.encoder is not None:
        wordpiece, bert = load_bert(settings.encoder, settings.max_encoder_tokens)
    return Encoders(layers.Words(settings.max_tokens), None, wordpiece, bert, vgg16)


def choose_encoders(
    schema: Schema, examples: Examples, settings: Settings
) -> tuple[Encoders, TextSpec]:
    encoders = frozen_encoders(schema, settings)
    words, bert = encoders.words, encoders.bert
    if bert is not None:
        _report_cut(encoders.wordpiece, examples.corpus)
        width = bert.output_shape[-1]
        if settings.fine_tune:
            return replace(encoders, bert=None), TextSpec(0, width, encoder=bert)
        return encoders, TextSpec(0, width, frozen=True)

    _report_cut(words, examples.corpus)
    counts = count_words(words, examples.corpus)
    vocabulary = common_words(counts)
    width, vectors = settings.width, None
    if settings.vectors is not None:
        vocabulary, vectors = _published_vectors(settings, counts, vocabulary)
        width = vectors.shape[1]
    encoders = replace(encoders, word_ids=layers.WordIds(vocabulary))
    size = FIRST_WORD + len(vocabulary)
    if vectors is None and not settings.plain:
        corpus = token_ids(encoders, list(dict.fromkeys(examples.corpus)))
        vectors = learn_embeddings(corpus, size, width, settings.seed)
    return encoders, TextSpec(size, width, vectors)


def network_inputs(
    encoders: Encoders, examples: Examples, cache_dir: Path, precision: str
) -> dict[str, Any]:
    """Everything that a network might read, for each example."""
    rows, policy = examples.rows, frozen_policy(precision)
    inputs: dict[str, Any] = {"domain": rows.domains}
    if encoders.word_ids is not None or encoders.wordpiece is not None:
        inputs["tokens"] = token_ids(encoders, rows.texts)
    if encoders.bert is not None:
        cache = FeatureCache(cache_dir, encoders.bert, policy)
        inputs["states"] = cache.of_tokens(inputs["tokens"])
    if encoders.vgg16 is not None:
        cache = FeatureCache(cache_dir, encoders.vgg16, policy)
        inputs["picture"] = cache.of_pictures(
            examples.digests, lambda row: read_picture(rows.pictures[row])
        )
    return inputs


def count_words(words: layers.Words, texts: Sequence[str]) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    for _, batch in _batches(texts):
        distinct, _, times = tf.unique_with_counts(tf.reshape(words(batch), [-1]))
        counts.update(
            dict(zip(map(bytes.decode, distinct.numpy()), times.numpy().tolist(), strict=True))
        )
    del counts[""]
    return counts


def common_words(counts: collections.Counter[str]) -> list[str]:
    """Commonest first. Words seen once are left out, so that the unknown word is learnt too."""
    repeated = [word for word, count in counts.items() if count > 1]
    return sorted(repeated, key=lambda word: (-counts[word], word))[:_MOST_WORDS]


def token_ids(encoders: Encoders, texts: Sequence[str]) -> list[np.ndarray]:
    ids: list[Any] = [None] * len(texts)
    for rows, batch in _batches(texts):
        if encoders.word_ids is not None:
            padded = encoders.word_ids(encoders.words(batch))
        elif encoders.wordpiece is not None:
            padded = encoders.wordpiece(batch)
        for row, tokens in zip(rows, padded.numpy(), strict=True):
            ids[row] = tokens[tokens > 0]
    return ids


def ngram_matrix(encoders: Encoders, unit: str, texts: Sequence[str]) -> NgramMatrix:
    owners, hashes = [], []
    for rows, batch in _batches(texts):
        positions, keys = np.divmod(encoders.ngrams(unit, batch).numpy(), KEY_RANGE)
        owners.append(rows[positions].astype("int32"))
        hashes.append(keys)
    keys, columns = np.unique(np.concatenate(hashes), return_inverse=True)
    entries = (np.ones(len(columns), bool), (np.concatenate(owners), columns.astype("int32")))
    return NgramMatrix(sparse.csr_array(entries, (len(texts), len(keys))), keys)


def _batches(texts: Sequence[str]) -> Iterator[tuple[np.ndarray, tf.Tensor]]:
    for rows in sorted_batches(np.array([len(text) for text in texts]), _BATCH):
        yield rows, tf.constant([texts[row] for row in rows])


def _report_cut(tokenizer: keras.Layer, texts: Sequence[str]) -> None:
    most = tokenizer.max_tokens
    long = [text for text in texts if len(text) > most]
    cut = sum(np.sum(tokenizer.split(batch).row_lengths() > most) for _, batch in _batches(long))
    if cut:
        log.warning("%s texts are over %d tokens, and keep their start and end.", f"{cut:,}", most)


def _published_vectors(
    settings: Settings, counts: collections.Counter[str], common: list[str]
) -> tuple[list[str], np.ndarray]:
    """The vocabulary, grown by words that the file knows, and its first embedding."""
    assert settings.vectors is not None
    known = read_vectors(settings.vectors, counts, _OTHER_VECTORS)
    vocabulary = list(dict.fromkeys([*common, *(w for w in known if w in counts or w.isalpha())]))
    values = np.stack(list(known.values()))
    scale = 1 if settings.plain else SPREAD / (values.std() or 1)
    shape = (FIRST_WORD + len(vocabulary), values.shape[1])
    vectors = np.random.default_rng(settings.seed).normal(0, values.std() / 10, shape)
    for index, word in enumerate(vocabulary, start=FIRST_WORD):
        vectors[index] = known.get(word, vectors[index])
    covered = sum(count for word, count in counts.items() if word in known) / counts.total()
    log.info("The word vectors cover %.0f%% of the table's tokens.", 100 * covered)
    return vocabulary, (vectors * scale).astype("float32")
