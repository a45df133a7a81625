"""Layouts, click lists and settings files for a plate, as people save them."""

import json

import pytest

from cdbn_tracker import Settings, TrackerError
from cdbn_tracker.io.clicks import read_clicks, read_plate_clicks
from cdbn_tracker.io.layouts import read_layout
from cdbn_tracker.io.settings_file import save_settings, settings_from
from cdbn_tracker.wells import Place

A1, B2, B2_2 = PLACES = [
    Place("screen", well, site, f"{well}_s{site}")
    for well, site in (("A01", "1"), ("B02", "1"), ("B02", "2"))
]


@pytest.fixture
def sheet(tmp_path):
    def sheet(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return tmp_path / "sheet.csv"

    return sheet


@pytest.mark.parametrize(
    "text",
    [
        "well,drug,dose_µM\nA01,DMSO,0\nB02,Noc,0.5\nH12,Noc,5\n",
        "\ufeffWell;Drug;Dose_µM\r\na1;DMSO;0\r\n;;\r\nb2;Noc;0,5\r\n",
        "Plate 3, well by well\n\nDRUG\tWELL\tdose_µM\t\nDMSO \t A 1\t0\t\nNoc\tB002\t0.5",
        'plate,well,drug,dose_µM\nBC123,A1,DMSO,0\nBC123,B2,Noc,"0,5"\nBC123,B2,Noc,"0,5"\n',
        "plate,well,drug,dose_µM\nScreen,A1,DMSO,0\nscreen,B2,Noc,0.5\nother,B2,Taxol,1\n",
        "Row,Column,drug,dose_µM\nA,1,DMSO,0\n2,2,Noc,0.5\n",
        "Monday\nDrug;1;2;3\nA;DMSO;;\nB;;Noc;\n\ndose_µM;1;2;3\nA;0\nb;;0,5\n",
    ],
)
def test_forms_of_a_layout(sheet, text):
    layout = read_layout(sheet(text), PLACES)
    assert layout.columns == ("drug", "dose_µM")
    assert list(map(layout.of, PLACES)) == [["DMSO", "0"], ["Noc", "0.5"], ["Noc", "0.5"]]


@pytest.mark.parametrize("dose", ["1250,5", "1.250,5", "1\u00a0250,5", "1,250.5", "1'250.5"])
def test_numbers_among_words(sheet, dose):
    layout = read_layout(sheet(f"well;dose\nA1;control\nB2;{dose}"), PLACES)
    assert [layout.of(A1), layout.of(B2)] == [["control"], ["1250.5"]]


def test_conditions_stay_as_typed(sheet):
    layout = read_layout(
        sheet('well;id;pair\n352;007;1,2 mix\ndish;NA;"a;b"\n'),
        places := [Place("p", "W00352", "", "W00352"), Place("p", "", "", "Dish")],
    )
    assert list(map(layout.of, places)) == [["007", "1,2 mix"], ["NA", "a;b"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("place,drug\nA1,x", "no header"),
        ("well,drug\nA1,x\nA01,y", "line 3 gives A01_s1 a second drug"),
        ("well,drug\nAO1x,x", "line 2: 'AO1x' is neither"),
        ("well,drug\nH12,x", "names none of the movies"),
        ("well,drug\n,x", "line 2 names no well"),
        ("well,dose\nA1,0,5", "more values"),
        ('well,dose\nA1,"1,000"', "decimals or thousands"),
        ("well;dose\nA1;0,5\nB2;1.000", "line 3.*decimals or thousands"),
        ("well,drug,Drug\nA1,x,y", "more than one column named drug"),
        ("well,,drug\nA1,x,y", "without a name"),
        ("well,dose\nA1,5 µM", "line 2 has letters that are not UTF-8"),
    ],
)
def test_faults_of_a_layout(sheet, text, message):
    with pytest.raises(TrackerError, match=message):
        read_layout(sheet(text, "cp1252"), PLACES)


@pytest.mark.parametrize(
    "text",
    [
        "well,site,frame,y,x\nA01,1,0,12.5,40\nB02,2,3,7,8\n",
        "\ufeffMy clicks\r\n\r\nWELL;Site;Frame;Y;X\r\na1;;0;12,5;40\r\n;;;;\r\nb2;s02;3;7;8\r\n",
        "movie,frame,y,x\na01_s1,0,12.5,40\nB02_s2,3,7,8\n",
    ],
)
def test_forms_of_a_click_list(sheet, text):
    assert read_plate_clicks(sheet(text), PLACES) == {A1: [(0, 12.5, 40)], B2_2: [(3, 7, 8)]}
    with pytest.raises(TrackerError, match="more than one well"):
        read_clicks(sheet(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,y,x\n0,1,2", "names no well"),
        ("well,frame,y,x\nB2,0,1,2", "B02 has 2 movies. Add a site"),
        ("well,frame,y,x\nC2,0,1,2", "no movie for C02"),
    ],
)
def test_faults_of_a_click_list(sheet, text, message):
    with pytest.raises(TrackerError, match=message):
        read_plate_clicks(sheet(text), PLACES)


def test_settings_are_kept_but_for_those_of_one_movie(tmp_path, result):
    tuned = {"channel": 1, "z": 2, "diameter": 30, "sensor": "geminin:0", "fine_tune": False}
    file = save_settings(Settings(**tuned, position=3, device="cpu"), tmp_path / "mine.json")
    assert settings_from(file) == Settings(**tuned)
    assert settings_from(file, channel=2).channel == 2
    assert settings_from(result.save(tmp_path / "out")) == Settings(channel=0)
    with pytest.raises(TrackerError, match="file of their own"):
        save_settings(Settings(), tmp_path / "out" / "run.json")
    for content, said in (
        ([], "not a settings"),
        ({"chanel": 1}, "no setting"),
        ({"seed": "1"}, "cannot be '1'"),
    ):
        file.write_text(json.dumps(content))
        with pytest.raises(TrackerError, match=said):
            settings_from(file)
