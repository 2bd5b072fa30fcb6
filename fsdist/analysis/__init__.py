"""Queries, exports, calibration and studies."""
