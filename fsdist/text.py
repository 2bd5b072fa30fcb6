"""Users' text, made safe to show."""

import re

# Control characters, and those that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    """Spell out whatever in `value` a terminal or a browser would obey."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))
