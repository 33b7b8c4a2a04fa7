"""From checked rows to a fitted model."""

from tfmodels.training.by_hand import Prepared, prepare
from tfmodels.training.network import compile_network
from tfmodels.training.optimizer import LazyAdam

__all__ = ["LazyAdam", "Prepared", "compile_network", "prepare"]
