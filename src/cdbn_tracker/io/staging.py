"""Replace several files of a folder as one, whenever the process is killed.

The new files are written in a hidden folder. Renaming that to `SWAP` commits them: from then on,
whoever next opens the folder makes the moves that are left.
"""

from __future__ import annotations

import errno
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock

from cdbn_tracker.errors import DiskFullError, TrackerError

STAGING, SWAP, LOCK = ".cdbn-", ".cdbn-swap", ".cdbn.lock"
NEW, OLD, PLAN = "new", "old", "plan.json"  # in a staging folder
REPLACED, NOT_SAVED = "replaced", "not-saved"  # numbered folders, for files that are set aside
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
LOCK_SECONDS = 120

Move = tuple[Path, Path]


@dataclass
class Stage:
    """Where to write the new files, and afterwards where the old ones are, if they were kept."""

    path: Path
    kept: Path | None = None


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn a failure of the file system into a message that names the folder."""
    try:
        yield
    except OSError as error:
        raise _failure(error, f"Could not write {folder}") from error


@contextmanager
def staged(
    folder: Path, names: tuple[str, ...], keep_old: Callable[[], bool] = lambda: False
) -> Iterator[Stage]:
    """Give a place in which to write files, and then move them into a folder.

    Parameters
    ----------
    names
        The files and folders to replace. One that is not written is removed.
    keep_old
        Whether to set the old ones aside, and not delete them. It is asked while no other writer
        can change them, and may raise to leave them in place.
    """
    with writing(folder):
        staging = hidden_in(folder if folder.exists() else folder.parent)
    stage = Stage(staging / NEW)
    try:
        with writing(folder):
            stage.path.mkdir(parents=True)
            yield stage
        try:
            stage.kept = _move_in(staging, folder, names, keep_old)
        except OSError as error:
            raise _not_saved(error, staging, folder) from error
    except _StrandedError:
        raise
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        raise
    shutil.rmtree(staging, ignore_errors=True)


def settle(folder: Path) -> None:
    """Finish a save that was killed, or wait for one that is moving its files."""
    try:
        if os.path.isdir(folder / SWAP):  # noqa: PTH112 (Path's raises if it may not look)
            with _locked(folder):
                _finish(folder)
    except OSError as error:
        raise _failure(error, f"Could not finish an interrupted save in {folder}") from error


def sweep(folder: Path) -> None:
    """Remove what killed processes had only begun to write."""
    for staging in folder.glob(f"{STAGING}{'?' * 32}"):
        shutil.rmtree(staging, ignore_errors=True)


def hidden_in(folder: Path) -> Path:
    """A name that nothing else has."""
    return folder / f"{STAGING}{uuid.uuid4().hex}"


def is_set_aside(folder: Path) -> bool:
    """Whether a folder holds files that were meant for the one above it."""
    return bool(re.fullmatch(rf"({REPLACED}|{NOT_SAVED})-\d+", folder.name))


class _StrandedError(TrackerError):
    """The new files could not leave their staging folder, which must therefore stay."""


def _move_in(
    staging: Path, folder: Path, names: tuple[str, ...], keep_old: Callable[[], bool]
) -> Path | None:
    """Swap the files, or else put all back. Return where the old ones were kept."""
    new = staging / NEW
    if not folder.exists():
        with suppress(OSError):  # another writer may have made it just now
            new.rename(folder)
            return None
        folder.mkdir(exist_ok=True)
    with _locked(folder):
        _finish(folder)
        kept = _unused(folder, REPLACED) if keep_old() else None
        if any((folder / name).exists() for name in names):
            _flush(new)
        if len(names) == 1 and not kept and (new / names[0]).is_file():
            (new / names[0]).replace(folder / names[0])
            return None
        dropped = [name for name in names if not (new / name).exists()]
        plan = {"names": names, "dropped": dropped, "kept": kept and kept.name}
        (staging / OLD).mkdir()
        (staging / PLAN).write_text(json.dumps(plan))
        _flush(staging)
        swap = folder / SWAP
        _move_or_undo([(staging, swap), *_moves_left(staging, folder), (swap, staging)])
    return kept


def _moves_left(staging: Path, folder: Path) -> list[Move]:
    """What is left of a staging folder's plan, by the paths that it has once it is committed."""
    plan, swap = json.loads((staging / PLAN).read_bytes()), folder / SWAP
    names = [Path(name).name for name in plan["names"]]
    coming = [name for name in names if (staging / NEW / name).exists()]
    going = [n for n in reversed(names) if n in coming + plan["dropped"] and (folder / n).exists()]
    moves = [(folder / name, swap / OLD / name) for name in going]
    moves += [(swap / NEW / name, folder / name) for name in coming]
    if plan["kept"] and (staging / OLD).exists():
        moves.append((swap / OLD, folder / Path(plan["kept"]).name))
    return moves


def _move_or_undo(moves: list[Move]) -> None:
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        with suppress(OSError):  # the save then stays committed, as after a kill
            for source, target in reversed(begun):
                if not source.exists():
                    target.rename(source)
        raise


def _finish(folder: Path) -> None:
    if (swap := folder / SWAP).exists():
        for source, target in _moves_left(swap, folder):
            source.rename(target)
        shutil.rmtree(swap.rename(hidden_in(folder)), ignore_errors=True)


def _not_saved(error: OSError, staging: Path, folder: Path) -> TrackerError:
    """Set aside the files that could not be moved in, and say where they are."""
    named = (Path(name) for name in (error.filename, error.filename2) if name)
    own = (path for path in named if path.parent == folder and not path.name.startswith("."))
    failure = _failure(error, f"Could not write {next(own, folder)}")
    if isinstance(error, PermissionError):
        failure = TrackerError(f"{failure} Close it, if it is open in a program such as Excel.")
    if not staging.exists():
        return TrackerError(
            f"{failure} The old and the new files are there and in {folder / SWAP}. "
            "The save is finished when the folder is next opened."
        )
    try:
        place = shutil.move(staging / NEW, _unused(folder, NOT_SAVED))
    except OSError:
        return _StrandedError(f"{failure} The new files are in {staging / NEW}")
    return type(failure)(f"{failure} Nothing was replaced, and the new files are in {place}")


def _failure(error: OSError, lead: str) -> TrackerError:
    kind = DiskFullError if error.errno in NO_ROOM else TrackerError
    return kind(f"{lead}: {str(error.strerror or error).rstrip('.')}.")


def _unused(folder: Path, word: str) -> Path:
    return next(path for n in count(1) if not (path := folder / f"{word}-{n}").exists())


def _flush(folder: Path) -> None:
    """A power cut must not find the old files gone, and the new ones only in memory."""
    for file in folder.iterdir():
        with suppress(OSError), file.open("r+b") as stream:  # not a folder, nor on every share
            os.fsync(stream.fileno())


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / LOCK, timeout=LOCK_SECONDS)
    with suppress(NotImplementedError):  # some cluster file systems have no locks
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):  # on Windows, releasing removes it
            (folder / LOCK).unlink()
        lock.release()
