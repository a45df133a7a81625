"""The convolutional deep belief network, its weights and its fine-tuning."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("nuclei.safetensors")
SHIPPED_STATES = SHIPPED.with_name("states.safetensors")


def shipped_for_objects(depth: int) -> Path:
    """The weights that the particle method starts from."""
    return SHIPPED.with_name(f"objects-{depth}.safetensors")
