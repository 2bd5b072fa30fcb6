"""Whether `train`, `detect` and `evaluate` tell simulated fakes from fingers in an OCT store."""

import tempfile
from collections.abc import Iterator

import fsdist
from benchmarks.measuring import Figure

COUNT = 300
SHAPE = (150, 150, 400)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        files, store, model = (f"{folder}/{name}" for name in ("files", "store", "model"))
        fsdist.write_volumes(files, COUNT, seed=2000, shape=SHAPE, fakes=0.4)
        profile, truth = f"{files}/scanner.toml", f"{files}/truth.csv"
        fsdist.ingest_oct(files, store, scanner=profile, metadata=truth, workers=1)
        fsdist.train(store, model, where="split = 'train'", workers=1)
        fsdist.detect(store, model, workers=1)
        rates = fsdist.evaluate(store, where="split = 'test'").rates
    for what, rate in (
        ("Fingers and fakes told apart", rates.accuracy),
        ("Fingers taken for fakes", rates.ferrlive),
        ("Fakes taken for fingers", rates.ferrfake),
        ("Scans without an answer", rates.no_answer),
    ):
        measured = f"{rate.value:.1%} ({rate.low:.1%} to {rate.high:.1%})"
        yield Figure(what, measured, data=f"{rate.n} simulated, not trained on")
