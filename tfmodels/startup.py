"""Starting TensorFlow without its notes on the machine."""

import os
import sys


def start_tensorflow() -> None:
    """Nothing is hidden if `TF_CPP_MIN_LOG_LEVEL` is set, or the caller has imported it already."""
    if "tensorflow" in sys.modules or "TF_CPP_MIN_LOG_LEVEL" in os.environ:
        return
    # Its C++ writes the first of them at any log level, straight to the file descriptor.
    with open(os.devnull, "wb") as nowhere, os.fdopen(os.dup(2), "wb") as stderr:
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
        os.dup2(nowhere.fileno(), 2)
        try:
            import tensorflow as tf

            tf.config.list_physical_devices()
        finally:
            os.dup2(stderr.fileno(), 2)
            del os.environ["TF_CPP_MIN_LOG_LEVEL"]
