"""Published networks and word vectors, from their files to Keras."""
