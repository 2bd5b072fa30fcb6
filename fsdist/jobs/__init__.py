"""Dask graphs, and the cluster that runs them."""
