import pytest

from cdbn_tracker import TrackerError
from cdbn_tracker.io.clicks import read_clicks


@pytest.mark.parametrize(
    "text",
    [
        "frame,y,x\n0,12.5,40\n3,7,8.25\n",
        "\ufeffFrame;Y;X\r\n0;12,5;40\r\n;;\r\n3;7;8,25\r\n",
        "Clicks of Monday, plate 3\n\n x \tnote\ty\tframe\n40\té\t12.5\t0.0\n8.25\t\t7\t3",
        'frame,y,x,\n"0","12,5","40",\n\n3, 7, 8.25,\n',
    ],
)
def test_spreadsheet_forms(tmp_path, text):
    (tmp_path / "clicks.csv").write_bytes(text.encode())
    assert read_clicks(tmp_path / "clicks.csv") == [(0, 12.5, 40), (3, 7, 8.25)]


def test_a_row_with_a_size_is_a_box_for_the_methods_that_take_one(tmp_path):
    (file := tmp_path / "clicks.csv").write_text("Width;Frame;Y;X;Height\n20,5;0;1;2;30\n;3;7;8;\n")
    assert read_clicks(file, boxes=True) == [(0, 1, 2, 30, 20.5), (3, 7, 8)]
    assert read_clicks(file) == [(0, 1, 2), (3, 7, 8)]
    file.write_text("frame,y,x,width\n0,1,2,30")
    with pytest.raises(TrackerError, match=r"line 2.*height and width"):
        read_clicks(file, boxes=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,row,column\n0,1,2", "no header"),
        ("frame,y,x\n", "no clicks"),
        ("frame,y,x\n0,1,2\n0,,2", "line 3"),
        ("frame,y,x\n0,12,5,40", "more values"),
        ('frame,y,x\n0,"1,024",3', "decimals or thousands"),
        ("frame,y,x,x\n0,1,2,3", "more than one column"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "clicks.csv").write_text(text)
    with pytest.raises(TrackerError, match=message):
        read_clicks(tmp_path / "clicks.csv")
