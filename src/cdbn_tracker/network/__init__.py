"""The convolutional deep belief network, its weights and its fine-tuning."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("nuclei.safetensors")
SHIPPED_STATES = SHIPPED.with_name("states.safetensors")
