import io
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image

import tfmodels
from tfmodels import InputError, read_picture
from tfmodels.layers import DecodePicture

# Dark on the left, and on the right whatever should come out white.
GROUND = np.repeat([[False] * 16 + [True] * 16], 16, axis=0)


def pixels(*arguments):
    picture = Image.open(io.BytesIO(read_picture(*arguments)))
    assert (picture.format, picture.mode) == ("PNG", "RGB")
    return np.asarray(picture).astype(int)


def grey(ink, ground, dtype="uint8"):
    return Image.fromarray(np.where(GROUND, ground, ink).astype(dtype))


def palette():
    picture = grey(0, 1).convert("P")
    picture.putpalette([64, 64, 64, 0, 0, 0])
    return picture


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return grey(64, 255).rotate(90, expand=True), "JPEG", {"exif": exif}


@pytest.mark.parametrize(
    ("picture", "kind", "options"),
    [
        *[(grey(64, 255), kind, {}) for kind in ("PNG", "JPEG", "GIF", "BMP", "WEBP")],
        (Image.merge("LA", [grey(64, 0), grey(255, 0)]), "PNG", {}),
        (Image.merge("LA", [grey(64, 0), grey(255, 0)]).convert("RGBA"), "WEBP", {}),
        (palette(), "GIF", {"transparency": 1}),
        (grey(64, 7).convert("RGB"), "PNG", {"transparency": (7, 7, 7)}),
        (grey(64, 255).convert("P"), "BMP", {}),
        (grey(64 * 256, 65535, "uint16"), "PNG", {}),
        (grey(64, 255).convert("CMYK"), "JPEG", {}),
        turned(),
    ],
)
def test_every_kind_comes_out_upright_on_white(picture, kind, options, tmp_path):
    picture.save(tmp_path / "wrongly named.png", kind, **options)
    found = pixels("wrongly named.png", tmp_path)
    assert found.shape == (16, 32, 3)
    assert np.abs(found[:, :12] - 64).max() < 8
    assert found[:, 20:].min() > 247


def test_several_pictures_stand_side_by_side(tmp_path):
    (tmp_path / "sub").mkdir()
    Image.new("RGB", (4, 2), "red").save(tmp_path / "a.png")
    Image.new("RGB", (3, 6), "blue").save(tmp_path / "sub" / "b.png")
    found = pixels("a.png | sub\\b.png", tmp_path)
    assert found.shape == (6, 7, 3)
    assert found[[3, 3, 0], [0, 6, 0]].tolist() == [[255, 0, 0], [0, 0, 255], [255, 255, 255]]


@pytest.mark.parametrize("cell", ["", None, np.nan, " ", []])
def test_an_empty_cell_is_no_picture(cell):
    assert read_picture(cell) == b""


@pytest.mark.parametrize(("size", "rows"), [((300, 225), 168), ((9000, 3), 112)])
def test_shapes_keep_their_proportions_unless_very_wide(size, rows, tmp_path):
    Image.new("L", size).save(tmp_path / "black.png")
    square = DecodePicture(224)(tf.constant([read_picture(tmp_path / "black.png")]))[0].numpy()
    assert ((square < 0.5).sum(), (square == 1).sum()) == (rows * 224 * 3, (224 - rows) * 224 * 3)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
def test_a_huge_picture_is_refused_from_its_header(side, tmp_path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(InputError, match="more than 80,000,000 pixels"):
        read_picture(tmp_path / "huge.png")


def test_all_bad_pictures_are_listed_by_row_before_training(tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "fine.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "fine.png").read_bytes()[:900])
    (tmp_path / "words.png").write_text("not a picture")
    cells = ["fine.png", "absent.png", "", "fine.png|cut.png", "words.png"]
    table = pd.DataFrame({"text": "x", "y": list("ababa"), "picture": cells})
    table.to_csv(tmp_path / "bank.csv", index=False)
    faults = r"row 3: .*absent.png does not exist\n  row 5: .*cannot be decoded.*\n  row 6: .*not a"
    with pytest.raises(InputError, match=faults):
        tfmodels.Classifier("text", "y", image="picture").fit(tmp_path / "bank.csv")
