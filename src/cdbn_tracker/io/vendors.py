"""What some vendors' names mean only beside the other files of their folder."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cdbn_tracker.io.naming import Naming
from cdbn_tracker.wells import row_letters, well_name

Names = dict[Path, Naming]


def settled(names: Names) -> Names:
    """Of one folder. A file whose name is not a vendor's after all is dropped."""
    systems: dict[str, Names] = defaultdict(dict)
    for file, name in names.items():
        systems[name.system.name][file] = name
    checked = (CHECKS.get(system, dict)(own) for system, own in systems.items())
    return {file: name for own in checked for file, name in own.items()}


def _metamorph(names: Names) -> Names:
    """A wavelength's number has one name. If not, what passed for it holds a well, say."""
    said = defaultdict(set)
    for name in names.values():
        said[name.plate, name.channel[0]].add(name.channel)
    odd = {plate for (plate, _), channels in said.items() if len(channels) > 1}
    return {file: name for file, name in names.items() if name.plate not in odd}


def _cytation(names: Names) -> Names:
    """Read steps add channels to a movie. If they repeat a channel, each is a movie of its own."""
    steps = defaultdict(set)
    for name in names.values():
        step, _, channel = name.channel.split("-", 2)
        steps[channel].add(step)
    if all(len(own) == 1 for own in steps.values()):
        return names
    return {
        file: name._replace(plate=f"{name.plate} step {name.channel.split('-')[0]}".strip())
        for file, name in names.items()
    }


def _cq1(names: Names) -> Names:
    """Wells are numbered along the rows, whose length only the run's OME-XML tells."""
    folder, wells = next(iter(names)).parent, {}
    above = [folder.parent] * (folder.name.lower() in ("image", "projection"))
    for file in (file for place in (*above, folder) for file in sorted(place.glob("*.ome.xml"))):
        with suppress(OSError):
            for number, row, column in set(
                re.findall(rb"W(\d+)\(R(\d+)C(\d+)\)", file.read_bytes())
            ):
                wells[well_name(str(int(number)))] = f"{row_letters(int(row))}{int(column):02}"
    return {
        file: name._replace(well=wells.get(name.well, name.well)) for file, name in names.items()
    }


CHECKS: dict[str, Callable[[Names], Names]] = {
    "MetaMorph": _metamorph,
    "Cytation": _cytation,
    "Yokogawa CQ1": _cq1,
}
