"""What shows only when the movies of a plate are compared: that some are parts of one movie."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.folder import NO_TIME, stem
from cdbn_tracker.io.series import Series
from cdbn_tracker.io.suggestion import refusal, suggested
from cdbn_tracker.io.template import WELL, Template, templates
from cdbn_tracker.io.tiff import SUFFIXES, first_axes
from cdbn_tracker.io.tokens import DYE, FREE, LASERS, TOKEN
from cdbn_tracker.wells import Place

NUMBERED = re.compile(r"(?:ch|chan|channel|wv?|wavelength)[ _-]?\d\d?", re.IGNORECASE)
NAMES_A_CHANNEL = re.compile(
    rf"{DYE.pattern}|(?<![a-z])(?:{NUMBERED.pattern}|c\d(?!\d))|\dc\d", re.I
)
STAINED = re.compile(r"nuc(le(i|ar|us))?|cyto(plasm)?|dna|pcna|membrane|trans(mitted)?", re.I)
A_WELL = re.compile(r"(?<![a-z\d])[a-p]\d\d?(?!\d)", re.IGNORECASE)


@dataclass
class Found:
    """A movie, as the names in its own folder give it."""

    folders: tuple[str, ...]  # and last the prefix of its files, if that names the plate
    well: str
    site: str
    label: str
    series: Series
    is_timed: bool = True  # whether its files or their names say what time is
    is_free: bool = False  # whether its names are no vendor's
    is_single: bool = False  # one image, and so no movie
    fault: str = ""

    @property
    def files(self) -> list[Path]:
        return [part.file for part in self.series.parts]

    @property
    def is_stack(self) -> bool:
        """Whether each of its files holds all the frames."""
        return self.is_timed and self.series.parts[0].time is None


def with_channel_folders(movies: list[Found], place: Callable[[Found], Place]) -> list[Found]:
    """Join the movies whose folders, or prefixes, differ only in a channel's name."""
    groups: dict[Place, list[tuple[str, Found]]] = defaultdict(list)
    tagged = {}
    for n, movie in enumerate(movies):
        if (split := _channel_in(movie.folders)) and _has_one_channel(movie):
            bare = replace(movie, folders=split[1])
            groups[place(bare)].append((split[0], bare))
            tagged[n] = split[0], place(bare)
    joined = {key: own for key, own in groups.items() if _go_together(own)}
    channels = {channel for own in joined.values() for channel, _ in own}
    # A well that has only one of the channels must be seen to lack the others.
    joined |= {key: own for key, own in groups.items() if len(own) == 1 and own[0][0] in channels}
    kept = [
        movie for n, movie in enumerate(movies) if n not in tagged or tagged[n][1] not in joined
    ]
    for own in joined.values():
        parts = (
            part._replace(channel=_both(part.channel, channel))
            for channel, movie in own
            for part in movie.series.parts
        )
        first, fault = own[0][1], max(movie.fault for _, movie in own)
        series, is_single = (
            first.series._replace(parts=tuple(parts)),
            all(m.is_single for _, m in own),
        )
        kept.append(replace(first, series=series, fault=fault, is_single=is_single))
    return kept


def doubt_time_folders(movies: list[Found], root: Path) -> None:
    """Give a fault to the movies that may each be a time point, in numbered folders."""
    owners = {file: movie for movie in movies if not movie.is_timed for file in movie.files}
    for template in templates({file: _text(file, root) for file in owners if file.parent != root}):
        own = [owners[file] for file in template.files]
        is_still = all(part.time is None for part in own[0].series.parts)
        if (time := _time_folder(template, is_still)) is not None:
            fault = refusal(template.files[0], NO_TIME, suggested(template, [time]))
            for movie in own:
                movie.fault, movie.is_single = fault, False


def doubt_channel_words(movies: list[Found], root: Path) -> None:
    """Give a fault to the movies whose names differ in one word, which may be a channel's."""
    for words, depth in _differing_words([one for one in movies if not one.is_single], root):
        own = list({id(movie): movie for movie in words.values()}.values())
        if all(movie.fault and not movie.is_stack for movie in own):
            continue
        choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
        token = re.compile(
            TOKEN.pattern.replace("<dye>", rf"<dye>(?<![a-z])(?:{choices})(?![a-z\d])|"), re.I
        )
        # The other wells show which numbers vary.
        names = {
            file: _text(file, root) if depth else stem(file)
            for movie in movies
            if depth or movie.files[0].parent == own[0].files[0].parent
            for file in movie.files
        }
        template = next(one for one in templates(names, token) if own[0].files[0] in one.files)
        doubt = f"whether {' and '.join(list(words)[:2])} are channels or movies"
        pattern = suggested(template, () if own[0].series.parts[0].time is None else None)
        fault, alike = refusal(own[0].files[0], doubt, pattern), set(template.files)
        for movie in own:  # a stack's own pattern would match only one of the words
            movie.fault = fault if movie.is_stack else movie.fault or fault
        for movie in (movie for movie in movies if movie.files[0] in alike):
            movie.fault = movie.fault or fault


def _text(file: Path, root: Path) -> str:
    return "/".join((*file.relative_to(root).parts[:-1], stem(file)))


def _channel_in(folders: tuple[str, ...]) -> tuple[str, tuple[str, ...]] | None:
    """The channel that the last such folder names, and the folders without it."""
    for n in reversed(range(len(folders))):
        name = folders[n]
        is_whole = NUMBERED.fullmatch(name) or (name.isdecimal() and int(name) in LASERS)
        if match := re.fullmatch(".*", name) if is_whole else DYE.search(name):
            rest = "_".join(re.findall(r"[^\s_-]+", name[: match.start()] + name[match.end() :]))
            return match[0], (*folders[:n], *filter(None, [rest]), *folders[n + 1 :])
    return None


def _has_one_channel(movie: Found) -> bool:
    if len(movie.series.channels) > 1 or movie.files[0].suffix.lower() not in SUFFIXES:
        return False
    with suppress(TrackerError):
        return "C" not in first_axes(movie.files[0])
    return True


def _go_together(own: list[tuple[str, Found]]) -> bool:
    times = [{part.time for part in movie.series.parts} for _, movie in own]
    return len({channel for channel, _ in own}) == len(own) > 1 and bool(set.intersection(*times))


def _both(own: str, folder: str) -> str:
    return own if own.casefold() == folder.casefold() else "-".join(filter(None, (own, folder)))


def _time_folder(template: Template, is_still: bool) -> int | None:
    """The column, in the folders' names, that may count time. Wells are no folders then."""
    last = max(n for n, word in enumerate(template.words) if "/" in word)
    has_well = WELL in template.roles[last:]
    for roles in ("T", FREE * (is_still or has_well), "M" * is_still):
        if columns := [n for n in template.having(roles) if n < last]:
            return max(columns, key=lambda n: len(template.values[n]))
    return None


def _differing_words(movies: list[Found], root: Path) -> Iterator[tuple[dict[str, Found], int]]:
    """The movies that differ in one word, by that word, and how many folders up it lies."""
    for separator in ("[/_]", "[/_ -]"):
        alike: dict[tuple[str, str], dict[str, Found]] = defaultdict(dict)
        for movie in movies:
            order = sorted(movie.series.parts, key=lambda part: part.file, reverse=True)
            for file in {part.channel: part.file for part in order}.values():
                pieces = re.split(f"({separator})", _text(file, root))
                for n in range(0, len(pieces), 2):
                    alike["".join(pieces[:n]), "".join(pieces[n + 1 :])][pieces[n]] = movie
        for (before, after), words in alike.items():
            if len(set(map(id, words.values()))) > 1 and _may_be_channels(before, words, after):
                yield words, after.count("/")


def _may_be_channels(before: str, words: dict[str, Found], after: str) -> bool:
    """Words that start a name are taken for movies' own, unless one is known to be a channel."""
    if len({re.sub(r"[\d.]", "", word).lower() for word in words}) < 2:
        return False
    if all(A_WELL.search(word) or word[:4].lower() == "well" for word in words):
        return False
    if NAMES_A_CHANNEL.search(f"{before} {after}".rpartition("/")[2]) or "" in words:
        return False
    times = {frozenset(part.time for part in movie.series.parts) for movie in words.values()}
    start, is_free = before.rpartition("/")[2], any(movie.is_free for movie in words.values())
    if frozenset([None]) in times:  # stacks, which have names of their own
        return len(times) == 1 and "/" not in after and bool(A_WELL.match(start)) and is_free
    if any(DYE.fullmatch(word) or STAINED.fullmatch(word) for word in words):
        return True
    return len(times) == 1 and "/" not in after and bool(start) and is_free
