"""The scanner profile that a store remembers."""

from typing import TYPE_CHECKING, Any

from fsdist.store.digests import digest_of
from fsdist.store.folder import Store

if TYPE_CHECKING:
    from fsdist.profile.scanner import Scanner

_KEY = "scanner.json"
_DEFAULT_OPTICS = "oct-finger"


def stored_scanner(store: Store) -> "Scanner | None":
    """Return the store's profile, or None if it was never given one."""
    from fsdist.profile.scanner import Scanner  # pydantic is slow to load, and queries do without

    document = store.read_json(_KEY)
    return Scanner.model_validate(document["profile"]) if document else None


def remember_scanner(store: Store, scanner: "Scanner") -> None:
    profile = scanner.model_dump(mode="json", exclude_unset=True)
    store.write_json(_KEY, {"profile": profile, "optics": optics_of(scanner)})


def stored_optics(store: Store) -> str:
    document = store.read_json(_KEY)
    return document["optics"] if document else _DEFAULT_OPTICS


def layout_of(scanner: "Scanner | None") -> dict[str, Any]:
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
        for profile in (scanner, BUILT_IN[_DEFAULT_OPTICS])
    )
    return _DEFAULT_OPTICS if facts == default else digest_of(facts)
