"""What the nine features can tell apart, by grouped folds and by the paper's random split."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from PIL import Image

from benchmarks.measuring import Figure, real_data
from fsdist.analysis.studies.prints.running import run_studies
from fsdist.prints.measures import measure_print
from fsdist.simulate.prints.files import subject_prints

_TABLE_2 = ["statistics + quality", "all but pore count", "all nine"]


def _real_table(folder: Path, ppi: int, first_in_name: str) -> pd.DataFrame:
    rows = {
        str(path): {
            "label": "live" if "Live" in path.relative_to(folder).parts else "spoof",
            first_in_name: path.stem.partition("_")[0],
            "ppi": ppi,
            **measure_print(Image.open(path), ppi),
        }
        for path in sorted(folder.rglob("*.png"))
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _simulated_table() -> pd.DataFrame:
    return pd.DataFrame(
        truth._asdict() | measure_print(image, truth.ppi)
        for subject in range(1, 21)
        for truth, image in subject_prints(subject, 0, 10, [500], ["normal"])
    ).set_index("scan")


def _accuracies(table: pd.DataFrame, study: str, protocol: str = "grouped") -> dict[str, str]:
    return {
        row.condition: f"{row.accuracy:.1%} ({row.accuracy_low:.1%} to {row.accuracy_high:.1%})"
        for row in run_studies(table, [study], protocol=protocol).table.itertuples()
    }


def figures() -> Iterator[Figure]:
    table = _simulated_table()
    for condition, accuracy in _accuracies(table, "touches").items():
        yield Figure(f"20 subjects, {condition}", accuracy, data="simulated")
    flattered = _accuracies(table, "touches", "paper")["single frames"]
    yield Figure("20 subjects, single frames, the paper's split", flattered, data="simulated")
    if not (data := real_data()):
        return
    for name, table in {
        "Biometrika": _real_table(data / "prints/biometrika/Training", 500, "finger"),
        "Hi-Scan": _real_table(data / "prints/hiscan", 1000, "subject"),
    }.items():
        accuracies = _accuracies(table, "features")
        for condition in _TABLE_2:
            yield Figure(f"{name}, {condition}", accuracies[condition], data=f"{len(table)} real")
