"""The constants of the particle and sparse methods: ours, and those that the papers give.

docs/papers.md explains each. A length is in sides of the box unless its name says px.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, fields, replace
from typing import Any

from cdbn_tracker.errors import TrackerError


def paper(value: float, low: float, high: float) -> Any:
    """A constant with the paper's value, which may be the one that switches a step of ours off."""
    return field(default=value, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Recipe:
    """Those that both methods have."""

    context: float = paper(1, 1, 4)
    shading: float = paper(1, 0, 1)
    brightness: float = paper(0, 0, 1)
    shift: float = paper(0, 0, 5)
    inertia: float = paper(0, 0, 1)
    nearness: float = paper(0, 0, 100)
    refinements: int = paper(0, 0, 10_000)
    best: int = paper(1, 1, 1000)
    resizing: float = paper(1, 0, 1)
    size_memory: float = paper(0, 0, 1)
    unseen_below: float = paper(0, 0, 1)
    ground_truth: int = paper(10, 0, 1000)
    long_term: int = paper(25, 0, 1000)
    short_term: int = paper(10, 0, 1000)
    turning: float = paper(0, 0, 3)
    negatives: int = paper(100, 1, 10_000)
    hard_negatives: int = paper(0, 0, 1000)
    update_below: float = paper(0, 0, 1)
    update_after: int = paper(1, 1, 1_000_000)
    epochs: int = paper(500, 1, 10_000)
    rate: float = paper(0.1, 0, 1)
    momentum: float = paper(0.5, 0, 1)


@dataclass(frozen=True)
class ParticleRecipe(Recipe):
    particles: int = paper(1000, 1, 100_000)
    frozen: int = paper(0, 0, 3)
    odds: float = paper(0, 0, 1)
    tether: float = paper(0, 0, 1)
    resample_above: float = paper(1, 0, 100_000)


@dataclass(frozen=True)
class SparseRecipe(Recipe):
    decay: float = paper(0.005, 0, 1)
    penalty: float = paper(0.2, 0, 100)
    sparsity: float = paper(0.05, 0, 1)
    rehearsals: int = paper(20, 0, 10_000)
    centres: int = paper(32, 2, 256)
    search_px: float = paper(10, 1, 1000)
    growth_px: float = paper(5, 0, 1000)
    growth: float = paper(0, 0, 5)
    widen_below: float = paper(0.5, 0, 1)


PUBLISHED = {
    "particle": ParticleRecipe(shift=0.25),
    "sparse": SparseRecipe(long_term=10, short_term=0, update_below=0.9, update_after=50),
}
_OURS: dict[str, Any] = {
    "inertia": 0.5,
    "nearness": 4,
    "refinements": 100,
    "best": 10,
    "resizing": 0.5,
    "size_memory": 0.02,
    "unseen_below": 0.4,
    "turning": 0.15,
    "epochs": 3,
}
RECIPES = {
    "particle": ParticleRecipe(
        **_OURS,
        context=1.5,
        shift=0.5,
        negatives=32,
        hard_negatives=16,
        rate=0.03,
        particles=256,
        frozen=1,
        brightness=0.3,
        odds=1,
        tether=0.5,
    ),
    "sparse": SparseRecipe(
        **_OURS,
        context=1.3,
        shading=0.3,
        brightness=0.3,
        shift=0.55,
        negatives=50,
        hard_negatives=20,
        growth=0.4,
        centres=24,
    ),
}


def recipe_for(method: str, published: bool, constants: str | None) -> Any:
    """`constants` is like "particles=500, rate=0.1"."""
    recipe = (PUBLISHED if published else RECIPES)[method]
    known, changes = {one.name: one for one in fields(recipe)}, dict[str, Any]()
    for pair in filter(str.strip, re.split(r";|,(?!\d)", constants or "")):
        name, _, text = (part.strip() for part in pair.partition("="))
        if (name := name.lower().replace("-", "_")) not in known:
            raise TrackerError(
                f"The {method} method has no constant {name!r}. It has {', '.join(known)}."
            )
        (low, high), whole = known[name].metadata["range"], known[name].type == "int"
        if (
            not re.fullmatch(r"\d+" if whole else r"\d*\.?\d+(e-?\d+)?", text)
            or not low <= float(text) <= high
        ):
            kind = "a whole number" if whole else "a number with a decimal point,"
            raise TrackerError(f"{name} is {kind} from {low} to {high}, not {text!r}.")
        changes[name] = int(text) if whole else float(text)
    recipe = replace(recipe, **changes)
    if not (recipe.ground_truth or recipe.long_term or recipe.short_term):
        raise TrackerError("One of ground_truth, long_term and short_term must be above 0.")
    return recipe
