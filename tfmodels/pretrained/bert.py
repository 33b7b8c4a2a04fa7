"""BERT as a Keras model, filled from a Hugging Face checkpoint."""

import json
from typing import Any

import keras
import numpy as np
from keras import ops

from tfmodels.errors import InputError
from tfmodels.layers import EncoderBlock, WordPiece
from tfmodels.pretrained.hub import fetch, read_weights
from tfmodels.progress import silenced

_BLOCK_PARTS = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)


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

    with silenced("transformers"):  # it misses PyTorch, which is not needed here
        import transformers  # slow, and needed only now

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
    width = config.hidden_size

    def filled(layer: keras.Layer, values: list[np.ndarray], *inputs: Any) -> Any:
        outputs = layer(*inputs)
        pairs = zip(values, layer.weights, strict=True)
        layer.set_weights([value.reshape(weight.shape) for value, weight in pairs])
        return outputs

    def stored(name: str) -> list[np.ndarray]:
        return [weights[f"{name}.weight"].T, weights[f"{name}.bias"]]

    def embed(table: np.ndarray, ids: Any) -> Any:
        return filled(keras.layers.Embedding(len(table), width, "zeros"), [table], ids)

    tokens = keras.Input((None,), dtype="int32", name="tokens")
    present = ops.not_equal(tokens, 0)
    positions = ops.cumsum(ops.ones_like(tokens), axis=1) - 1
    # There is only ever one segment, so its embedding joins the positions'.
    segment = weights["embeddings.token_type_embeddings.weight"][0].astype("float32")
    x = embed(weights["embeddings.word_embeddings.weight"], tokens)
    x += embed(weights["embeddings.position_embeddings.weight"] + segment, positions)
    norm = keras.layers.LayerNormalization(epsilon=config.layer_norm_eps)
    x = filled(norm, stored("embeddings.LayerNorm"), x)
    x = keras.layers.Dropout(config.hidden_dropout_prob)(x)  # (batch, time, width)

    for index in range(config.num_hidden_layers):
        block = EncoderBlock(
            config.num_attention_heads,
            config.intermediate_size,
            config.layer_norm_eps,
            config.hidden_dropout_prob,
            config.attention_probs_dropout_prob,
        )
        values = [x for part in _BLOCK_PARTS for x in stored(f"encoder.layer.{index}.{part}")]
        x = filled(block, values, x, present)

    return keras.Model(tokens, x, name="bert")
