"""Follow a clicked nucleus's family, in small boxes, a window of frames at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cdbn_tracker.errors import NoNucleusError
from cdbn_tracker.network.cdbn import WORKING_DIAMETER
from cdbn_tracker.network.fine_tuning import FineTuner
from cdbn_tracker.settings import Click
from cdbn_tracker.tracking import samples
from cdbn_tracker.tracking.family import Family, Node
from cdbn_tracker.tracking.footage import Footage
from cdbn_tracker.tracking.problem import NONE
from cdbn_tracker.tracking.region import Region
from cdbn_tracker.tracking.spots import join
from cdbn_tracker.tracking.window import Clip, Window

STRIDE = 14  # frames that one window decides
LOOKAHEAD = 4  # further frames that it sees, so that what follows can settle a doubt
CONTEXT = 2  # decided frames that it sees again, so that neighbours have a history there
CLICK_REACH = 0.12  # diameters by which a click may miss the outline
# The margin around the nuclei, in diameters, and the longest gap, in frames: as a rule, and in
# the second search for a nucleus that was lost.
NORMAL, WIDE = (3.0, 3), (4.5, 8)


class Box(NamedTuple):
    """Where to look: a centre that holds in the frame `at`, and a size, in raw pixels."""

    frames: range
    at: int
    centre: np.ndarray
    size: np.ndarray


class Follower:
    """One run from one click, in which `family` grows."""

    def __init__(self, footage: Footage, tuner: FineTuner, family: Family) -> None:
        self.footage, self.tuner, self.family = footage, tuner, family
        self.last = footage.movie.frames - 1
        self._ends: list[Node] = []  # whose successors are still to be found
        self._lost: set[int] = set()  # the nodes that a normal search has failed to continue

    def run(self, click: Click) -> Iterator[float]:
        """Track the nucleus, its ancestors and all their descendants. Yield the share done."""
        seed, window = self.pick(click)
        click = click._replace(frame=seed.frame)
        if self.tuner.learns:
            self.tuner.ground_truth.append(
                samples.sample(window.detection(seed.frame), seed.spot[0])
            )
        self._ends.append(seed)
        node: Node | None = seed
        yield 0.0
        while node and node.frame > 0:
            earliest = node.frame
            node = self._step_back(node)
            yield (click.frame - (node.frame if node else earliest)) / (click.frame + self.last)
        yield from ((click.frame + t) / (click.frame + self.last) for t in self._go_forward())

    def resume(self, nucleus: np.ndarray, spot: np.ndarray) -> Iterator[float]:
        """Track what comes after a known nucleus. The first new track starts with that one."""
        nucleus, spot = nucleus.copy(), spot.copy()
        nucleus["frame"] = spot["frame"] = self.footage.movie.nearest(nucleus["frame"][0])
        node = self.family.add(spot, int(spot["frame"][0]), 1)
        self.family.fill_in([(np.array([node.id]), nucleus)])
        self._ends.append(node)
        yield from ((t - node.frame) / (self.last - node.frame) for t in self._go_forward())

    def pick(self, click: Click) -> tuple[Node, Window]:
        """Add the nucleus under a click to the family."""
        point, frame = np.array([click.y, click.x]), self.footage.movie.nearest(click.frame)
        if self.footage.movie.numbers[frame] != click.frame:
            raise NoNucleusError(f"There is no nucleus at {click}: nothing was recorded then.")
        frames = self._frames(frame - 2 * LOOKAHEAD, frame + 2 * LOOKAHEAD)
        window = self._window(Box(frames, frame, point, self._size(0, NORMAL[0])))
        clicked = window.detection(frame).near(frame, point, CLICK_REACH * WORKING_DIAMETER)
        if not len(clicked):
            raise NoNucleusError(f"There is no nucleus at {click}.")
        chosen = window.link(NORMAL[1], clicked=clicked.tolist()).chosen
        node = window.accept(clicked[chosen[clicked]][0], self.family)
        self._measure(window)
        return node, window

    def _go_forward(self) -> Iterator[int]:
        """Carry on all ends, and yield the frame that they have reached."""
        while ends := [end for end in self._ends if end.frame < self.last]:
            first = min(ends, key=lambda end: end.frame)
            yield first.frame
            self._step_forward(self._box(first, ends), first.id in self._lost)

    def _step_back(self, node: Node) -> Node | None:
        """Add a window's worth of ancestors. Return the earliest, unless the trail ends there."""
        wide = node.id in self._lost
        margin, longest_gap = WIDE if wide else NORMAL
        frames = self._frames(node.frame - STRIDE - LOOKAHEAD, node.frame + CONTEXT)
        window = self._window(Box(frames, node.frame, _place(node), self._size(0, margin)))
        solution = window.link(longest_gap, backward_from=[node])
        (number,), limit = window.anchors, frames[0] + LOOKAHEAD if frames[0] else 0
        anchor, lost = node, False
        while node is anchor or (node.frame > limit and window.safe[number]):
            source = solution.before[number]
            if lost := source == NONE:
                break
            mother = window.accept(source, self.family)
            self.family.join(mother, node)
            for other in set(solution.after[source].tolist()) - {NONE, number}:
                self._ends.append(window.accept(other, self.family))
                self.family.join(mother, self._ends[-1])
            node, number = mother, source
        self._measure(window)
        self._learn(window, lost)
        return node if not lost or self._search_again(node, wide and node is anchor) else None

    def _step_forward(self, box: Box, wide: bool) -> None:
        """Carry on every end that the box holds."""
        window = self._window(box)
        anchors = [end for end in self._ends if window.holds(end)]
        window.link((WIDE if wide else NORMAL)[1], forward_from=anchors)
        limit = self.last if box.frames[-1] == self.last else box.frames[-1] - LOOKAHEAD
        going, ended = window.carry_on(list(window.anchors.items()), limit, self.family)
        self._measure(window)
        lost = [end for end in ended if self._search_again(end, wide and end.frame == box.at)]
        self._ends = [end for end in self._ends if not window.holds(end)] + going + lost
        self._learn(window, bool(lost))

    def _search_again(self, node: Node, searched_widely: bool) -> bool:
        """Whether a nucleus that has vanished is worth a wider search."""
        if searched_widely or self.family.near_border(self.family.nucleus(node)):
            self._lost.discard(node.id)
            return False
        self._lost.add(node.id)
        return True

    def _measure(self, window: Window) -> None:
        self.family.fill_in(window.clips[0].measured(self.footage))

    def _learn(self, window: Window, lost: bool) -> None:
        if self.tuner.learns:
            accepted = join([node.spot for node in window.clips[0].accepted])
            self.tuner.learn(samples.by_frame(window, accepted), force=lost)

    def _box(self, first: Node, ends: list[Node]) -> Box:
        """Around the earliest end, and around others where one box is smaller than two."""
        margin = (WIDE if first.id in self._lost else NORMAL)[0]
        low = high = _place(first)
        alone = self._size(0, margin).prod()
        for end in sorted(ends, key=lambda end: np.hypot(*(_place(end) - low))):
            wider = np.minimum(low, _place(end)), np.maximum(high, _place(end))
            growth = self._size(wider[1] - wider[0], margin).prod()
            growth -= self._size(high - low, margin).prod()
            if end.frame < first.frame + STRIDE and growth < 1.5 * alone:
                low, high = wider
        frames = self._frames(first.frame - CONTEXT, first.frame + STRIDE + LOOKAHEAD)
        return Box(frames, first.frame, (low + high) / 2, self._size(high - low, margin))

    def _size(self, extent: np.ndarray | float, margin: float) -> np.ndarray:
        """In steps of 8 working pixels, because the network is quicker on shapes that it knows."""
        diameter = self.footage.survey.diameter
        step = 8 * diameter / WORKING_DIAMETER
        return np.ceil((extent + np.full(2, 2 * margin * diameter)) / step) * step

    def _frames(self, first: int, last: int) -> range:
        return range(max(first, 0), min(last, self.last) + 1)

    def _window(self, box: Box) -> Window:
        """The box moves with the stage."""
        footage, frames = self.footage, box.frames
        footage.movie.read_ahead(frames)
        footage.movie.read_ahead(range(frames.stop, frames.stop + len(frames)))

        def see(centres: np.ndarray) -> Clip:
            region = Region.around(frames, centres, box.size, footage.movie)
            return Clip(footage.see(region, self.tuner.network, self.family.tracked))

        clip = see(box.centre)
        drift = footage.jumps(clip.detection.landmarks, frames).cumsum(0)
        if drift.any():
            clip = see(box.centre + drift - drift[frames.index(box.at)])
        return Window(footage, clip.detection.view.region, drift, [clip])


def _place(node: Node) -> np.ndarray:
    return node.spot["position"][0]
