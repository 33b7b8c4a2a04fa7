"""From a table to checked rows to `tf.data`. Only `pipeline` needs TensorFlow."""
