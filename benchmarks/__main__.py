"""Run the benchmarks that are named, or all. Each is a module here with a `figures` function."""

import argparse
import importlib
import os
from pathlib import Path

# The targets are for one core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"


def main() -> None:
    known = sorted(
        path.stem
        for path in Path(__file__).parent.glob("[a-z]*.py")
        if "\ndef figures(" in path.read_text(encoding="utf-8")
    )
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    if "FSDIST_TEST_DATA" not in os.environ:
        print("FSDIST_TEST_DATA is not set, so figures on real scans are left out.")
    for name in names:
        print(f"\n## {name}\n\n| What | Measured | Target | Data |\n|---|---|---|---|")
        for figure in importlib.import_module(f"benchmarks.{name}").figures():
            print(f"| {' | '.join(figure)} |", flush=True)


if __name__ == "__main__":
    main()
