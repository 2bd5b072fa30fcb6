"""A table of features to a model, predictions and error rates."""
