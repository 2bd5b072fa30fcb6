"""Templates, styles and scripts to one file that loads nothing and runs only its own code."""

import base64
import hashlib
import re
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from fsdist.reports.story.wording import counted, percent
from fsdist.text import printable

_STYLES = ("base", "sections", "charts", "table", "viewer")
_SCRIPTS = {
    "basics": ("elements", "formats", "charts"),
    "scans": ("columns", "figures", "state", "marks", "conditions", "search"),
    "sections": (
        *("marking", "threshold", "det", "galleries"),
        *("distributions", "breakdown", "table", "viewer"),
    ),
}


def render_page(context: dict[str, Any]) -> str:
    style = "\n".join(_source(f"styles/{name}.css") for name in _STYLES)
    scripts = [f"{room}/{name}" for room, names in _SCRIPTS.items() for name in names]
    script = "\n".join(_source(f"scripts/{name}.js") for name in (*scripts, "start"))
    policy = (
        f"default-src 'none'; script-src {_fingerprint(script)}; style-src {_fingerprint(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        count="{:,}".format, counted=counted, percent=percent, printable=printable, prose=_prose
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = templates.get_template("page.html")
    return page.render(context, style=style, script=script, policy=policy)


def _prose(text: str) -> Markup:
    """Escape a sentence, and set what it has in backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _fingerprint(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
