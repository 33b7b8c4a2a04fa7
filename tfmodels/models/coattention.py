"""Li et al., "A knowledge-point classification method for test questions based on multimodal
learning". The fusion's equations are reconstructed from Zhang et al. 2018, which it follows."""

import keras
from keras import ops
from keras.layers import Concatenate, Dense, Dropout, Flatten, LayerNormalization, Reshape

from tfmodels.layers import ConvMaxPool, GuidedAttention, HasPicture
from tfmodels.layers.base import Tensor
from tfmodels.models.parts import TextSpec, embed, task_heads
from tfmodels.pretrained.vgg16 import PICTURE_FEATURES
from tfmodels.schema import Schema


def coattention(
    schema: Schema,
    text: TextSpec,
    *,
    windows: tuple[int, ...] = (2, 2, 3, 3, 4, 4),
    filters: int = 128,
    coattention: bool = True,
    fusion_gate: bool = True,
    filter_gate: bool = True,
    dropout: float = 0.3,
    word_dropout: float = 0.1,
    picture_dropout: float = 0.3,
    normalize_picture: bool = True,
    widest: int = 128,
    shared_head: bool = True,
) -> keras.Model:
    """A TextCNN and VGG16's regions attend to each other; two gates weigh what they find."""
    inputs, mask, embedded = embed(schema, text, word_dropout, widest)
    pooled = ConvMaxPool(windows, filters)(embedded, mask=mask)
    h = Reshape((len(windows), filters))(pooled)  # (batch, 6, width)

    if schema.image is not None:
        picture = inputs["picture"] = keras.Input(PICTURE_FEATURES, name="picture")
        regions = LayerNormalization()(picture) if normalize_picture else picture
        v = Dense(filters)(regions)  # (batch, 49, width)
        if coattention:
            v_hat, _ = GuidedAttention(filters, name="picture-attention")(h, v)
            h_hat, _ = GuidedAttention(filters, name="text-attention")(v_hat, h)
        else:
            v_hat, h_hat = ops.mean(v, axis=1, keepdims=True) + ops.zeros_like(h), h
        m = _fuse(v_hat, h_hat, fusion_gate)
        u = _filter(h, m, filter_gate) * _present(picture, picture_dropout)
        h = Concatenate()([h, u])

    features = Flatten()(Dense(filters)(h))  # (batch, 6 * width)
    outputs = task_heads(schema, features, inputs, dropout, shared_head)
    return keras.Model(inputs, outputs, name="coattention")


def _fuse(v_hat: Tensor, h_hat: Tensor, gated: bool) -> Tensor:
    """The fusion gate: how much of the mixture is picture, and how much text."""
    p, q = (Dense(x.shape[-1], "tanh", use_bias=False)(x) for x in (v_hat, h_hat))
    if not gated:
        return p + q
    g = Dense(1, "sigmoid", use_bias=False, name="fusion-gate")(Concatenate()([p, q]))
    return g * p + (1 - g) * q


def _filter(h: Tensor, m: Tensor, gated: bool) -> Tensor:
    """The filter gate: how much of the mixture is let in beside the text."""
    u = Dense(m.shape[-1], "tanh")(m)
    if not gated:
        return u
    both = Concatenate()([Dense(x.shape[-1], use_bias=False)(x) for x in (h, m)])
    return Dense(1, "sigmoid", name="filter-gate")(both) * u


def _present(picture: Tensor, dropout: float) -> Tensor:
    """1 for a row with a picture, else 0. Hiding some in training keeps the text route strong."""
    present = ops.reshape(ops.cast(HasPicture()(picture), "float32"), (-1, 1, 1))
    return ops.sign(Dropout(dropout)(present))
