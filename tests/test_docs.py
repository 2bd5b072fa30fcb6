"""The docs agree with the code. Running this module renews the page of variables."""

import re
from pathlib import Path

from fsdist.variables import GROUPS

ROOT = Path(__file__).parent.parent
VARIABLES_PAGE = ROOT / "docs/variables.md"


def variables_page():
    lines = [
        "# Result variables",
        "",
        "A number that could not be computed is missing, never zero.",
    ]
    for heading, variables in GROUPS.items():
        lines += ["", f"## {heading}", "", "| Name | Kind | Units | Meaning |", "|---|---|---|---|"]
        for name, _, description, units, kind, *_ in variables:
            lines.append(f"| `{name}` | {kind} | {'' if units == '1' else units} | {description} |")
    return "\n".join(lines) + "\n"


def test_the_page_of_variables_is_current():
    assert VARIABLES_PAGE.read_text(encoding="utf-8") == variables_page()


def test_every_link_between_pages_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        (page, target)
        for page in pages
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for link in links if not (link[0].parent / link[1]).exists()] == []


if __name__ == "__main__":
    VARIABLES_PAGE.write_text(variables_page(), encoding="utf-8")
