"""What a store remembers as JSON. Each document has a checksum and a twin, as records do."""

import json
from contextlib import suppress
from typing import Any

from fsdist.errors import FsdistError
from fsdist.store.digests import digest_of
from fsdist.store.folder import TWIN, Store

Document = dict[str, Any]


def read_document(store: Store, key: str, cure: str) -> Document | None:
    """Return the document at `key`, or None if there is none."""
    damaged = False
    for name in (key, key + TWIN):
        if (content := store.read_if_there(name)) is not None:
            if document := _sound(content):
                return document
            damaged = True
    if damaged:
        raise FsdistError(f"{store.url}/{key} is damaged. {cure}")
    return None


def write_document(store: Store, key: str, document: Document) -> None:
    """Write `document`, unless it is there already."""
    content = json.dumps(document | {"checksum": digest_of(document)}, indent=2).encode()
    if store.read_if_there(key) != content:
        store.create()
        for name in (key + TWIN, key):
            store.write(name, content)


def check_twins(store: Store, key: str) -> dict[str, bytes | None]:
    """Return the copies of a document that are damaged or gone, each with what would mend it."""
    copies = {name: store.read_if_there(name) for name in (key, key + TWIN)}
    good = next((content for content in copies.values() if content and _sound(content)), None)
    if copies[key + TWIN] is None:  # as in format 1
        del copies[key + TWIN]
        if copies[key] is None:
            return {}
    return {name: good for name, content in copies.items() if not _sound(content or b"")}


def _sound(content: bytes) -> Document | None:
    with suppress(ValueError, AttributeError, TypeError):
        document = json.loads(content)
        if document.pop("checksum", None) in (None, digest_of(document)):
            return document
    return None
