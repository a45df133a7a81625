"""Settings that were tuned on one movie, kept for others."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_type_hints

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import result_folder
from cdbn_tracker.io.staging import staged
from cdbn_tracker.settings import Settings

PERSONAL = ("position", "device")  # they belong to one movie or one machine


def save_settings(settings: Settings, file: Path) -> Path:
    if file.suffix.lower() != ".json" or result_folder(file):
        raise TrackerError(f"Settings need a .json file of their own, unlike {file}.")
    model = settings.model and str(Path(settings.model).expanduser().resolve())
    kept = {name: value for name, value in asdict(settings).items() if name not in PERSONAL}
    with staged(file.parent, (file.name,)) as stage:
        (stage.path / file.name).write_text(json.dumps(kept | {"model": model}, indent=2) + "\n")
    return file


def settings_from(source: Settings | str | Path | None, **changes: Any) -> Settings:
    """`source` may be a settings file or a result. The changes have the last word."""
    if isinstance(source, str | Path):
        source = _read(Path(source).expanduser())
    return replace(source or Settings(), **changes)


def _read(path: Path) -> Settings:
    file = folder / "run.json" if (folder := result_folder(path)) else path
    try:
        given = json.loads(file.read_bytes())
    except OSError as error:
        raise TrackerError(f"{file} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise TrackerError(f"{file} is not a settings file, which is JSON ({error}).") from error
    if not isinstance(given, dict):
        raise TrackerError(f"{file} is not a settings file.")
    if isinstance(given.get("settings"), dict):
        given = {name: value for name, value in given["settings"].items() if name not in PERSONAL}
    kinds = get_type_hints(Settings)
    for name, value in given.items():
        if name not in kinds:
            raise TrackerError(
                f"{file}: there is no setting {name!r}. They are {', '.join(kinds)}."
            )
        is_number = type(value) is int and isinstance(0.0, kinds[name])
        if not (is_number or isinstance(value, kinds[name])):
            raise TrackerError(f"{file}: {name} cannot be {value!r}.")
    if given.get("model") and not folder:
        given["model"] = file.parent / Path(given["model"]).expanduser()
    return Settings(**given)
