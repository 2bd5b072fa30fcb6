"""TOML files that users write, checked against a model."""

import tomllib
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from fsdist.errors import FsdistError
from fsdist.locations import Location, read_file

Model = TypeVar("Model", bound=BaseModel)


def read_toml(location: Location, model: type[Model]) -> Model:
    """Read `location` as a `model`, naming each key that is wrong."""
    try:
        return model.model_validate(tomllib.loads(read_file(location).decode("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise FsdistError(f"{location} is not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        # The values stay out of the message, since a config may hold a secret.
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'file'}: "
            + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        )
        raise FsdistError(f"{location}: {'; '.join(problems)}") from None
