"""From probabilities to labels, and from labels to a report."""
