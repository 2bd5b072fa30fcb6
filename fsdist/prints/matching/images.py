"""The matcher, for images in memory."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fsdist.errors import ScanError
from fsdist.prints.images import Grey, as_grey, is_blank, resample
from fsdist.prints.matching.flow import PPI
from fsdist.prints.matching.galleries import gallery_of
from fsdist.prints.matching.scores import score_pairs
from fsdist.prints.matching.templates import NO_TEMPLATE, Template, make_template

_MOST_SIDE_INCHES = 4  # a whole slap fits, and a block of such templates still fits in memory


def minutiae(image: ArrayLike, ppi: float = 500) -> pd.DataFrame:
    """Find the points where ridges end or fork.

    Parameters
    ----------
    image : array_like
        One print, grey or in colour.
    ppi : float
        Its resolution in pixels per inch.

    Returns
    -------
    pandas.DataFrame
        Up to 128 minutiae, the most reliable first. A blank image has none.

        - `row`, `column`: the place in the image's own pixels, from 0.
        - `angle`: degrees anticlockwise from the right, pointing along the ridge that ends, or
          between the branches of a fork.
        - `kind`: ending or bifurcation, if the ridges are dark.
        - `reliability`: from 0 to 1.

    Examples
    --------
    Level ridges, with one more to the right of the middle than to its left:

    >>> y, x = np.mgrid[-100:100, -100:100] + 0.5
    >>> image = 0.5 - 0.5 * np.cos(2 * np.pi * y / 9 + np.arctan2(y, x))
    >>> found = fsdist.minutiae(image, ppi=500)
    >>> found[["row", "column"]].round(-1).to_numpy().tolist(), found["kind"].tolist()
    ([[100.0, 100.0]], ['ending'])
    """
    grey = as_grey(image)
    row, column, angle, fork, reliability = template_of(grey, ppi).minutiae.astype(float).T
    return pd.DataFrame(
        {
            "row": (row + 0.5) * ppi / PPI - 0.5,
            "column": (column + 0.5) * ppi / PPI - 0.5,
            "angle": np.degrees(2 * np.pi - angle) % 360,
            "kind": pd.array(np.where(fork, "bifurcation", "ending"), dtype="str"),
            "reliability": reliability,
        }
    )


def compare(
    image: ArrayLike, other: ArrayLike, ppi: float = 500, *, other_ppi: float | None = None
) -> float:
    """Score the evidence that two prints show one finger, as `match` does.

    Their order, their turn and whether ridges are dark or light do not matter.

    Parameters
    ----------
    image, other : array_like
        The prints, grey or in colour.
    ppi : float
        Their resolution in pixels per inch.
    other_ppi : float, optional
        That of `other`, if it differs.

    Returns
    -------
    float
        0 or more. Different fingers seldom pass 10, and good prints of one finger score over 30.
        A blank image scores 0.

    Examples
    --------
    >>> from fsdist.simulate.prints.files import subject_prints
    >>> prints = [image for _, image in subject_prints(1, 0, 1, [500], ["normal", "high"])]
    >>> thumb, same_thumb, index = prints[0], prints[1], prints[6]
    >>> fsdist.compare(thumb, same_thumb) > 30 > 10 > fsdist.compare(thumb, index)
    True
    """
    first = template_of(as_grey(image), ppi)
    second = template_of(as_grey(other), ppi if other_ppi is None else other_ppi)
    gallery = gallery_of([first, second])
    return int(score_pairs(gallery, gallery, np.array([[0, 1]]))[0]) / 10


def template_of(image: Grey, ppi: float) -> Template:
    """Describe a print of any resolution. A blank one gets a template that matches nothing."""
    image = resample(image, ppi, PPI)
    if max(image.shape) > _MOST_SIDE_INCHES * PPI:
        raise ScanError(
            f"at {ppi:g} ppi the image is {max(image.shape) / PPI:.1f} inches long, and the "
            f"matcher's limit is {_MOST_SIDE_INCHES}. Check the resolution, or crop it to a finger."
        )
    return NO_TEMPLATE if is_blank(image, PPI) else make_template(image)
