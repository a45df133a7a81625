"""The convolutional deep belief network, its weights and its fine-tuning."""

from pathlib import Path

from cdbn_tracker.settings import Settings

SHIPPED = Path(__file__).with_name("nuclei.safetensors")
SHIPPED_STATES = SHIPPED.with_name("states.safetensors")


def shipped_for_objects(depth: int) -> Path:
    """The weights that the particle method starts from."""
    return SHIPPED.with_name(f"objects-{depth}.safetensors")


def starting_file(settings: Settings) -> Path | None:
    """The user's model, or else the shipped one. The sparse method starts from random weights."""
    shipped = {"lineage": SHIPPED, "particle": shipped_for_objects(settings.depth)}
    return Path(settings.model).expanduser() if settings.model else shipped.get(settings.method)


class DeviceWarning(UserWarning):
    """A GPU is there, but cannot run. The message says why, in one line."""
