"""VGG16 with torchvision's ImageNet weights."""

import keras
import numpy as np

from tfmodels.errors import InputError
from tfmodels.layers import DecodePicture
from tfmodels.pretrained.hub import read_weights

IMAGENET_WEIGHTS = "timm/vgg16.tv_in1k"
PICTURE_FEATURES = (49, 512)

_SIZE = 224
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_CONVOLUTIONS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)  # as torchvision numbers them


def load_vgg16(source: str = IMAGENET_WEIGHTS) -> keras.Model:
    """A model from the bytes of `read_picture` to the 49 regions of the last pooling layer."""
    weights = read_weights(source, containing="features.")
    vgg16 = keras.applications.VGG16(include_top=False, weights=None, input_shape=(_SIZE, _SIZE, 3))
    try:
        values = []
        for index in _CONVOLUTIONS:
            values.append(weights[f"features.{index}.weight"].transpose(2, 3, 1, 0))
            values.append(weights[f"features.{index}.bias"])
        vgg16.set_weights(values)
    except (KeyError, ValueError) as error:
        raise InputError(f"{source} is not a VGG16 in the layout of {IMAGENET_WEIGHTS}.") from error

    picture = keras.Input((), dtype="string", name="picture")
    rescale = keras.layers.Rescaling((1 / _DEVIATION).tolist(), (-_MEAN / _DEVIATION).tolist())
    regions = vgg16(rescale(DecodePicture(_SIZE)(picture)))  # (batch, 7, 7, 512)
    return keras.Model(picture, keras.layers.Reshape(PICTURE_FEATURES)(regions), name="regions")
