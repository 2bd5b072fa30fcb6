import pytest

from fsdist.errors import FsdistError
from fsdist.readers.discovery.naming import pattern_fits, print_describer


def describe_prints(scans, root, pattern=None):
    return print_describer(iter(scans), root, pattern)(scans)


def described(scan, root="/data/prints", pattern=None):
    return describe_prints([scan], root, pattern).loc[scan].dropna().to_dict()


@pytest.mark.parametrize(
    ("folder", "told"),
    [
        ("Training/BiometrikaTrain/Live", ("train", "biometrika", "live")),
        ("Testing/BiometrikaTest/Spoof/EcoFlex", ("test", "biometrika", "spoof", "ecoflex")),
        ("Training/Digital_Persona/Fake/Gelatin", ("train", "digitalpersona", "spoof", "gelatine")),
        ("Training/Biometrika/Alive", ("train", "biometrika", "live")),
        ("GreenBit/1_24_0/Fake", (None, "greenbit", "spoof")),
        ("Testing/Hi_Scan/Fake/Play-Doh", ("test", "hiscan", "spoof", "playdoh")),
        ("Testing/Acme/Fake/Wax", ("test", "acme", "spoof", "wax")),
        ("Testing/Live", ("test", None, "live")),
    ],
)
def test_livdet_folders_tell_the_same_wherever_the_source_begins(folder, told):
    columns = zip(("split", "sensor", "label", "material"), told, strict=False)
    expected = {column: value for column, value in columns if value}
    parts = folder.split("/")
    for cut in range(len(parts) + 1):
        root = "/".join(["/data/LivDet2015", *parts[:cut]])
        assert described("/".join([*parts[cut:], "1_1"]), root) == expected


def test_an_unknown_sensor_has_one_name_in_both_splits():
    scans = ["Training/AcmeTrain/Live/1", "Testing/Acme_Test/Live/1", "Testing/ACME/Fake/Wax/1"]
    table = describe_prints(scans, "/data")
    assert set(table["sensor"]) == {"acme"}
    assert table["material"].dropna().tolist() == ["wax"]


@pytest.mark.parametrize(
    ("root", "scan"),
    [
        ("/home/test/prints", "Live/1"),
        ("/tmp/my_test", "Live/1"),
        ("/data/fake", "Live/1"),
        ("/data", "subject-07/Live/1"),
        ("/data", "Live/anna/1"),
        ("/data", "Holdout/Live/1"),
    ],
)
def test_other_folders_tell_nothing(root, scan):
    assert described(scan, root) == {"label": "live"}


@pytest.mark.parametrize("other", ["Bolt", "GreenBit"])
def test_an_unknown_folder_beside_another_is_a_sensor(other):
    table = describe_prints(["Acme/Live/1", f"{other}/Live/1"], "/data")
    assert table["sensor"].tolist() == ["acme", other.lower()]


def test_many_unknown_folders_are_people_and_not_sensors():
    table = describe_prints([f"{letter}nna/Live/1" for letter in "abcdefghij"], "/data")
    assert list(table) == ["label"]


def test_a_pattern_gives_fields_and_keeps_zeros():
    found = described("Live/007_R1_2", pattern="{Subject:d}_{finger}_{frame}.png")
    assert found == {"label": "live", "subject": "007", "finger": "R1", "frame": 2}


def test_a_pattern_may_reach_into_folders_and_overrules_them():
    found = described("Live/anna/fake-1", pattern="{subject}/{label}-{}")
    assert found == {"label": "spoof", "subject": "anna"}


def test_a_name_that_does_not_fit_has_no_fields():
    table = describe_prints(["1_2", "odd"], "/data", "{subject}_{finger}")
    assert table["subject"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("subject", "no field"),
        ("{a:nonsense}", "cannot be used"),
    ],
)
def test_a_useless_pattern_is_refused(pattern, cause):
    with pytest.raises(FsdistError, match=cause):
        described("1_2", pattern=pattern)


def test_a_part_is_described_as_it_is_among_all():
    describe = print_describer(["Acme/Live/1", "Other/Live/1"], "/data")
    assert describe(["Acme/Live/1"])["sensor"].tolist() == ["acme"]
    assert list(map(pattern_fits("{a}_{b}"), ["x/1_2", "12"])) == [True, False]
