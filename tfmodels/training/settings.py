"""Everything that training is told, with the preset's gaps filled in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from tfmodels.files import PathLike

FINE_TUNING_RATE = 1e-5


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `Classifier`, `Entry` and `Preset`. `encoder_rate` is for a fine-tuned encoder."""

    builder: Callable[..., keras.Model]
    options: Mapping[str, Any]
    plain: bool
    branches: bool
    needs_domain: bool
    width: int
    max_tokens: int
    max_encoder_tokens: int
    learning_rate: float
    encoder_rate: float
    batch_size: int
    epochs: int | None
    seed: int
    precision: str
    encoder: str | None
    fine_tune: bool
    image_encoder: str
    vectors: PathLike | None
    cache_dir: Path
    checkpoint_dir: Path | None = None
    strategy: tf.distribute.Strategy = field(default_factory=tf.distribute.get_strategy)
