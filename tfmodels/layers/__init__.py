"""Keras layers. Importing this package lets `keras.models.load_model` open a saved model."""

from tfmodels.layers.attention import GuidedAttention
from tfmodels.layers.attentive_lstm import AttentiveLSTM
from tfmodels.layers.decide import Decide, Unsure
from tfmodels.layers.domains import DomainIds, StandIns
from tfmodels.layers.embedding import Embedding
from tfmodels.layers.heads import DomainHeads, ParentLogits
from tfmodels.layers.linear import NgramLinear
from tfmodels.layers.lstm import BiLSTM, LastState
from tfmodels.layers.ngrams import CharacterNgrams, Ngrams
from tfmodels.layers.on_rows import OnRows, TrimPadding
from tfmodels.layers.pictures import DecodePicture, HasPicture
from tfmodels.layers.pooling import ConvMaxPool
from tfmodels.layers.shared_private import SharedPrivate
from tfmodels.layers.summary import Summary
from tfmodels.layers.transformer import EncoderBlock
from tfmodels.layers.wordpiece import WordPiece
from tfmodels.layers.words import WordIds, Words

__all__ = [
    "AttentiveLSTM",
    "BiLSTM",
    "CharacterNgrams",
    "ConvMaxPool",
    "Decide",
    "DecodePicture",
    "DomainHeads",
    "DomainIds",
    "Embedding",
    "EncoderBlock",
    "GuidedAttention",
    "HasPicture",
    "LastState",
    "NgramLinear",
    "Ngrams",
    "OnRows",
    "ParentLogits",
    "SharedPrivate",
    "StandIns",
    "Summary",
    "TrimPadding",
    "Unsure",
    "WordIds",
    "WordPiece",
    "Words",
]
