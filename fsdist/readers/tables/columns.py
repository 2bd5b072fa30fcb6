"""Columns of text as users typed them, to columns with the right name, kind and spelling."""

import re
import unicodedata
from collections.abc import Callable

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.readers.limits import MAX_TABLE_COLUMNS
from fsdist.readers.vocabulary import LABELS, SENSORS, SPLITS, material_name, squeezed
from fsdist.variables import RESERVED, VARIABLES

CLASH_PREFIX = "user_"

_NO_VALUE = {"NA", "N/A", "n/a", "#N/A", "#DIV/0!", "#VALUE!", "NaN", "nan", "NULL", "null"}
_NO_NUMBER = {"-", "–", "?", "None"}  # noqa: RUF001
_NO_MATERIAL = {"", "none", "na", *(word for word, label in LABELS.items() if label == "live")}

# East Asian keyboards type full-width digits and signs.
_AS_ASCII = {ord(sign) + 0xFEE0: sign for sign in "0123456789+-.,"} | {ord("\N{MINUS SIGN}"): "-"}
_TRUTHS = {"true": True, "false": False}

_INFINITY = r"[+-]?(?i:inf|infinity)"
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_PADDED_OR_LONG = r"[+-]?(?:0\d.*|\d{16,})|\+.*|\d+[eE]\d+"  # 007, +4917, 12E3 and long IDs
_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


def column_name(heading: str) -> str:
    """Return a name that zarr, netCDF and SQL can all hold, in our spelling if we know it."""
    name = " ".join(unicodedata.normalize("NFC", heading).split())
    name = re.sub(r"[/\\\x00-\x1f\x7f-\x9f]|^\W+", "_", name)
    name = re.sub("^_", CLASH_PREFIX, name)  # the store's own columns start so
    return name.lower() if name.lower() in VARIABLES else name


def check_header(names: list[str]) -> None:
    if len(names) > MAX_TABLE_COLUMNS:
        raise FsdistError(f"{len(names):,} columns is past the limit of {MAX_TABLE_COLUMNS:,}.")
    lowered = [name.lower() for name in names if name]
    if twice := next((name for name in lowered if lowered.count(name) > 1), None):
        raise FsdistError(f"two columns are called {twice}. Rename one.")


def unreserved(name: str) -> str:
    """Keep a user's column apart from a result, or a dimension of the maps, of the same name."""
    return CLASH_PREFIX + name if name in RESERVED or name in ("x", "y") else name


def typed_columns(table: pd.DataFrame, guess: bool = True) -> pd.DataFrame:
    """Give the columns that fsdist knows their kind, and with `guess` all other columns of text.

    Errors name a row by its index.
    """
    typed = {}
    for heading, text in table.items():
        name = unreserved(str(heading))
        if name in typed:
            raise FsdistError(f"Two columns would be called {name}. Rename one.")
        typed[name] = _typed(name, text) if guess or name in VARIABLES else text
    return pd.DataFrame(typed, index=table.index)


def _typed(name: str, text: pd.Series) -> pd.Series:
    if name not in VARIABLES:
        words = text.mask(text.isin(_NO_VALUE)).str.lower()
        if words.notna().any() and words.dropna().isin(_TRUTHS).all():
            return words.map(_TRUTHS).astype("boolean")
        numbers = _numbers(text, identifiers=True)
        return text if numbers is None else numbers
    if VARIABLES[name].kind == "number":
        return _required_numbers(name, text.str.replace(r"(?i)\s*[dp]pi$", "", regex=True))
    spell = _SPELLINGS.get(name)
    text = text.str.normalize("NFC")  # so that a subject typed on macOS is the same person
    if spell is None:
        return text
    text = text.mask(text.isin(_NO_VALUE | _NO_NUMBER))
    return text.map({value: spell(value) for value in text.dropna().unique()}).astype("str")


def _material(text: str) -> str | None:
    return None if squeezed(text) in _NO_MATERIAL else material_name(text)


# Other labels and splits stay, in lower case: OCT scans are labelled good and bad, for one.
_SPELLINGS: dict[str, Callable[[str], str | None]] = {
    "label": lambda text: LABELS.get(squeezed(text), text.lower()),
    "split": lambda text: SPLITS.get(squeezed(text), text.lower()),
    "sensor": lambda text: SENSORS.get(squeezed(text), text),
    "material": _material,
}


def _numbers(text: pd.Series, *, identifiers: bool) -> pd.Series | None:
    """Return the column as numbers if all of it is. With `identifiers`, 007 is not one."""
    text = text.mask(text.isin(_NO_VALUE | _NO_NUMBER))
    if not text.dropna().str.isascii().all():
        text = text.str.translate(_AS_ASCII)
    given = text.dropna()
    commas = given[given.str.contains(",", regex=False)]
    if len(commas) and (
        given.str.contains(".", regex=False).any() or commas.str.fullmatch(_THOUSANDS).all()
    ):
        return None  # 1,200 may be a thousand times 1.2
    given = given.str.replace(",", ".")
    finite = given.str.fullmatch(_NUMBER)
    if not (finite | (identifiers and finite.any() and given.str.fullmatch(_INFINITY))).all():
        return None
    if identifiers and (given.empty or given[finite].str.fullmatch(_PADDED_OR_LONG).any()):
        return None
    numbers = text.str.replace(",", ".").astype("float64")
    if identifiers and given.nunique() != numbers.nunique() and _look_like_versions(given):
        return None
    return numbers


def _look_like_versions(given: pd.Series) -> bool:
    """1.1 beside 1.10 are two things, and would become one number."""
    decimals = given[given.str.contains(r"\.\d*[1-9]")]
    return decimals.nunique() != decimals.astype("float64").nunique()


def _required_numbers(name: str, text: pd.Series) -> pd.Series:
    numbers = _numbers(text, identifiers=False)
    given = text.mask(text.isin(_NO_VALUE | _NO_NUMBER)).dropna()
    if numbers is None:
        wrong = given[~given.str.fullmatch(_NUMBER)]
    elif name == "ppi":
        wrong = text[(numbers <= 0) | text.str.fullmatch(_THOUSANDS) & (numbers < 10)]
    else:
        return numbers
    if numbers is not None and wrong.empty:
        return numbers
    kind = "a positive number" if name == "ppi" else "a number"
    raise FsdistError(
        f"{name} is {wrong.iloc[0]!r} for {wrong.index[0]}. "
        f"Write {kind}, without units or thousands separators."
    )
