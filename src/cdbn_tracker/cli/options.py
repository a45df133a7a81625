"""The options that commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cdbn_tracker.io.destination import EXPORTS
from cdbn_tracker.settings import DEVICES, METHODS, Settings, number_or_name

Command = Callable[..., None]

Clicks = Annotated[
    list[str] | None,
    Option("--click", metavar="FRAME,Y,X", help="A nucleus to follow. Repeatable."),
]
Boxes = Annotated[
    list[str] | None,
    Option(
        "--box",
        metavar="FRAME,Y,X,HEIGHT,WIDTH",
        help="An object to follow, by its centre and size. Repeatable.",
    ),
]
Exports = Annotated[
    list[str] | None,
    Option(metavar=",".join(EXPORTS), help="Other formats and figures to write as well."),
]

# The type, the placeholder and the help of each setting.
READING = {
    "axes": (str, "TCYX", "The order of the axes."),
    "position": (str, "N|NAME", "Which position of a file or well of a plate: from 0, or by name."),
    "pattern": (
        str,
        "REGEX",
        "For file names, with groups such as (?P<well>...) and (?P<time>...).",
    ),
    "z": (str, "max|N", "Project the z planes, or pick one."),
    "pixel_size": (float, "UM", "In µm, in place of the file's."),
    "interval": (float, "MIN", "In minutes, in place of the file's."),
    "offset": (float, "COUNTS", "The camera's constant offset."),
}
TRACKING = {
    "method": (
        str,
        "|".join(METHODS),
        "lineage knows fluorescent nuclei. The others learn any object from one box.",
    ),
    "channel": (int, "N", "To track in, from 0, in place of the first that holds nuclei."),
    "diameter": (float, "PX", "Of a typical nucleus, in place of the estimate."),
    "model": (Path, "FILE", "Weights to start from."),
    "fine_tune": (bool, None, "Adapt the network to the movie."),
    "device": (str, "|".join(DEVICES), "Where the network runs."),
    "seed": (int, "N", "For all that is drawn at random."),
    "sensor": (
        str,
        "NAME:CHANNEL[,CHANNEL]",
        "For phases: fucci-sa, fucci-ca or pip-fucci with the channels of Cdt1 and geminin, or "
        "geminin with its own.",
    ),
    "arrest_hours": (float, "H", "A longer mitosis counts as an arrest."),
}
BOX_METHODS = {
    "depth": (int, "2|3", "The network's CRBMs or autoencoders."),
    "published": (bool, None, "Use the paper's own constants, which track worse."),
    "constants": (str, "NAME=VALUE,...", "Change single constants of the method."),
}
FILE = {
    "settings": (Path, "FILE", "Saved from the dock, or a result. Other options replace its own.")
}


def with_settings(*panels: tuple[str, dict[str, Any]]) -> Callable[[Command], Command]:
    """Give a command these options, and pass it the `Settings` that they make as its `settings`."""
    defaults = {field.name: field.default for field in fields(Settings)}
    added = []
    for panel, options in panels:
        for name, (kind, metavar, text) in options.items():
            default = defaults.get(name)
            said = ("on" if default else "off") if kind is bool else str(default)
            shown = default is not None and said
            flags = ["--z"] * (name == "z")
            option = Option(
                *flags, metavar=metavar, help=text, show_default=shown, rich_help_panel=panel
            )
            keyword = inspect.Parameter.KEYWORD_ONLY
            added.append(
                inspect.Parameter(
                    name, keyword, default=None, annotation=Annotated[kind | None, option]
                )
            )

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_them(**given: Any) -> None:
            from cdbn_tracker.io.settings_file import settings_from

            chosen = {p.name: value for p in added if (value := given.pop(p.name)) is not None}
            chosen |= {n: number_or_name(chosen[n]) for n in ("z", "position") if n in chosen}
            command(**given, settings=settings_from(chosen.pop("settings", None), **chosen))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        with_them.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        with_them.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return with_them

    return decorate


reading_options = with_settings(("Reading", READING), ("Settings", FILE))
all_options = with_settings(
    ("Reading", READING), ("Tracking", FILE | TRACKING), ("Particle and sparse", BOX_METHODS)
)
