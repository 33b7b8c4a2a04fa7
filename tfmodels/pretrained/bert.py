"""BERT from Keras's own layers, filled from a Hugging Face checkpoint."""

import json
from typing import Any

import keras
import numpy as np
from keras import ops

from tfmodels.errors import InputError
from tfmodels.layers import WordPiece
from tfmodels.pretrained.hub import fetch, read_weights


def load_bert(source: str, max_tokens: int = 512) -> tuple[WordPiece, keras.Model]:
    """The tokenizer of a hub name or a folder, and its network from token ids to last states."""
    folder = fetch(source, "config.json", "vocab.txt", "tokenizer*.json", "special_tokens_map.json")
    try:
        declared = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{source} has no readable config.json. Give a BERT's folder.") from error
    for setting, supported in [
        ("model_type", "bert"),
        ("hidden_act", "gelu"),
        ("position_embedding_type", "absolute"),
    ]:
        if declared.get(setting, supported) != supported:
            raise InputError(
                f"{source} has {setting} {declared[setting]!r}, and only {supported!r} is "
                "supported. Choose a BERT, such as intfloat/e5-small-v2."
            )

    import transformers  # slow to import, and needed only here

    config = transformers.BertConfig.from_dict(declared)
    weights = read_weights(source)
    reference = transformers.AutoTokenizer.from_pretrained(
        folder, config=config, trust_remote_code=False
    )
    tokenizer = _wordpiece(source, reference, min(max_tokens, config.max_position_embeddings - 2))
    try:
        return tokenizer, _network(config, weights)
    except (KeyError, ValueError) as error:
        raise InputError(f"The weights of {source} do not fit its config.json: {error}") from error


def _wordpiece(source: str, reference: Any, max_tokens: int) -> WordPiece:
    backend = getattr(reference, "backend_tokenizer", None)
    described = json.loads(backend.to_str()) if backend else {}
    pieces, normalizer = described.get("model", {}), described.get("normalizer") or {}
    ids = pieces["vocab"] if pieces.get("type") == "WordPiece" else {}
    if (
        normalizer.get("type") != "BertNormalizer"
        or ids.get("[PAD]") != 0
        or len(ids) <= len(reference.all_special_tokens)
    ):
        raise InputError(
            f"{source} does not have BERT's WordPiece tokenizer, with a vocab.txt that starts "
            f"with [PAD] (found {type(reference).__name__}). Choose another encoder."
        )
    by_id = {index: piece for piece, index in ids.items()}
    lowercase, strip_accents = normalizer["lowercase"], normalizer["strip_accents"]
    return WordPiece(
        # An id that a vocabulary skips gets a name that no text can spell.
        [by_id.get(index) or f"[unused {index}]" for index in range(max(by_id) + 1)],
        max_tokens,
        lowercase=lowercase,
        strip_accents=lowercase if strip_accents is None else strip_accents,
        split_ideographs=normalizer["handle_chinese_chars"],
    )


def _network(config: Any, checkpoint: dict[str, np.ndarray]) -> keras.Model:
    weights = {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): value
        for name, value in checkpoint.items()
    }
    width, heads = config.hidden_size, config.num_attention_heads

    def filled(layer: keras.Layer, values: list[np.ndarray], *inputs: Any, **options: Any) -> Any:
        outputs = layer(*inputs, **options)
        pairs = zip(values, layer.weights, strict=True)
        layer.set_weights([value.reshape(weight.shape) for value, weight in pairs])
        return outputs

    def stored(name: str) -> list[np.ndarray]:
        return [weights[f"{name}.weight"].T, weights[f"{name}.bias"]]

    def embed(table: np.ndarray, ids: Any) -> Any:
        return filled(keras.layers.Embedding(len(table), width, "zeros"), [table], ids)

    def dense(name: str, units: int, x: Any, activation: str | None = None) -> Any:
        layer = keras.layers.Dense(units, activation, kernel_initializer="zeros")
        return filled(layer, stored(f"{name}.dense"), x)

    def normalize(name: str, x: Any) -> Any:
        layer = keras.layers.LayerNormalization(epsilon=config.layer_norm_eps)
        return filled(layer, stored(f"{name}.LayerNorm"), x)

    def drop(x: Any) -> Any:
        return keras.layers.Dropout(config.hidden_dropout_prob)(x)

    tokens = keras.Input((None,), dtype="int32", name="tokens")
    present = ops.not_equal(tokens, 0)
    positions = ops.cumsum(ops.ones_like(tokens), axis=1) - 1
    # There is only ever one segment, so its embedding joins the positions'.
    segment = weights["embeddings.token_type_embeddings.weight"][0].astype("float32")
    x = embed(weights["embeddings.word_embeddings.weight"], tokens)
    x += embed(weights["embeddings.position_embeddings.weight"] + segment, positions)
    x = drop(normalize("embeddings", x))  # (batch, time, width)

    for index in range(config.num_hidden_layers):
        block = f"encoder.layer.{index}"
        attention = keras.layers.MultiHeadAttention(
            heads,
            width // heads,
            dropout=config.attention_probs_dropout_prob,
            kernel_initializer="zeros",
        )
        parts = ("self.query", "self.key", "self.value", "output.dense")
        values = [value for part in parts for value in stored(f"{block}.attention.{part}")]
        attended = filled(attention, values, x, x, attention_mask=ops.expand_dims(present, 1))
        x = normalize(f"{block}.attention.output", x + drop(attended))
        hidden = dense(f"{block}.intermediate", config.intermediate_size, x, "gelu")
        x = normalize(f"{block}.output", x + drop(dense(f"{block}.output", width, hidden)))

    return keras.Model(tokens, x, name="bert")
