"""Word vectors from the table's own text: words that keep the same company get near vectors."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from tfmodels.layers.words import FIRST_WORD

_WINDOW = 5
_CONTEXTS = 5_000  # only the commonest words count as company
_MOST_TOKENS = 10_000_000
SPREAD = 0.3  # the deviation of an embedding's first values


def learn_embeddings(texts: Sequence[np.ndarray], size: int, width: int, seed: int) -> np.ndarray:
    """Factorise the positive pointwise mutual information of neighbouring words.

    Args:
        texts: Word ids, numbered from the commonest.
        size: The number of ids.
        width: Of the vectors.
        seed: For the factorisation.
    """
    generator = np.random.default_rng(seed)
    order = generator.permutation(len(texts))
    order = order[np.cumsum([len(texts[row]) for row in order]) <= _MOST_TOKENS]
    gap = np.zeros(_WINDOW, "int32")
    ids = np.concatenate([part for row in order for part in (texts[row], gap)])

    counts = sparse.csr_array((size, min(size, _CONTEXTS)), dtype="float32")
    for distance in range(1, _WINDOW + 1):
        before, after = ids[:-distance], ids[distance:]
        for word, context in [(before, after), (after, before)]:
            kept = (word >= FIRST_WORD) & (context >= FIRST_WORD) & (context < _CONTEXTS)
            ones = np.ones(kept.sum(), "float32")
            counts += sparse.csr_array((ones, (word[kept], context[kept])), counts.shape)

    vectors = generator.normal(0, SPREAD / 10, (size, width)).astype("float32")
    information = _positive_information(counts)
    if information.nnz:
        rank = min(width, *information.shape)
        left, strengths, _ = randomized_svd(information, rank, n_iter=3, random_state=seed)
        learnt = left * np.sqrt(strengths)
        lengths = np.linalg.norm(learnt, axis=1, keepdims=True)
        vectors[:, :rank] += learnt / np.maximum(lengths, 1e-3) * SPREAD * np.sqrt(rank)
    return vectors


def _positive_information(counts: sparse.csr_array) -> sparse.csr_array:
    pairs = counts.tocoo()
    contexts = counts.sum(axis=0) ** 0.75  # flattened, or rare company would count for too much
    expected = counts.sum(axis=1)[pairs.row] * contexts[pairs.col] / max(contexts.sum(), 1)
    pairs.data = np.maximum(np.log(pairs.data / expected), 0)
    pairs.eliminate_zeros()
    return pairs.tocsr()
