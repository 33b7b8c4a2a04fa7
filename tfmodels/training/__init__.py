"""From checked rows to a fitted model."""
