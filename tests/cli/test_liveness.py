import json

import numpy as np
from typer.testing import CliRunner

import fsdist
from fsdist.cli import app
from tests.spoof_stores import save, write_database


def test_the_three_commands_print_figures_and_flag_failed_scans(tmp_path, client):
    write_database(tmp_path / "files")
    save(tmp_path / "files", "Testing/Live/9_0", np.zeros((80, 80), np.uint8))
    store, model = str(tmp_path / "store"), str(tmp_path / "model")
    pattern = "{touch}_{frame}"
    fsdist.ingest_prints(tmp_path / "files", store, ppi=500, pattern=pattern, client=client)

    def command(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    trained = command("train", store, model, "--where", "split = 'train'")
    assert (trained.exit_code, "APCER of latex" in trained.stdout) == (0, True)
    assert "flatters" in trained.stderr
    card = json.loads(command("train", store, model, "--json").stdout)["model"]
    assert card["validated_touches"]["accuracy"]["n"] == 12

    detected = command("detect", store, model)
    assert (detected.exit_code, "9_0: the image is blank" in detected.stdout) == (1, True)

    figures = json.loads(command("evaluate", store, "--by", "label", "--json").stdout)
    assert figures["rates"]["no_answer"]["value"] == 1 / 9
    assert figures["by"]["live"]["ferrfake"]["value"] is None
    assert "BPCER20" in command("evaluate", store, "--by", "material").stdout

    command("detect", store, model, "--name", "again")
    scores = "--score", "liveness", "--score", "liveness_again", "--threshold", "liveness=99.9"
    compared = command("evaluate", store, *scores, "--plot", str(tmp_path / "det.png")).stdout
    # Four of five live scans more are refused, as the blank one was an error of both.
    assert "liveness  liveness_again  ACE    +40.0" in compared
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")
    assert figures["curves"]["liveness"]["apcer"] == [1, 0, 0]
