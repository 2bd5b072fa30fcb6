"""The scanner profile that a store remembers. Pydantic is slow to load, and queries do without."""

from typing import TYPE_CHECKING, Any

from fsdist.errors import FsdistError
from fsdist.store.digests import digest_of
from fsdist.store.documents import Document, read_document
from fsdist.store.folder import Store

if TYPE_CHECKING:
    from fsdist.profile.layout import FileLayout
    from fsdist.profile.scanner import Scanner

SCANNER_FILE = "scanner.json"
DEFAULT_OPTICS = "oct-finger"
_CURE = "Give the profile again, with `fsdist screen STORE --scanner PROFILE`."


class ProfileLost(FsdistError):
    def __init__(self, store: Store) -> None:
        super().__init__(f"{store.url}/{SCANNER_FILE} is missing or damaged. {_CURE}")


def scanner_document(store: Store) -> Document | None:
    """Return the store's profile with the digests of its parts, if it was given one."""
    try:
        document = read_document(store, SCANNER_FILE, _CURE)
    except FsdistError:
        raise ProfileLost(store) from None
    if document and not {"profile", "optics"} <= document.keys():
        raise ProfileLost(store)
    return document


def document_of(scanner: "Scanner", from_header: bool = False) -> Document:
    return {
        "profile": scanner.model_dump(mode="json", exclude_unset=True),
        "optics": optics_of(scanner),
        "thresholds": thresholds_of(scanner),
        "from_header": from_header,
    }


def scanner_in(store: Store, document: Document | None) -> "Scanner | None":
    from fsdist.profile.scanner import Scanner

    if document is None:
        return None
    try:
        scanner = Scanner.model_validate(document["profile"])
    except ValueError:
        raise ProfileLost(store) from None
    if optics_of(scanner) != document["optics"]:  # format 1 has no other checksum
        raise ProfileLost(store)
    return scanner


def stored_scanner(store: Store) -> "Scanner | None":
    return scanner_in(store, scanner_document(store))


def stored_optics(store: Store) -> str:
    return (scanner_document(store) or {}).get("optics", DEFAULT_OPTICS)


def layout_of(scanner: "FileLayout | None") -> dict[str, Any]:
    """Return the keys of a profile that say how files are read, where they are not the default."""
    from fsdist.profile.layout import FileLayout

    keys = set(FileLayout.model_fields)
    return scanner.model_dump(mode="json", include=keys, exclude_defaults=True) if scanner else {}


def optics_of(scanner: "Scanner") -> str:
    """Name the facts that measurements depend on: all but thresholds and the file layout."""
    from fsdist.profile.layout import FileLayout
    from fsdist.profile.scanner import BUILT_IN

    other = {"thresholds", *FileLayout.model_fields}
    facts, default = (
        profile.model_dump(mode="json", exclude=other, exclude_defaults=True)
        for profile in (scanner, BUILT_IN[DEFAULT_OPTICS])
    )
    return DEFAULT_OPTICS if facts == default else digest_of(facts)


def thresholds_of(scanner: "Scanner | None") -> str:
    """Name the limits behind a verdict."""
    from fsdist.profile.scanner import BUILT_IN

    return digest_of((scanner or BUILT_IN[DEFAULT_OPTICS]).thresholds.model_dump())
