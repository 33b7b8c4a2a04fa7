"""Builders: plain functions from a schema and a `TextSpec` to a Functional model of logits."""

from tfmodels.models.asp_mtl import asp_mtl
from tfmodels.models.coattention import coattention
from tfmodels.models.convolutional import mtl_cnn, stl_rc, textcnn
from tfmodels.models.ic_mtl import ic_mtl
from tfmodels.models.mtl_rc import mtl_rc
from tfmodels.models.parts import TextSpec, embed, private, task_heads
from tfmodels.models.pooled import bert, fasttext, mtl_dnn
from tfmodels.models.recurrent import bilstm, fs_mtl, lstm
from tfmodels.models.zoo import ZOO, Entry, Preset

__all__ = [
    "ZOO",
    "Entry",
    "Preset",
    "TextSpec",
    "asp_mtl",
    "bert",
    "bilstm",
    "coattention",
    "embed",
    "fasttext",
    "fs_mtl",
    "ic_mtl",
    "lstm",
    "mtl_cnn",
    "mtl_dnn",
    "mtl_rc",
    "private",
    "stl_rc",
    "task_heads",
    "textcnn",
]
