"""The job that gives each print the spoof paper's nine features."""

from typing import Unpack

from fsdist.locations import Location
from fsdist.prints.measures import METHOD_VERSION, measure_print
from fsdist.runtime.measuring import Step, measure_prints
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store

FEATURES = Step("features", {"method": METHOD_VERSION})


def features(store: Location, **options: Unpack[RunOptions]) -> Summary:
    """Compute the nine features of each print that lacks them."""
    with Run(**options) as run:
        return measure_prints(run, Store.open(store, "prints"), FEATURES, measure_print)
