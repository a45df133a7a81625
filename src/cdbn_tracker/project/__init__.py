"""All that a user can do to one movie. Each button and command is one call on a project."""

from __future__ import annotations

from cdbn_tracker.movie import Movie
from cdbn_tracker.project.base import Project
from cdbn_tracker.project.boxes import BoxProject
from cdbn_tracker.project.nuclei import NucleusProject
from cdbn_tracker.work import Snapshot


def open_project(
    movie: Movie, masks: Movie | None = None, saved: Snapshot | None = None
) -> Project:
    """The one for the method of the movie's settings."""
    return (BoxProject if movie.settings.has_boxes else NucleusProject)(movie, masks, saved)
