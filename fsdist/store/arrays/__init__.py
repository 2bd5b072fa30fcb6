"""Voxels, pixels and maps as zarr arrays."""
