"""TOML files that users write, checked against a model."""

import tomllib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fsdist.errors import FsdistError
from fsdist.locations import Location, read_file

Model = TypeVar("Model", bound=BaseModel)


def read_toml(
    location: Location, model: type[Model], defaults: Mapping[str, Any] | None = None
) -> Model:
    """Read `location` as a `model`, naming each key that is wrong."""
    try:
        document = tomllib.loads(read_file(location).decode("utf-8-sig"))
        return model.model_validate({**(defaults or {}), **document})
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
