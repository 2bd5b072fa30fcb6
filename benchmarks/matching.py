"""The matcher on one core, against NIST's MINDTCT and Bozorth3."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import Figure, least_seconds, real_data
from benchmarks.nfiq_baseline import nist_extraction
from fsdist.prints.images import as_grey, resample
from fsdist.prints.matching.galleries import gallery_of
from fsdist.prints.matching.images import template_of
from fsdist.prints.matching.scores import score_pairs
from fsdist.prints.matching.templates import Template
from testbed.fvc import PPI, equal_error_rate, fvc_prints
from testbed.planted_prints import Print


def figures() -> Iterator[Figure]:
    if not (data := real_data()):
        return
    impostors: list[Template] = []
    for database in PPI:
        prints = fvc_prints(data, database)
        templates = [template_of(each.image, each.ppi) for each in prints]
        impostors += templates
        yield from _against_nist(f"FVC2002 {database}", prints, templates, "real, tuned on")
    paths = sorted(data.glob("prints/biometrika/Testing/Live/*.png"))
    prints = [Print(p.stem, p.stem.partition("_")[0], as_grey(Image.open(p))) for p in paths]
    templates = [template_of(each.image, each.ppi) for each in prints]
    yield from _against_nist("Biometrika, live test prints", prints, templates, "real, kept back")
    yield _across_layers(data, impostors)


def _against_nist(
    what: str, prints: list[Print], templates: list[Template], data: str
) -> Iterator[Figure]:
    """NIST's code gets each print at 500 ppi, and ours pays for laying out its templates."""
    pairs = np.stack(np.triu_indices(len(prints), 1), axis=1)
    mated = np.array([prints[i].finger == prints[j].finger for i, j in pairs])
    extractions = [nist_extraction(resample(each.image, each.ppi, 500)) for each in prints]
    theirs = [extract() for extract in extractions]

    def our_scores() -> np.ndarray:
        gallery = gallery_of(templates)
        return score_pairs(gallery, gallery, pairs)

    started = time.process_time()
    their_scores = np.array([theirs[i].compare(theirs[j]) for i, j in pairs])
    their_pair = (time.process_time() - started) / len(pairs)
    ours, nist = (equal_error_rate(scores, mated) for scores in (our_scores(), their_scores))
    yield Figure(f"Equal error rate, {what}", f"{ours:.1%} against {nist:.1%}", "half", data)

    our_pair = least_seconds(our_scores, runs=3, clock=time.process_time)[0] / len(pairs)
    measured = f"{their_pair / our_pair:.0f}x as fast ({1e6 * our_pair:.0f} µs against "
    yield Figure(f"A pair, {what}", f"{measured}{1e6 * their_pair:.0f})", "30x", data)

    seconds = [
        least_seconds(
            partial(template_of, p.image, p.ppi), extract, runs=2, clock=time.process_time
        )
        for p, extract in zip(prints[::8], extractions[::8], strict=True)
    ]
    ours, nist = 1000 * np.mean(seconds, axis=0)
    measured = f"{nist / ours:.1f}x as fast ({ours:.0f} ms against {nist:.0f})"
    yield Figure(f"A template, {what}", measured, "1x", data)


def _across_layers(data: Path, impostors: list[Template]) -> Figure:
    paths = sorted(data.glob("oct/more-prints/*.png"))
    gallery = gallery_of([template_of(as_grey(Image.open(path)), 500) for path in paths])
    across = [
        (i, j)
        for i, inner in enumerate(paths)
        for j, outer in enumerate(paths)
        if "_IF" in inner.stem and "_EF" in outer.stem and inner.stem[0] != outer.stem[0]
    ]
    least = score_pairs(gallery, gallery, np.array(across)).min() / 10
    everyone = np.argwhere(np.ones((len(paths), len(impostors))))
    most = score_pairs(gallery, gallery_of(impostors), everyone).max() / 10
    measured = f"at least {least:g} ({len(across)} pairs); impostors at most {most:g}"
    return Figure("OCT: inner against outer, across captures", measured, "above all", "real")
