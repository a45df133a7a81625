"""The form in which a user gives what the file does not say."""

from __future__ import annotations

from magicgui.widgets import CheckBox, ComboBox, Container, FileEdit, LineEdit, SpinBox, Widget
from napari.layers import Labels

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.movie import Movie
from cdbn_tracker.settings import DEVICES, Settings

MODEL_FILES = "Models (*.safetensors)"


class Options:
    """Calibration can change at any time. `engine` is fixed once a movie has tracks."""

    def __init__(self) -> None:
        self.pixel_size, self.interval = LineEdit(label="Pixel (µm)"), LineEdit(label="Step (min)")
        self.interval.tooltip = "The time from one frame to the next"
        self.calibration = Container(widgets=[self.pixel_size, self.interval], layout="horizontal")
        self.channel = SpinBox(label="Track in channel", value=Settings.channel)
        self.axes = LineEdit(label="Axes", tooltip="Such as TYX or TCYX")
        self.diameter = LineEdit(label="Nucleus diameter (px)")
        self.diameter.native.setPlaceholderText("found from the movie")
        self.fine_tune = CheckBox(text="Fine-tune on this movie", value=Settings.fine_tune)
        self.device = ComboBox(label="Device", choices=DEVICES, value=Settings.device)
        self.seed = SpinBox(label="Seed", value=Settings.seed, max=2**31 - 1)
        self.masks = ComboBox(label="Masks", tooltip="A Labels layer to link and measure")
        self.model = FileEdit(
            label="Model", filter=MODEL_FILES, tooltip="One that was saved before"
        )
        self.model.line_edit.native.setPlaceholderText("the shipped one")
        typed: list[Widget] = [self.channel, self.axes, self.diameter, self.fine_tune]
        typed += [self.device, self.seed]
        self.engine = Container[Widget](widgets=[self.masks, self.model, *typed])
        self.fields: list[Widget] = [*self.calibration, *typed, self.masks, self.model.line_edit]
        self.calibration.margins = self.engine.margins = (0, 0, 0, 0)

    def read(self) -> Settings:
        return Settings(
            channel=self.channel.value,
            axes=self.axes.value.strip() or None,
            pixel_size=_number(self.pixel_size),
            interval=_number(self.interval),
            diameter=_number(self.diameter),
            model=self.model.line_edit.value.strip() or None,
            fine_tune=self.fine_tune.value,
            device=self.device.value,
            seed=self.seed.value,
        )

    def offer_masks(self, layers: list[Labels]) -> None:
        chosen = self.masks.value
        self.masks.choices = [("none", None), *((layer.name, layer) for layer in layers)]
        self.masks.value = chosen if chosen in layers else None

    def show(self, settings: Settings, masks: Labels | None = None) -> None:
        self.masks.value = masks if masks in self.masks.choices else None
        with self.model.changed.blocked():
            self.model.line_edit.value = str(settings.model or "")
        for name in ("channel", "fine_tune", "device", "seed"):
            getattr(self, name).value = getattr(settings, name)
        for name in ("axes", "pixel_size", "interval", "diameter"):
            getattr(self, name).value = str(getattr(settings, name) or "")

    def hint(self, movie: Movie, axes: str) -> None:
        """Show in grey what an empty field stands for, or ask for it."""
        self.axes.native.setPlaceholderText(axes)
        for field, reading in (
            (self.pixel_size, movie.stack.pixel_size),
            (self.interval, movie.stack.interval),
        ):
            field.native.setPlaceholderText(f"{reading.value:g}" if reading.value else "enter it")


def _number(field: LineEdit) -> float | None:
    text = field.value.strip()
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise TrackerError(f"{field.label} must be a number, not {text!r}.") from None
