"""The BiLSTM-CNN as a careful user would write it in stock Keras and in PyTorch.

A peer is a function from the numbers of tokens and domains to `(train, predict)`. Both take a list
of padded `(tokens, domain, label)` batches.
"""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

WORD = re.compile(r"\w+|[^\w\s]")
type Peer = tuple[Callable, Callable]


class Tokenizer:
    def __init__(self, table: pd.DataFrame) -> None:
        counts = Counter(word for text in table["text"] for word in WORD.findall(text.lower()))
        common = [word for word, count in counts.most_common(40_000) if count > 1]
        self.ids = {word: id_ for id_, word in enumerate(common, start=2)}
        self.domains = sorted(set(table["domain"]))

    def batches(self, table: pd.DataFrame, size: int, most: int) -> list[tuple[np.ndarray, ...]]:
        """Rows of like length together, each cut to `most` tokens."""
        known = self.ids.get
        rows = [[known(x, 1) for x in WORD.findall(t.lower())[:most]] or [1] for t in table["text"]]
        domains = np.searchsorted(self.domains, table["domain"].to_numpy(str))
        labels = (table["label"] == table["label"].max()).to_numpy("int64")
        order, batches = np.argsort([len(row) for row in rows]), []
        for chosen in np.split(order, range(size, len(order), size)):
            tokens = np.zeros((len(chosen), len(rows[chosen[-1]])), "int64")
            for padded, row in zip(tokens, chosen, strict=True):
                padded[: len(rows[row])] = rows[row]
            batches.append((tokens, domains[chosen], labels[chosen]))
        return [batches[at] for at in np.random.default_rng(0).permutation(len(batches))]


def stock_keras(size: int, domains: int) -> Peer:
    import keras
    import tensorflow as tf
    from keras import layers, ops

    tokens, domain = keras.Input((None,), dtype="int64"), keras.Input((), dtype="int64")
    mask = ops.not_equal(tokens, 0)
    present = ops.expand_dims(ops.cast(mask, "float32"), -1)
    x = layers.Dropout(0.1, noise_shape=(None, None, 1))(layers.Embedding(size, 100)(tokens))
    x = layers.Bidirectional(layers.LSTM(100, return_sequences=True))(x, mask=mask) * present
    convolutions = [layers.Conv1D(100, w, padding="same", activation="relu") for w in (1, 2, 3)]
    x = layers.Concatenate()([layers.GlobalMaxPooling1D()(c(x) * present) for c in convolutions])
    heads = layers.Reshape((domains, 2))(layers.Dense(2 * domains)(layers.Dropout(0.3)(x)))
    logits = ops.einsum("bdu,bd->bu", heads, ops.one_hot(domain, domains))
    model = keras.Model((tokens, domain), logits)
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    specs = [tf.TensorSpec([None] * rank, tf.int64) for rank in (2, 1, 1)]
    step = tf.function(lambda *batch: model.train_step((batch[:2], batch[2])), specs)
    forward = tf.function(lambda *batch: model(batch[:2]), specs)
    return (
        lambda batches: [step(*batch) for batch in batches],
        lambda batches: [forward(*batch).numpy() for batch in batches],
    )


def pytorch(size: int, domains: int, bfloat16: bool) -> Peer:
    """Rows are not packed, which keeps oneDNN's fused LSTM; the embedding's updates are sparse."""
    import torch
    from torch import nn

    embedding = nn.Embedding(size, 100, sparse=True)
    lstm = nn.LSTM(100, 100, batch_first=True, bidirectional=True)
    convolutions = [nn.Conv1d(200, 100, w, padding=w // 2) for w in (1, 2, 3)]
    heads = nn.Linear(300, 2 * domains)
    optimizers = [
        torch.optim.SparseAdam(embedding.parameters()),
        torch.optim.Adam(nn.ModuleList([lstm, *convolutions, heads]).parameters(), fused=True),
    ]

    def forward(tokens: torch.Tensor, domain: torch.Tensor, training: bool) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            x, _ = lstm(nn.functional.dropout1d(embedding(tokens), 0.1, training))
            x = (x * (tokens > 0)[:, :, None]).transpose(1, 2)
            x = torch.cat([conv(x).max(2).values.relu() for conv in convolutions], 1)
            logits = heads(nn.functional.dropout(x, 0.3, training))
        return logits.view(-1, domains, 2)[torch.arange(len(x)), domain].float()

    def train(batches: list) -> None:
        for tokens, domain, label in (map(torch.from_numpy, batch) for batch in batches):
            nn.functional.cross_entropy(forward(tokens, domain, True), label).backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()

    @torch.inference_mode()
    def predict(batches: list) -> list:
        return [forward(*map(torch.from_numpy, batch[:2]), False).numpy() for batch in batches]

    return train, predict


def transformers_encoder(name: str, bfloat16: bool) -> Callable[[list[str]], list]:
    """From texts to the mean of their states."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModel.from_pretrained(name, dtype=torch.bfloat16 if bfloat16 else torch.float32)

    @torch.inference_mode()
    def encode(texts: list[str]) -> list:
        ids = sorted(tokenizer(texts, truncation=True, max_length=256)["input_ids"], key=len)
        means = []
        for start in range(0, len(ids), 16):
            batch = tokenizer.pad({"input_ids": ids[start : start + 16]}, return_tensors="pt")
            present = batch["attention_mask"][:, :, None]
            means.append((model(**batch).last_hidden_state * present).sum(1) / present.sum(1))
        return means

    return encode
