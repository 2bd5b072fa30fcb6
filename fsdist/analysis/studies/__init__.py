"""Experiments on a store."""
