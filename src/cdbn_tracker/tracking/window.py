"""A run of frames whose spots are linked in one go."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cdbn_tracker.analysis.measure import measure
from cdbn_tracker.tracking.detect import Detection
from cdbn_tracker.tracking.family import Family, Node
from cdbn_tracker.tracking.footage import Footage
from cdbn_tracker.tracking.likeness import note_condensation, usual_changes
from cdbn_tracker.tracking.link import link, relink
from cdbn_tracker.tracking.overlaps import overlapping_halves
from cdbn_tracker.tracking.problem import NONE, Problem, Solution, piece_keys
from cdbn_tracker.tracking.region import Region
from cdbn_tracker.tracking.spots import join

SAFE_MARGIN = 1.8  # diameters from the box's edge, within which a nucleus's next step is trusted


@dataclass(eq=False)
class Clip:
    """Some frames' detection, and the nodes that were taken from it. Windows may share it."""

    detection: Detection
    accepted: list[Node] = field(default_factory=list)

    @property
    def frames(self) -> Sequence[int]:
        return self.detection.view.region.frames

    def free_spots(self) -> np.ndarray:
        spots = self.detection.spots
        if not self.accepted:
            return spots
        used = piece_keys(join([node.spot for node in self.accepted]))
        return spots[~np.isin(piece_keys(spots), used[used > 0]).any(1)]

    def measured(self, footage: Footage) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each frame, the ids of the accepted nodes and their nuclei."""
        detection, spots = self.detection, join([node.spot for node in self.accepted])
        ids, batches = np.array([node.id for node in self.accepted]), []
        for index, frame in enumerate(self.frames):
            if len(own := np.flatnonzero(spots["frame"] == frame)):
                labels, clear = detection.labels(index, spots.take(own)), detection.clear(index)
                corner = detection.view.region.corners[index]
                batches.append((ids[own], measure(footage.movie, frame, labels, corner, clear)))
        if parts := [nuclei for _, nuclei in batches]:  # the network is quicker on all at once
            places = (np.concatenate([part[f] for part in parts]) for f in ("frame", "position"))
            chances = footage.chances(*places)
            for part in parts:
                part["chances"], chances = np.split(chances, [len(part)])
        return batches


class Window:
    """Spots are numbered with the new ones first, and then the anchors: nodes tracked before."""

    def __init__(
        self, footage: Footage, region: Region, drift: np.ndarray, clips: Sequence[Clip]
    ) -> None:
        """`drift` has the stage's position in each frame of the region, which the clips cover."""
        self.footage, self.region, self.clips, self._drift = footage, region, clips, drift
        self.frames = range(region.frames[0], region.frames[-1] + 1)
        self._clip_of = {frame: clip for clip in clips for frame in clip.frames}
        self.anchors: dict[int, Node] = {}

    def link(
        self,
        longest_gap: int,
        *,
        forward_from: Sequence[Node] = (),
        backward_from: Sequence[Node] = (),
        clicked: Sequence[int] = (),
        undecided_from: int = 0,
    ) -> Solution:
        """Solve, and solve again if the answer hints at nuclei that were taken as one."""
        new = join([clip.free_spots() for clip in self.clips])
        first = max(undecided_from, self.frames[0])
        new = new.compress((new["frame"] >= first) & (new["frame"] < self.frames.stop))
        self.anchors = dict(enumerate([*forward_from, *backward_from], len(new)))
        spots = join([new, *(node.spot for node in self.anchors.values())])
        spots["pieces"][len(new) :] = 0
        positions, margins = self._lay_out(spots)
        note_condensation(spots, positions)
        anchor = np.arange(len(spots)) - len(new)
        problem = Problem(
            spots,
            positions,
            margins,
            has_past=(anchor >= 0) & (anchor < len(forward_from)),
            has_future=anchor >= len(forward_from),
            clicked=np.array(clicked, int),
            frames=self.frames,
            last_frame=self.footage.movie.frames - 1,
            longest_gap=longest_gap,
            habits=usual_changes(spots, positions),
        )
        self.solution = link(problem)
        may_halve = not self.footage.masks
        if may_halve and (halves := overlapping_halves(self._halve, problem, self.solution)):
            spots, more = join([spots, *halves]), (0, 2 * len(halves))
            positions, margins = self._lay_out(spots)
            problem = problem._replace(
                spots=spots,
                positions=positions,
                margins=margins,
                has_past=np.pad(problem.has_past, more),
                has_future=np.pad(problem.has_future, more),
            )
            self.solution = relink(problem, self.solution)
        return self.solution

    def detection(self, frame: int) -> Detection:
        return self._clip_of[frame].detection

    def holds(self, node: Node) -> bool:
        if node.frame not in self.frames:
            return False
        inside = node.spot["position"][0] - self.region.corners[node.frame - self.frames[0]]
        return bool(np.all((inside >= -1) & (inside <= self.region.size)))

    def accept(self, number: int, family: Family) -> Node:
        """Add a spot to the family. It is measured later, with the rest of its clip."""
        spot = self.spots[number : number + 1]
        node = family.add(spot, self._frame[number], self.solution.confidence[number])
        self._clip_of[node.frame].accepted.append(node)
        return node

    def carry_on(
        self, waiting: list[tuple[int, Node]], limit: int, family: Family
    ) -> tuple[list[Node], list[Node]]:
        """Accept all that follows from these spots and their nodes, up to the frame `limit`.

        Return the nodes that a later window must go on from, and those that have no successor.
        """
        after, safe = self.solution.after.tolist(), self.safe.tolist()
        going, ended = [], []
        while waiting:
            number, node = waiting.pop()
            if node.frame >= limit or not safe[number]:
                going.append(node)
            elif after[number][0] == NONE:
                ended.append(node)
            else:
                for successor in after[number]:
                    if successor != NONE:
                        waiting.append((successor, self.accept(successor, family)))
                        family.join(node, waiting[-1][1])
        return going, ended

    def _halve(self, spot: np.void, way: np.ndarray, share: float) -> np.ndarray:
        return self.detection(spot["frame"]).halve(spot, way, share)

    def _lay_out(self, spots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Adopt these spots, and return their positions and margins as the linker takes them."""
        self.spots, self._frame = spots, spots["frame"].tolist()
        index, position = spots["frame"] - self.frames[0], spots["position"]
        low, diameter = self.region.corners[index], self.footage.survey.diameter
        high = low + self.region.size
        first, beyond = self.footage.movie.fields(spots["frame"]).swapaxes(0, 1)
        inner_edges = np.hstack([low > first, high < beyond])
        low, high = np.maximum(low, first), np.minimum(high, beyond)
        to_edges = np.hstack([position - low, high - 1 - position]) / diameter
        self.safe = np.all((to_edges >= SAFE_MARGIN) | ~inner_edges, axis=1)
        return (position - self._drift[index]) / diameter, to_edges.min(1)
