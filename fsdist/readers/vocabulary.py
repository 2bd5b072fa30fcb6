"""The ways in which databases spell labels, splits, materials and sensors."""

import re
import unicodedata

LABELS = {
    **dict.fromkeys(("live", "alive", "real", "genuine", "bonafide"), "live"),
    **dict.fromkeys(("spoof", "spoofs", "spoofed", "fake", "fakes", "attack", "attacks"), "spoof"),
}

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}

MATERIALS = {
    "bodydouble": "body double",
    "ecoflex": "ecoflex",
    "gelatin": "gelatine",
    "gelatina": "gelatine",
    "gelatine": "gelatine",
    "latex": "latex",
    "liquidecoflex": "liquid ecoflex",
    "modasil": "modasil",
    "oomoo": "oomoo",
    "playdoh": "playdoh",
    "playdough": "playdoh",
    "rtv": "rtv",
    "silgum": "silgum",
    "silicon": "silicone",
    "silicone": "silicone",
    "woodglue": "wood glue",
}

# Those of the LivDet competitions.
SENSORS = {
    name: name
    for name in (
        *("biometrika", "crossmatch", "dermalog", "digitalpersona", "greenbit", "hiscan"),
        *("identix", "italdata", "orcanthus", "sagem", "swipe"),
    )
} | {"digital": "digitalpersona", "orcathus": "orcanthus"}


def squeezed(text: str) -> str:
    """Return `text` without the case, spaces and punctuation that its spellings differ by."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def material_name(text: str) -> str:
    return MATERIALS.get(squeezed(text), " ".join(text.lower().replace("_", " ").split()))
