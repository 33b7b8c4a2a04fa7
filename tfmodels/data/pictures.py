"""Picture files, however they were saved, to one upright RGB PNG."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from tfmodels.data.cells import split_cell
from tfmodels.errors import InputError
from tfmodels.files import PathLike

MOST_PIXELS = 80_000_000

_LONGEST_SIDE = 1024  # far more than a network reads, and quick to encode
_SHORTEST_SIDE = 224  # a long strip is not reduced to a line
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")


def read_picture(cell: PathLike | Sequence[PathLike] | None, root: PathLike = ".") -> bytes:
    """What a saved model takes as `image`: a cell's pictures as one upright RGB PNG on white.

    Args:
        cell: A path, or several in a list or separated by `|`, which are put side by side.
            An empty cell gives `b""`, which means "no picture".
        root: The folder that relative paths start from.
    """
    pictures = [_open(path) for path in picture_paths(cell, root)]
    if not pictures:
        return b""
    width, height = sum(each.width for each in pictures), max(each.height for each in pictures)
    sheet, left = Image.new("RGB", (width, height), "white"), 0
    for picture in pictures:
        sheet.paste(picture, (left, (height - picture.height) // 2))
        left += picture.width
    encoded = io.BytesIO()
    sheet.save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()


def picture_paths(cell: object, root: PathLike) -> list[Path]:
    paths = []
    for name in split_cell(cell) or []:
        path = Path(root).expanduser().absolute() / str(name).strip()
        # A table made on Windows separates folders with backslashes.
        paths.append(path if os.path.exists(path) else Path(str(path).replace("\\", "/")))
    return paths


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            if picture.width * picture.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            picture.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))
            flat = _on_white(ImageOps.exif_transpose(picture))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has more than {MOST_PIXELS:,} pixels; reduce it") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not a PNG, JPEG, GIF, BMP, WebP or TIFF picture") from error
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist") from error
    except (OSError, SyntaxError, ValueError) as error:  # all of which Pillow's decoders raise
        raise InputError(f"{path} cannot be decoded ({error})") from error
    scale = min(1, _LONGEST_SIDE / max(flat.size))
    width, height = (max(round(side * scale), min(side, _SHORTEST_SIDE)) for side in flat.size)
    return flat.resize((width, height))


def _on_white(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        levels = np.asarray(picture)
        levels = np.where(levels == picture.info.get("transparency", -1), 0xFFFF, levels)
        picture = Image.fromarray((levels >> 8).astype("uint8"))
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
