"""Record what PyTorch's BERT and VGG16 give, for tests/test_pretrained.py. Needs torch."""

from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

OUT = Path(__file__).parent.parent / "tests" / "pytorch_references.npz"
ENCODERS = ["intfloat/e5-small-v2", "google-bert/bert-base-chinese"]
TEXTS = ["Don't buy it!", "如图，$v_0=3$ m/s。"]


def bert_states(name):
    """The states of the real tokens, one text after the other."""
    batch = transformers.AutoTokenizer.from_pretrained(name)(
        TEXTS, padding=True, return_tensors="pt"
    )
    states = transformers.AutoModel.from_pretrained(name).eval()(**batch).last_hidden_state
    return states[batch["attention_mask"].bool()]


def vgg16_regions(pixels):
    """Torchvision's `features`, written out, on one picture of shape (224, 224, 3)."""
    weights = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))
    x = (pixels / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    x = x.permute(2, 0, 1)[None]
    for block in [(0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)]:
        for index in block:
            kernel, bias = (weights[f"features.{index}.{part}"] for part in ("weight", "bias"))
            x = torch.conv2d(x, kernel, bias, padding=1).relu()
        x = torch.max_pool2d(x, 2)
    return x[0].flatten(1).T


def main():
    squares = np.random.default_rng(0).integers(0, 256, (14, 14, 3), "uint8")
    pixels = squares.repeat(16, axis=0).repeat(16, axis=1)
    with torch.no_grad():
        states = {name.partition("/")[2]: bert_states(name).numpy() for name in ENCODERS}
        regions = vgg16_regions(torch.tensor(pixels)).numpy()
    np.savez_compressed(OUT, texts=TEXTS, pixels=pixels, regions=regions, **states)


if __name__ == "__main__":
    main()
