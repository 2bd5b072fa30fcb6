"""What a store is told about the measures whose rows it keeps, where the registry does not say."""

from collections.abc import Mapping
from typing import NamedTuple

from fsdist.store.documents import read_document, write_document
from fsdist.store.folder import TWIN, Store
from fsdist.variables.variable import Variable

STEPS_FOLDER = "measures"


class Step(NamedTuple):
    variables: Mapping[str, Variable] = {}
    auxiliary: bool = False
    """It only serves another job, so it is never pending, and that job reports its failures."""
    own: bool = False
    """It is a user's own, and has no bearing on the verdict."""


def step_files(store: Store) -> list[str]:
    keys = {key.removesuffix(TWIN) for key in store.keys(STEPS_FOLDER)}
    return sorted(key for key in keys if key.endswith(".json") and "/." not in key)


def described_steps(store: Store) -> dict[str, Step]:
    steps = {}
    for key in step_files(store):
        if document := read_document(store, key, "Run `fsdist verify`, and then that step."):
            variables = (Variable(**v | {"dims": tuple(v["dims"])}) for v in document["variables"])
            name = key.removeprefix(f"{STEPS_FOLDER}/").removesuffix(".json")
            steps[name] = Step(
                {v.name: v for v in variables}, document["auxiliary"], document["own"]
            )
    return steps


def describe_step(store: Store, name: str, step: Step) -> None:
    variables = [variable._asdict() for variable in step.variables.values()]
    write_document(store, f"{STEPS_FOLDER}/{name}.json", step._asdict() | {"variables": variables})
