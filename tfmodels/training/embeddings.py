"""Word vectors from the table's own text: words that keep the same company get near vectors."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from tfmodels.layers.words import FIRST_WORD

_WINDOW = 5
_CONTEXTS = 5_000  # only the commonest words count as company
_SHARE_BY_TEXT = 0.4
_MOST_TOKENS = 10_000_000
SPREAD = 0.3  # the deviation of an embedding's first values


def learn_embeddings(texts: Sequence[np.ndarray], size: int, width: int, seed: int) -> np.ndarray:
    """Factorise the positive pointwise mutual information of words and their company.

    Neighbouring words tell a word's role, but put "good" beside "bad". The texts that it occurs
    in tell its topic and tone. A vector has a part for each.

    Args:
        texts: Word ids, numbered from the commonest.
        size: The number of ids.
        width: Of the vectors.
        seed: For the factorisation.
    """
    generator = np.random.default_rng(seed)
    order = generator.permutation(len(texts))
    order = order[np.cumsum([len(texts[row]) for row in order]) <= _MOST_TOKENS]
    sample = [texts[row] for row in order]
    by_text = int(width * _SHARE_BY_TEXT)
    parts = [
        _factorised(_neighbours(sample, size), width - by_text, seed),
        _factorised(_occurrences(sample, size), by_text, seed),
    ]
    return (np.hstack(parts) + generator.normal(0, SPREAD / 10, (size, width))).astype("float32")


def _neighbours(texts: Sequence[np.ndarray], size: int) -> sparse.csr_array:
    """How often each word stands near each common word."""
    gap = np.zeros(_WINDOW, "int32")
    ids = np.concatenate([part for text in texts for part in (text, gap)])
    counts = sparse.csr_array((size, min(size, _CONTEXTS)), dtype="float32")
    for distance in range(1, _WINDOW + 1):
        before, after = ids[:-distance], ids[distance:]
        for word, context in [(before, after), (after, before)]:
            kept = (word >= FIRST_WORD) & (context >= FIRST_WORD) & (context < _CONTEXTS)
            ones = np.ones(kept.sum(), "float32")
            counts += sparse.csr_array((ones, (word[kept], context[kept])), counts.shape)
    return counts


def _occurrences(texts: Sequence[np.ndarray], size: int) -> sparse.csr_array:
    """Whether each word occurs in each text."""
    words = np.concatenate(texts)
    owners = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    kept = words >= FIRST_WORD
    entries = (np.ones(kept.sum(), bool), (words[kept], owners[kept]))
    return sparse.csr_array(entries, (size, len(texts))).astype("float32")


def _factorised(counts: sparse.csr_array, width: int, seed: int) -> np.ndarray:
    vectors, information = np.zeros((counts.shape[0], width)), _positive_information(counts)
    if information.nnz:
        rank = min(width, *information.shape)
        left, strengths, _ = randomized_svd(information, rank, n_iter=3, random_state=seed)
        learnt = left * np.sqrt(strengths)
        lengths = np.linalg.norm(learnt, axis=1, keepdims=True)
        vectors[:, :rank] = learnt / np.maximum(lengths, 1e-3) * SPREAD * np.sqrt(rank)
    return vectors


def _positive_information(counts: sparse.csr_array) -> sparse.csr_array:
    pairs = counts.tocoo()
    contexts = counts.sum(axis=0) ** 0.75  # flattened, or rare company would count for too much
    expected = counts.sum(axis=1)[pairs.row] * contexts[pairs.col] / max(contexts.sum(), 1)
    pairs.data = np.maximum(np.log(pairs.data / expected), 0)
    pairs.eliminate_zeros()
    return pairs.tocsr()
