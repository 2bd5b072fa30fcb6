"""The places in the binary image that may be minutiae."""
