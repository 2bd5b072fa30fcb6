"""The tutorials, as a reader would follow them. Running this module renews their pictures."""

import contextlib
import re
import shlex
import tempfile
from pathlib import Path

import matplotlib
import pytest
from PIL import Image
from typer.testing import CliRunner

import fsdist
from fsdist.cli import app

TUTORIALS = Path(__file__).parents[2] / "docs/tutorials"


def follow(name):
    """Run a tutorial in the working folder, and return the names of the pictures that it shows."""
    matplotlib.use("agg")
    text = (TUTORIALS / f"{name}.md").read_text(encoding="utf-8")
    names = {"__name__": "__main__"}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line)
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            print(f"$ {line}\n{done.output}")
            assert (program, done.exit_code) == ("fsdist", 0)
    pictures = re.findall(r"^!\[.*\]\((.*)\)$", text, re.MULTILINE)
    assert pictures
    assert all(Path(file).exists() for file in pictures)
    return pictures


@pytest.mark.usefixtures("as_a_reader")
class TestTutorials:
    def test_screening_finds_the_defects_that_it_shows(self):
        follow("screening")
        table = fsdist.query("store", "FROM scans").set_index("scan")
        assert table["accepted"].tolist() == (table["truth"] == "good").tolist()
        assert table.loc["subject-003/scan-3", "defect"] == "shaken"
        assert list(Path("prints").rglob("*.png"))

    def test_spoofs_are_found_in_people_not_trained_on(self):
        follow("spoofs")
        table = fsdist.query("store", "FROM scans WHERE split = 'test'")
        assert (table["prediction"] == table["label"]).mean() > 0.8

    def test_analysis_ends_with_a_store_to_share(self):
        follow("analysis")
        shared = fsdist.query("for-a-colleague", "FROM scans")
        assert set(shared["subject"]) == {"subject-002"}
        assert shared["brightness"].notna().all()


if __name__ == "__main__":
    for page in TUTORIALS.glob("*.md"):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for picture in follow(page.stem):
                image = Image.open(picture).convert("RGB")
                image.thumbnail((900, 760))
                image.quantize(256, Image.Quantize.MAXCOVERAGE).save(TUTORIALS / picture)
