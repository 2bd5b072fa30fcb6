"""Sweat pores, and the ripple that they give to a ridge."""
