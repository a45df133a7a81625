from dataclasses import replace
from xml.etree import ElementTree

import geff
import numpy as np
import pytest
import tifffile
from geff.convert import from_trackmate_xml_to_geff
from geff.validate.data import ValidationConfig

from cdbn_tracker import Review, TrackerError, track

NAME = '=1+1 <b>"é" & $x^$\x01'


@pytest.fixture(scope="module")
def gappy(movie):
    """Cell 1 is unseen in frame 4, and its daughter 3 in her first frame."""
    review = Review(movie, pixel_size=0.5, interval=30)
    review.click((0, 60, 60))
    review.delete(1, 4)
    review.delete(3, 10)
    result = review.result()
    run = result.run | {
        "channel_names": [NAME],
        "movie": result.run["movie"] | {"path": f"/{NAME}"},
    }
    return replace(result, run=run)


def divisions(graph, frame):
    return [graph.nodes[node][frame] for node, count in graph.out_degree if count == 2]


def test_the_challenge_folder_has_no_gaps(gappy, tmp_path):
    folder = gappy.save(tmp_path, export="ctc") / "ctc"
    rows = np.loadtxt(folder / "res_track.txt", int).tolist()
    assert rows == [[1, 0, 3, 0], [2, 10, 19, 4], [3, 11, 19, 4], [4, 5, 9, 1]]
    masks = tifffile.imread(sorted(folder.glob("mask*.tif")))
    for frame, mask in enumerate(masks):
        assert set(mask.flat) - {0} == {n for n, first, last, _ in rows if first <= frame <= last}
    assert np.count_nonzero(masks) == gappy.tracks["area_px"].sum()


def test_geff_validates_the_graph(gappy, tmp_path):
    store = gappy.save(tmp_path, export=["GEFF"]) / "tracks.geff"
    checks = ValidationConfig(graph=True, lineage=True, tracklet=True)
    graph, metadata = geff.read(store, data_validation=checks)
    assert (len(graph), divisions(graph, "frame")) == (28, [9])
    assert graph.nodes[9]["state"] == "mitotic"
    assert [axis.scale for axis in metadata.axes] == [30, 0.5, 0.5]
    assert metadata.extra["channel_names"] == [NAME]


def test_anothers_reader_loads_the_trackmate_file(gappy, tmp_path):
    file = gappy.save(tmp_path, export="trackmate") / "trackmate.xml"
    from_trackmate_xml_to_geff(file, tmp_path / "read.geff")
    graph, _ = geff.read(tmp_path / "read.geff")
    assert (len(graph), divisions(graph, "POSITION_T")) == (28, [270])
    assert graph.nodes[0]["POSITION_X"] == gappy.tracks["x"][0] / 2
    assert ElementTree.parse(file).find("*/ImageData").get("filename")[:-1] == NAME[:-1]


@pytest.mark.parametrize(
    ("options", "width", "unit"),
    [
        ({}, 1, "pixel"),
        ({"resolution": (72, 72)}, 1, "pixel"),
        ({"resolution": (100, 100)}, 0.01, "inch"),
        ({"resolution": (4e4, 4e4), "resolutionunit": "centimeter"}, 0.25, "micron"),
        ({"imagej": True, "resolution": (0.004, 0.004), "metadata": {"unit": "nm"}}, 250, "nm"),
        ({"ome": True, "metadata": {"axes": "TYX", "PhysicalSizeX": 0.25}}, 0.25, "micron"),
    ],
)
def test_trackmates_spots_lie_on_the_image_whatever_size_was_given(
    gappy, movie, tmp_path, options, width, unit
):
    tifffile.imwrite(file := tmp_path / "movie.tif", movie, **options)
    run = gappy.run | {"movie": gappy.run["movie"] | {"path": str(file)}}
    folder = replace(gappy, run=run).save(tmp_path / "out", export="trackmate")
    xml = ElementTree.parse(folder / "trackmate.xml")
    assert xml.find("Model").get("spatialunits") == unit
    assert float(xml.find("*/ImageData").get("pixelwidth")) == width
    assert float(xml.find(".//Spot").get("POSITION_X")) == gappy.tracks["x"][0] * width


def test_figures_keep_text_as_text(gappy, tmp_path):
    folder = gappy.save(tmp_path, export="png, svg")
    names = ["cycles", "mitotic-index", "traces", "tree"]
    assert sorted(file.stem for file in (folder / "figures-png").iterdir()) == names
    words = "".join(ElementTree.parse(folder / "figures-svg" / "traces.svg").getroot().itertext())
    assert NAME[:-1] in words


def test_figures_show_the_tables(result):
    traces, tree = result.figure("traces").axes[0], result.figure("tree", "state").axes[0]
    mother = result.tracks.query("track_id == 1")["ch0_mean_corrected"]
    np.testing.assert_array_equal(traces.lines[0].get_xydata(), np.c_[-9:1, mother])
    lanes = [segment[0, 1] for segment in tree.collections[1].get_segments()]
    assert lanes == [0.5] * 10 + [0] * 10 + [1] * 10
    with pytest.raises(TrackerError, match="The figures are"):
        result.figure("pie")


@pytest.mark.parametrize("kind", ["ctc", "geff", "trackmate", "svg"])
def test_an_empty_result_exports(movie, tmp_path, kind):
    assert len(list(track(movie, []).save(tmp_path, export=kind).iterdir())) == 7


def test_saving_again_keeps_exports_in_step_and_spares_other_files(gappy, result, tmp_path):
    gappy.save(tmp_path, export="ctc")
    with pytest.warns(UserWarning, match="is kept in"):
        result.save(tmp_path, overwrite=True)
    assert len(np.loadtxt(tmp_path / "ctc" / "res_track.txt")) == 3
    result.save(tmp_path, overwrite=True, export="trackmate")
    (tmp_path / "trackmate.xml").write_text("mine")
    result.save(tmp_path, overwrite=True)
    with pytest.raises(TrackerError, match="in the way"):
        result.save(tmp_path, overwrite=True, export="trackmate")
    with pytest.raises(TrackerError, match="not 'xlsx'"):
        result.save(tmp_path, overwrite=True, export="xlsx")
    assert (tmp_path / "trackmate.xml").read_text() == "mine"
