"""The figures of a cell-cycle study. They need no display."""

from __future__ import annotations

from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cdbn_tracker.analysis import summaries, tree
from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.analysis.sequences import Spans
from cdbn_tracker.analysis.study import Tables
from cdbn_tracker.analysis.views import COLOURS, default_measure, measures
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.lineage import Fate
from cdbn_tracker.settings import Settings

BLUE, GREY = "#0072b2", "#999999"
FEWEST = 0.25  # the share of the cells that a median must rest on
MOST_VECTORS = 5000  # lines, beyond which a drawing goes into an SVG as an image
MOST_TRACES = 400  # that are drawn one by one


class Subject(NamedTuple):
    tracks: pd.DataFrame
    cells: pd.DataFrame
    run: dict[str, Any]
    column: str | None

    @property
    def clock(self) -> Clock:
        """In the unit of the time axes."""
        times, step = minutes = Clock.of_run(self.run)
        return Clock(times / 60, step / 60) if minutes.is_known else Clock.even(len(times), 1)

    @property
    def unit(self) -> str:
        return "h" if Clock.of_run(self.run).is_known else "frames"

    @property
    def measure(self) -> str:
        """The chosen column if it holds numbers, or else the usual one."""
        usual = default_measure(Settings(**self.run["settings"]))
        return self.column if self.column in measures(self.tracks) else usual

    def label(self) -> str:
        channel, _, rest = self.measure.removeprefix("ch").partition("_")
        if not channel.isdecimal():
            return self.measure
        name = "".join(filter(str.isprintable, self.run["channel_names"][int(channel)]))
        return f"{name or f'Channel {channel}'}, {rest.replace('_', ' ')}".replace("$", r"\$")


def draw(
    name: str,
    tables: Tables,
    run: dict[str, Any],
    column: str | None = None,
    size: tuple[float, float] | None = None,
) -> Figure:
    """`size` is in inches."""
    if name not in FIGURES:
        raise TrackerError(f"The figures are {', '.join(FIGURES)}; not {name!r}.")
    if column not in (None, "state", "phase", *measures(tables.tracks)):
        raise TrackerError(f"A figure shows state, phase or a measurement, and not {column!r}.")
    lanes = np.count_nonzero(~tables.cells["division_seen"]) if name == "tree" else 0
    figure = Figure(size or (6.4, np.clip(lanes / 14, 4, 16)), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    if missing := FIGURES[name](axes, Subject(*tables, run, column)):
        axes.set_axis_off()
        axes.text(0.5, 0.5, missing, ha="center", transform=axes.transAxes)
    return figure


def save_figure(figure: Figure, file: Path | IO[bytes], kind: str, dpi: float = 200) -> None:
    with rc_context({"svg.fonttype": "none"}):  # so that the words can be edited
        figure.savefig(file, format=kind, dpi=dpi)


def _traces(axes: Axes, subject: Subject) -> str | None:
    """Each mother up to her division, and each daughter from it."""
    tracks, cells, clock = subject.tracks, subject.cells.set_index("track_id"), subject.clock
    own = cells.loc[tracks["track_id"]].set_index(tracks.index)
    sides = (own["last_frame"][own["division_seen"]], own["first_frame"][own["birth_seen"]] - 1)
    if sides[0].empty:
        return "No division has been seen."
    for division in sides:
        rows = tracks.loc[division.index]
        time = clock.at(rows["frame"]) - clock.at(division)
        points = np.column_stack([time, rows[subject.measure]])
        lines = np.split(points, Spans.of(rows["track_id"].to_numpy()).first[1:])
        lines = lines[:: len(lines) // MOST_TRACES + 1]
        alpha = np.clip(3 / np.sqrt(len(lines)), 0.15, 0.7)
        axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.6, alpha=alpha))
        values = rows[subject.measure].groupby((time / clock.step).round() * clock.step)
        enough = values.count() >= FEWEST * values.count().max()
        low, middle, high = (values.quantile(share)[enough] for share in (0.25, 0.5, 0.75))
        axes.fill_between(low.index, low, high, color=BLUE, alpha=0.25, linewidth=0, zorder=3)
        axes.plot(middle, color=BLUE, linewidth=2, zorder=4)
    axes.axvline(clock.step / 2, color="black", linestyle=":", linewidth=1)
    axes.set(xlabel=f"Time from division ({subject.unit})", ylabel=subject.label())
    axes.set_title(f"{cells['division_seen'].sum()} divisions: median and quartiles", size="medium")
    return None


def _tree(axes: Axes, subject: Subject) -> str | None:
    tracks, cells, clock = subject.tracks, subject.cells, subject.clock
    if cells.empty:
        return "There are no tracks."
    lane = tree.lanes(cells)
    y, frame = lane.loc[tracks["track_id"]].to_numpy(), tracks["frame"].to_numpy()
    dashes = np.array([(clock.at(frame + side), y) for side in (-0.5, 0.5)]).transpose(2, 0, 1)
    forks = tree.forks(cells, lane)
    forks[..., 0] = clock.at(forks[..., 0])
    width = np.clip(40 * axes.figure.bbox_inches.height / (lane.max() + 1), 0.4, 6)  # type: ignore[union-attr]
    style = {"linewidths": width, "rasterized": len(dashes) > MOST_VECTORS, "antialiaseds": False}
    axes.add_collection(LineCollection(list(forks), colors=GREY, lw=0.6))
    lines = LineCollection(list(dashes), **style)
    axes.add_collection(lines)
    column, keys = subject.column or ("phase" if tracks["phase"].notna().any() else ""), []
    if column in ("state", "phase"):
        lines.set_color(tracks[column].map(COLOURS).fillna(GREY).tolist())
        present = set(tracks[column].dropna())
        keys = [Line2D([], [], lw=4, c=c, label=n) for n, c in COLOURS.items() if n in present]
    else:
        lines.set_cmap(colormaps["viridis"].with_extremes(bad=GREY))
        lines.set_array(values := tracks[subject.measure])
        lines.set_clim(*values.quantile([0.02, 0.98]))
        axes.figure.colorbar(lines, label=subject.label(), aspect=40, extend="both")
    if len(died := cells[cells["fate"] == Fate.DIED]):
        keys += axes.plot(
            clock.at(died["death_frame"].fillna(died["last_frame"])),
            lane.loc[died["track_id"]],
            "kx",
            label="died",
        )
    if keys:
        axes.figure.legend(
            handles=keys, loc="outside upper center", ncols=3, frameon=False, fontsize="small"
        )
    roots = cells["track_id"][cells["parent_id"] == 0]
    roots = roots.iloc[:: int(len(roots) / axes.figure.bbox_inches.height / 4) + 1]  # type: ignore[union-attr]
    axes.set_yticks(lane.loc[roots], roots, fontsize="x-small")
    axes.set(xlim=clock.at([-1, frame.max() + 1]), ylim=(lane.max() + 1, -1))
    axes.set(xlabel=f"Time ({subject.unit})", ylabel="Lineage")
    return None


def _cycles(axes: Axes, subject: Subject) -> str | None:
    curve = summaries.cycle_curve(subject.cells, Clock.of_run(subject.run))
    if curve.empty:
        return "No birth has been seen."
    age, step = (curve["age_min"] / 60).fillna(curve["age_frames"]), subject.clock.step
    oldest, counts = round(age.max() / step), axes.twinx()
    width = oldest // 50 + 1
    edges = (np.arange(0, oldest + width + 1, width) + 0.5) * step
    edges[0] = min(edges[0], age.min())
    counts.hist(age, list(edges), weights=curve["divided"], color=GREY, alpha=0.5)
    counts.set(ylabel="Complete cycles", ylim=(0, None))
    counts.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    counts.spines["top"].set_visible(False)
    axes.set(zorder=1, frame_on=False)
    axes.step([0, *age], [100, *100 * curve["undivided"]], where="post", color=BLUE)
    censored = curve["censored"] > 0
    axes.plot(age[censored], 100 * curve["undivided"][censored], "|", c=BLUE, label="censored")
    axes.set(xlabel=f"Age ({subject.unit})", xlim=(0, None), ylim=(0, 103))
    axes.set_ylabel("Not yet divided (%), Kaplan-Meier", color=BLUE)
    axes.set_title(summaries.cycle_line(curve).replace(" (", "\n("), size="medium")
    axes.legend(loc="center left", handletextpad=0)
    return None


def _mitotic_index(axes: Axes, subject: Subject) -> str | None:
    index = 100 * summaries.mitotic_index(subject.tracks)
    if index.empty:
        return "No nucleus has a state."
    time, window = subject.clock.at(index.index), 2 * (len(index) // 24) + 1
    axes.plot(time, index, ".", color=GREY, markersize=4, label="each frame", clip_on=False)
    smooth = index.rolling(window, center=True, min_periods=1).mean()
    axes.plot(time, smooth, color=BLUE, label=f"mean of {window} frames")
    axes.set(xlabel=f"Time ({subject.unit})", ylabel="Mitotic nuclei (%)", ylim=(0, None))
    axes.figure.legend(frameon=False, loc="outside upper center", ncols=2, fontsize="small")
    return None


FIGURES = {"traces": _traces, "tree": _tree, "cycles": _cycles, "mitotic-index": _mitotic_index}
