"""Which of the things in a folder, and in the folders below it, are images."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.bioio_files import FORMATS, is_zarr_image, zarr_attributes
from cdbn_tracker.io.continued import first_files
from cdbn_tracker.io.destination import EXPORTS, result_folder
from cdbn_tracker.io.tiff import SUFFIXES

GLANCE = 2000  # names
FILE_SUFFIXES = {*SUFFIXES, *FORMATS} - {".zarr"}
PICTURES = (".jpg", ".jpeg", ".png")
NOT_MOVIES = {
    re.compile(r"_thumb(?![g-z])", re.IGNORECASE): "a thumbnail",
    re.compile(r"_masks?\.\w+$", re.IGNORECASE): "a label image",
}


class Listing(NamedTuple):
    """One folder."""

    folders: tuple[str, ...]  # the way to it
    images: list[Path]  # files, and Zarr images
    left_out: dict[Path, str]  # and why
    is_bare: bool = False  # it holds no image, no folder and no result
    fault: str = ""


def listings(
    folder: Path, depth: int, skip: Collection[Path], folders: tuple[str, ...] = ()
) -> Iterator[Listing]:
    """Hidden files, and the exports of results, are passed over."""
    try:
        with os.scandir(folder) as items:
            is_folder = {item.name: item.is_dir() for item in items if item.name[0] != "."}
    except OSError as error:
        yield Listing(folders, [], {}, fault=f"{folder} cannot be read: {error.strerror}.")
        return
    images, left_out, exports = [], {}, EXPORTS.values() if result_folder(folder) else ()
    for name in sorted(is_folder.keys() - exports):
        if (path := folder / name) in skip:
            continue
        if not is_folder[name]:
            if why := _why_not(path):
                left_out[path] = why
            else:
                images.append(path)
        elif _is_image_folder(path):
            images.append(path)
        elif len(folders) >= depth or path.resolve() in (folder, *folder.parents):
            left_out[path] = "a folder that lies too deep"
        else:
            yield from listings(path, depth, skip, (*folders, name))
    is_bare = not (images or exports or any(is_folder.values()))
    yield Listing(folders, first_files(images), left_out, is_bare)


def is_image_file(path: Path) -> bool:
    return path.suffix.lower() in FILE_SUFFIXES


def picture_files(folder: Path) -> list[Path]:
    """They make a movie only in a folder that is opened by itself and has no other images."""
    return sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in PICTURES)


def holds_images(path: Path) -> bool:
    """A quick look, which never goes far into a large folder."""
    if not path.is_dir():
        return is_image_file(path)
    is_zarr = path.suffix == ".zarr" or zarr_attributes(path) is not None
    below = (islice(path.glob("/".join("*" * depth)), GLANCE) for depth in (1, 2, 3))
    return is_zarr or any(map(is_image_file, chain(*below))) or len(picture_files(path)) > 1


def _why_not(file: Path) -> str:
    if not is_image_file(file):
        return "not an image format that is read"
    return next((why for sign, why in NOT_MOVIES.items() if sign.search(file.name)), "")


def _is_image_folder(path: Path) -> bool:
    try:
        return is_zarr_image(path)
    except TrackerError:  # opening it will say what is wrong
        return True
