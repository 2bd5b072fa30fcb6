"""A model as one safetensors file: arrays and JSON, and nothing that could run."""

import json
from collections.abc import Mapping

import numpy as np
import safetensors.numpy
import xxhash
from pydantic import ValidationError

from fsdist.errors import FsdistError
from fsdist.liveness.card import Card
from fsdist.liveness.checks import Checks
from fsdist.liveness.classifiers import CLASSIFIERS
from fsdist.liveness.detector import Calibration, Detector, Scaling
from fsdist.liveness.familiarity import Familiar
from fsdist.liveness.model import Model
from fsdist.locations import Location, filesystem, read_file, write_file

FORMAT = "fsdist-model"
FORMAT_VERSION = 2
_READABLE_VERSIONS = ("1", "2")  # the first has no checks

_MOST_BYTES = 2**30
_DIGEST_BYTES = 16
_SHARED_AXES = {"centre": ("features",), "scale": ("features",), "threshold": (), "slope": ()}

Arrays = Mapping[str, np.ndarray]


def save_model(model: Model, location: Location) -> None:
    arrays, card = _arrays_of(model), model.card.model_dump_json()
    metadata = {
        "format": FORMAT,
        "version": str(FORMAT_VERSION),
        "card": card,
        "checksum": _checksum(arrays, card),
    }
    write_file(location, safetensors.numpy.save(arrays, metadata))


def read_model(location: Location) -> Model:
    """Read a model, and check everything that scoring relies on."""
    fs, path = filesystem(location)
    if fs.isfile(path) and fs.size(path) > _MOST_BYTES:
        raise FsdistError(f"{location} is larger than 1 GiB, so it is not a model.")
    content = read_file(location)
    metadata = _metadata_of(content)
    if metadata.get("format") != FORMAT:
        raise FsdistError(f"{location} is not a model. Make one with `fsdist train`.")
    if metadata.get("version") not in _READABLE_VERSIONS:
        raise FsdistError(
            f"{location} has model format {metadata.get('version')}, and this fsdist reads up to "
            f"{FORMAT_VERSION}. Upgrade fsdist, or train the model again."
        )
    try:
        arrays = safetensors.numpy.load(content)
        if _checksum(arrays, metadata["card"]) != metadata["checksum"]:
            raise ValueError("it fails its checksum")
        return _model_of(Card.model_validate_json(metadata["card"]), arrays)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, ('card', *first['loc'])))}: {first['msg']}"
    except KeyError as error:
        cause = f"it lacks {error}"
    except (ValueError, TypeError, safetensors.SafetensorError) as error:
        cause = str(error)
    raise FsdistError(f"{location} is damaged ({cause}). Copy it again, or train a new model.")


def require_room_for_model(location: Location) -> None:
    """Refuse, before the work of training, to replace anything but an earlier model."""
    fs, path = filesystem(location)
    if fs.isdir(path):
        raise FsdistError(f"{location} is a folder, but a model is one file. Name the file.")
    if (
        fs.isfile(path)
        and fs.size(path)
        and FORMAT.encode() not in _header_of(fs.head(path, 2**20))
    ):
        raise FsdistError(f"{location} exists and is not a model. Name another file.")


def model_digest(model: Model) -> str:
    return _checksum(_arrays_of(model), model.card.model_dump_json())


def _header_of(content: bytes) -> bytes:
    return content[8 : 8 + int.from_bytes(content[:8], "little")] if content[8:9] == b"{" else b""


def _metadata_of(content: bytes) -> dict[str, str]:
    """The library reads metadata from local files alone, and a model may lie on S3."""
    try:
        return dict(json.loads(_header_of(content))["__metadata__"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}


def _checksum(arrays: Arrays, card: str) -> str:
    hasher = xxhash.xxh3_128(card.encode())
    for name, array in sorted(arrays.items()):
        hasher.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        hasher.update(array.tobytes())
    return hasher.hexdigest()


def _arrays_of(model: Model) -> dict[str, np.ndarray]:
    digests = np.frombuffer(bytes.fromhex("".join(sorted(model.trained_on))), np.uint8)
    parts: dict[str, Arrays] = {"network": model.network}
    for name, detector in model.detectors.items():
        parts[name] = {
            **detector.weights,
            **detector.scaling._asdict(),
            **detector.calibration._asdict(),
        }
    parts |= {name: check._asdict() for name, check in model.checks._asdict().items() if check}
    return {"trained_on": digests.reshape(-1, _DIGEST_BYTES)} | {
        f"{part}.{name}": np.array(array, order="C")
        for part, arrays in parts.items()
        for name, array in arrays.items()
    }


def _model_of(card: Card, arrays: Arrays) -> Model:
    def part(prefix: str) -> dict[str, np.ndarray]:
        return {
            name.removeprefix(prefix): array
            for name, array in arrays.items()
            if name.startswith(prefix)
        }

    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("it holds numbers that are not finite")
    digests = arrays["trained_on"].reshape(-1, _DIGEST_BYTES)
    return Model(
        card,
        {name: _detector_of(card, name, part(f"{name}.")) for name in card.settings},
        frozenset(digest.tobytes().hex() for digest in digests),
        part("network."),
        Checks._make(_check_of(name, part(f"{name}.")) for name in Checks._fields),
    )


def _check_of(name: str, arrays: Arrays) -> Familiar | None:
    if not arrays:
        return None
    centre, scale, axes, limit = (arrays[field] for field in Familiar._fields)
    fits = axes.ndim == 2 and centre.shape == scale.shape == axes.shape[1:] and limit.shape == ()
    if not fits or (scale <= 0).any() or limit <= 0:
        raise ValueError(f"its check of {name} prints has a wrong shape or scale")
    return Familiar(centre, scale, axes, float(limit))


def _detector_of(card: Card, part: str, arrays: Arrays) -> Detector:
    own_axes = CLASSIFIERS[card.classifier].axes
    lengths = {"features": card.features.length}
    for name, axes in {**_SHARED_AXES, **own_axes}.items():
        shape = arrays[name].shape
        wanted = tuple(lengths.setdefault(axis, n) for axis, n in zip(axes, shape, strict=False))
        if (
            len(shape) != len(axes)
            or shape != wanted
            or 0 in shape
            or arrays[name].dtype.kind != "f"
        ):
            raise ValueError(f"{part}.{name} has the wrong shape or type")
    if (arrays["scale"] <= 0).any() or arrays["slope"] <= 0:
        raise ValueError(f"a scale of {part} is not positive")
    return Detector(
        card.classifier,
        card.settings[part],
        Scaling(arrays["centre"], arrays["scale"]),
        {name: arrays[name] for name in own_axes},
        Calibration(float(arrays["threshold"]), float(arrays["slope"])),
    )
