"""TrackMate's XML. Its tracks are whole lineages, and it counts channels from 1."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import pandas as pd

from cdbn_tracker.io.destination import PRODUCT
from cdbn_tracker.io.exports.fiji import Scale, scale_in_fiji
from cdbn_tracker.io.exports.graph import graph
from cdbn_tracker.io.results import Result
from cdbn_tracker.lineage import State

VERSION = "7.11.1"  # of TrackMate, whose layout this follows
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ROWS = "\0"  # where spots or edges go. As elements, they would take much time and memory
INTENSITIES = {
    "mean": "MEAN_INTENSITY",
    "sum": "TOTAL_INTENSITY",
    "max": "MAX_INTENSITY",
    "std": "STD_INTENSITY",
    "mean_corrected": "CORRECTED_MEAN_INTENSITY",
    "sum_corrected": "CORRECTED_TOTAL_INTENSITY",
}
DIMENSIONS = {  # by a part of a feature's name; the first that fits counts
    "POSITION_T": "TIME",
    "POSITION": "POSITION",
    "RADIUS": "LENGTH",
    "AREA": "AREA",
    "INTENSITY": "INTENSITY",
    "QUALITY": "QUALITY",
    "COST": "COST",
    "": "NONE",
}


def write(result: Result, file: Path) -> None:
    nodes, links = graph(result)
    spots = _spots(nodes, result, scale := scale_in_fiji(result))
    edges = pd.DataFrame(links, columns=["SPOT_SOURCE_ID", "SPOT_TARGET_ID"])
    edges["LINK_COST"] = (1 - nodes["confidence"].to_numpy()[links[:, 1]]).round(4)
    edges.index = pd.Index(nodes["lineage_id"].to_numpy()[links[:, 1]])
    linked = edges.index.unique().sort_values()  # a lone spot is on no track
    counts = {"TRACK_INDEX": np.arange(len(linked)), "TRACK_ID": linked}
    tracks = pd.DataFrame(counts | {"NUMBER_SPOTS": edges.groupby(level=0).size() + 1}, linked)

    root = Element("TrackMate", version=VERSION)
    _add(root, "Log").text = _text(f"Written by {PRODUCT} {result.run['product_version']}.")
    model = _add(
        root, "Model", spatialunits=scale.unit, timeunits="min" if result.interval else "frame"
    )
    declarations = _add(model, "FeatureDeclarations")
    for kind, table in (("Spot", spots), ("Edge", edges), ("Track", tracks)):
        _declare(_add(declarations, f"{kind}Features"), table)
    all_spots = _add(model, "AllSpots", nspots=len(spots))
    named = spots.assign(ID=spots.index, name="Cell " + nodes["track_id"].astype(str))
    groups = []
    for frame, rows in named.groupby("FRAME"):
        _add(all_spots, "SpotsInFrame", frame=frame).text = ROWS
        groups.append(("Spot", rows))
    all_tracks, shown = _add(model, "AllTracks"), _add(model, "FilteredTracks")
    for lineage, rows in edges.groupby(level=0):
        _add(all_tracks, "Track", name=f"Lineage {lineage}", **tracks.loc[lineage]).text = ROWS
        groups.append(("Edge", rows))
        _add(shown, "TrackID", TRACK_ID=lineage)
    _settings(_add(root, "Settings"), result, scale)
    _add(root, "GUIState", state="ConfigureViews")
    _add(root, "DisplaySettings").text = "{}"
    indent(root)
    start, *rest = tostring(root, "unicode").split(ROWS)
    with file.open("w", encoding="utf-8") as stream:
        stream.write(f"<?xml version='1.0' encoding='UTF-8'?>\n{start}")
        for (tag, rows), after in zip(groups, rest, strict=True):
            stream.write(f"{_elements(tag, rows)}\n      {after}")


def _spots(nodes: pd.DataFrame, result: Result, scale: Scale) -> pd.DataFrame:
    features = {
        "QUALITY": nodes["confidence"],
        "POSITION_X": nodes["x"] * scale.width,
        "POSITION_Y": nodes["y"] * scale.height,
        "POSITION_Z": 0.0,
        "POSITION_T": nodes["time_min" if result.interval else "frame"].astype(float),
        "FRAME": nodes["frame"],
        "RADIUS": np.sqrt(nodes["area_px"] / np.pi) * scale.width,
        "VISIBILITY": 1,
        "AREA": nodes["area_px"] * scale.width * scale.height,
        "CDBN_TRACK": nodes["track_id"],
    }
    if nodes["state"].notna().all():
        features |= {f"IS_{state.name}": (nodes["state"] == state).astype(int) for state in State}
    for channel in range(len(result.run["channel_names"])):
        for ours, theirs in INTENSITIES.items():
            features[f"{theirs}_CH{channel + 1}"] = nodes[f"ch{channel}_{ours}"]
    return pd.DataFrame(features)


def _declare(parent: Element, table: pd.DataFrame) -> None:
    for feature, dtype in table.dtypes.items():
        name = feature.replace("_", " ").capitalize()
        dimension = next(kind for part, kind in DIMENSIONS.items() if part in feature)
        whole = str(dtype.kind in "iu").lower()
        names = {"feature": feature, "name": name, "shortname": name}
        _add(parent, "Feature", **names, dimension=dimension, isint=whole)


def _settings(settings: Element, result: Result, scale: Scale) -> None:
    """TrackMate does not open a file that lacks the filters, although they are empty."""
    movie = result.run["movie"]
    path = Path(movie["path"] or "")
    image = {"filename": path.name, "folder": path.parent, "nslices": 1, "nframes": movie["frames"]}
    image |= {"width": movie["width"], "height": movie["height"], "voxeldepth": 1.0}
    image |= {"pixelwidth": scale.width, "pixelheight": scale.height}
    image |= {"timeinterval": result.interval or 1.0}
    _add(settings, "ImageData", **image)
    sides = {"x": movie["width"], "y": movie["height"], "z": 1, "t": movie["frames"]}
    ends = {f"{axis}end": side - 1 for axis, side in sides.items()}
    _add(settings, "BasicSettings", **{f"{axis}start": 0 for axis in sides}, **ends)
    _add(
        settings,
        "DetectorSettings",
        DETECTOR_NAME="MANUAL_DETECTOR",
        RADIUS=scale.width * result.run["diameter_px"] / 2,
    )
    _add(settings, "InitialSpotFilter", feature="QUALITY", value=0.0, isabove="true")
    _add(settings, "SpotFilterCollection")
    _add(settings, "TrackerSettings", TRACKER_NAME="MANUAL_TRACKER")
    _add(settings, "TrackFilterCollection")
    analyzers = _add(settings, "AnalyzerCollection")
    for kind in ("Spot", "Edge", "Track"):
        _add(analyzers, f"{kind}Analyzers")


def _add(parent: Element, tag: str, /, **attributes: Any) -> Element:
    return SubElement(parent, tag, {name: _text(value) for name, value in attributes.items()})


def _text(value: object) -> str:
    return NOT_IN_XML.sub("\ufffd", str(value))


def _elements(tag: str, table: pd.DataFrame) -> str:
    """The table holds numbers and our own words, which need no escaping. NaN is left out."""
    columns = (
        [f' {name}="{value}"' if value == value else "" for value in table[name].tolist()]
        for name in table
    )
    return "".join(f"\n        <{tag}{''.join(row)} />" for row in zip(*columns, strict=True))
