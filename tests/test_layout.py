"""A module imports only from its own row and the rows above it."""

import ast
from pathlib import Path

import pytest

import cdbn_tracker

ROWS = [
    {
        "errors",
        "limits",
        "wells",
        "positions",
        "recipes",
        "settings",
        "sensors",
        "axes",
        "acquired",
        "recording",
        "account",
        "lazy",
        "movie",
        "outlines",
        "lineage",
    },
    {"added", "draft", "work"},
    {"network", "simulation"},
    {"analysis"},
    {"tracking"},
    {"edits", "io"},
    {"project"},
    {"api", "review"},
    {"plates"},
    {"cli", "gui", "__init__"},
]
RANK = {part: rank for rank, row in enumerate(ROWS) for part in row}
DISPLAY = {"napari", "qtpy", "magicgui", "pyqtgraph", "superqt"}
ROOT = Path(cdbn_tracker.__file__).parent


def imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize(
    "part", sorted({path.relative_to(ROOT).parts[0] for path in ROOT.rglob("*.py")})
)
def test_imports(part):
    name = part.removesuffix(".py")
    for file in [ROOT / part] if part != name else (ROOT / part).rglob("*.py"):
        for package, *inner in imports(file):
            assert package not in DISPLAY or name == "gui", file
            assert package != "cdbn_tracker" or RANK[inner[0]] <= RANK[name], (file, inner)
