import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import tensorflow as tf
import transformers
from PIL import Image

from tfmodels import InputError, read_picture
from tfmodels.pretrained.bert import load_bert
from tfmodels.pretrained.vectors import read_vectors
from tfmodels.pretrained.vgg16 import load_vgg16

REFERENCES = np.load(Path(__file__).parent / "pytorch_references.npz")  # by record_references.py
AWKWARD = [
    "",
    "Don't buy it: it's UNBELIEVABLY over-priced (3.5/10)!!",
    "如图所示，质量为２kg的物体Ａ沿斜面下滑…“求”加速度。",
    r"$$\frac{a^{2}+b_1}{\sqrt{3}}\geqslant 60^\circ$$",
    "naïve Café e\u0301 İstanbul Straße ǅ ﬁne ΟΔΟΣ",
    "no\u00a0break\u3000wide\u2028line\u2029x\u1680y\u0085z\ttab\r\n",
    "zero\u200bwidth\u00adsoft\ufeffmark\x00nul\x0bv\x0cf\x7f\ufffd\ue000end",
    "😀👍🏽 ①② ½ m² ℃ → ≤ ∠ABC＝90° €5",
    "한국어 ひらがな カタカナ ไทย हिन्दी العربية 𠀀𪜀𫠠𫤠豈",
    "a" * 100 + " " + "b" * 101 + " " + "é" * 99,
    "[CLS] [MASK] [UNK] ##ing",
]


@pytest.fixture(scope="module", params=["intfloat/e5-small-v2", "google-bert/bert-base-chinese"])
def published(request):
    return request.param, *load_bert(request.param)


@pytest.mark.hub
def test_token_ids_equal_the_real_tokenizers(published):
    name, tokenizer, _ = published
    reference = transformers.AutoTokenizer.from_pretrained(name, split_special_tokens=True)
    for text, ids in zip(AWKWARD, tokenizer(tf.constant(AWKWARD)).numpy(), strict=True):
        assert ids[ids > 0].tolist() == reference(text)["input_ids"], text


@pytest.mark.hub
def test_states_equal_pytorchs(published):
    name, tokenizer, bert = published
    ids = tokenizer(tf.constant(REFERENCES["texts"].tolist()))
    np.testing.assert_allclose(bert(ids)[ids > 0], REFERENCES[name.partition("/")[2]], atol=1e-4)


@pytest.mark.hub
def test_vgg16_equals_pytorchs(tmp_path):
    Image.fromarray(REFERENCES["pixels"]).save(tmp_path / "squares.png")
    regions = load_vgg16()(tf.constant([read_picture(tmp_path / "squares.png")]))
    np.testing.assert_allclose(regions[0], REFERENCES["regions"], atol=1e-3)


def test_a_failed_download_is_an_error(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(InputError, match=r"timm/vgg16.*no route.*folder"):
        load_vgg16()


def test_a_long_text_fits_the_encoders_positions(tiny_bert):
    tokenizer, bert = load_bert(str(tiny_bert))
    ids = tokenizer(tf.constant(["the " * 500 + "great"]))
    assert bert(ids).shape == (1, 64, 16)
    assert ids[0, -3:].numpy().tolist() == [5, 6, 3]


def test_other_architectures_and_pickles_are_refused(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "copy")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="save_pretrained"):
        load_bert(str(folder))
    (folder / "config.json").write_text(json.dumps({"model_type": "roberta"}))
    with pytest.raises(InputError, match="model_type 'roberta'"):
        load_bert(str(folder))


@pytest.mark.parametrize("header", ["", "3 2\r\n"])
def test_word_vectors(header, tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_bytes(f"{header}好 1 2 \r\n. . . 5 6\r\nParis 3 4\r\n".encode())
    found = read_vectors(path, {"好", "paris", "."})
    assert {word: list(values) for word, values in found.items()} == {"好": [1, 2], "paris": [3, 4]}
    path.write_text("good 1 2\nbad 3\n")
    with pytest.raises(InputError, match="line 2"):
        read_vectors(path, {"good", "bad"})
