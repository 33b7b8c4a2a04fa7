import json

import numpy as np
from safetensors.numpy import save_file


def write_tiny_bert(folder, width=16):
    """Make `folder`, with a random BERT laid out like an old checkpoint that has a task head."""
    folder.mkdir()
    letters = list("abcdefghijklmnopqrstuvwxyz0123456789")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "great", *letters]
    pieces += [f"##{letter}" for letter in letters]
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    config = {
        "model_type": "bert",
        "vocab_size": len(pieces),
        "hidden_size": width,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": width,
        "max_position_embeddings": 64,
    }
    (folder / "config.json").write_text(json.dumps(config))

    shapes = {
        f"embeddings.{name}_embeddings.weight": (rows, width)
        for name, rows in [("word", len(pieces)), ("position", 64), ("token_type", 2)]
    }
    block = "encoder.layer.0"
    attention = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in [*attention, "attention.output.dense", "intermediate.dense", "output.dense"]:
        shapes |= {f"{block}.{name}.weight": (width, width), f"{block}.{name}.bias": (width,)}
    for name in ["embeddings", f"{block}.attention.output", f"{block}.output"]:
        shapes |= {f"{name}.LayerNorm.gamma": (width,), f"{name}.LayerNorm.beta": (width,)}
    generator = np.random.default_rng(0)
    weights = {
        f"bert.{name}": generator.normal(name.endswith("gamma"), 0.2, shape).astype("float32")
        for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    return folder
