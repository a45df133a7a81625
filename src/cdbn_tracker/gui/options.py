"""The form in which a user gives what the file does not say."""

from __future__ import annotations

from collections.abc import Callable

from magicgui.widgets import CheckBox, ComboBox, Container, FileEdit, LineEdit, SpinBox, Widget
from napari.layers import Labels

from cdbn_tracker.axes import UNKNOWN
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.gui.source import Source
from cdbn_tracker.sensors import CDT1, GEMININ, PHASES, Sensor, reporters
from cdbn_tracker.settings import DEPTHS, DEVICES, METHODS, Settings, number_or_name

MODEL_FILES, SETTINGS_FILES = "Models (*.safetensors)", "Settings (*.json)"


class Options:
    """`engine` is fixed once a movie has tracks. The rest can change at any time."""

    def __init__(self) -> None:
        self.pixel_size, self.interval = LineEdit(label="Pixel (µm)"), LineEdit(label="Step (min)")
        self.interval.tooltip = "The time from one frame to the next"
        self.calibration = Container(widgets=[self.pixel_size, self.interval], layout="horizontal")
        sensors = [("none", None), *((name, name) for name in PHASES)]
        self.sensor = ComboBox(
            label="Cell-cycle sensor", choices=sensors, tooltip="For G1, S and G2"
        )
        self.reporters = {
            name: SpinBox(label=f"Channel of {name}", value=channel, tooltip="Counted from 0")
            for channel, name in enumerate((CDT1, GEMININ))
        }
        self.arrest = LineEdit(label="Arrest is a mitosis over (h)")
        called: list[Widget] = [self.sensor, *self.reporters.values(), self.arrest]
        self.analysis = Container[Widget](widgets=called)
        self.channel = SpinBox(label="Track in channel", value=Settings().tracked_channel)
        self.axes = LineEdit(label="Axes", tooltip="Such as TYX or TCYX")
        self.z = LineEdit(label="Z", tooltip="max for a projection, or a plane from 0")
        self.offset = LineEdit(label="Offset", tooltip="The camera's constant offset, in counts")
        reading = Container(widgets=[self.axes, self.z, self.offset], layout="horizontal")
        self.position = ComboBox(label="Position", tooltip="Another of its file's or its plate's")
        self.place = Container(widgets=[self.position])
        self._shown = Settings()  # it has what the form has no field for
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
        self.method = ComboBox(
            label="Method",
            choices=METHODS,
            value=Settings.method,
            tooltip="lineage knows fluorescent nuclei. The others learn any object from one box.",
        )
        self.depth = ComboBox(label="Depth", choices=DEPTHS, value=Settings.depth)
        self.published = CheckBox(text="Paper's constants", tooltip="They track worse than ours")
        self._for_boxes = Container[Widget](
            widgets=[self.depth, self.published], layout="horizontal"
        )
        method = Container[Widget](widgets=[self.method])
        self.choice = Container[Widget](widgets=[method, self._for_boxes], labels=False)
        typed: list[Widget] = [self.channel, self.diameter, self.fine_tune, self.device, self.seed]
        rest = Container[Widget](widgets=[self.masks, self.model, *typed])
        self.engine = Container[Widget](widgets=[reading, rest], labels=False)
        self._fields = [*self.calibration, *called, *typed, *reading, *self.place]
        self._fields += [self.masks, self.model.line_edit, self.method, *self._for_boxes]
        boxes: list[Container] = [self.calibration, self.analysis, self.engine, self.place]
        for box in (*boxes, reading, rest, self.choice, method, self._for_boxes):
            box.margins = (0, 0, 0, 0)
            box.native.layout().setSpacing(3)
        self.sensor.changed.connect(self._offer_reporters)
        self.method.changed.connect(self._offer_for_method)
        self._offer_reporters()
        self._offer_for_method()

    def on_change(self, apply: Callable[[], object]) -> None:
        """Call this for what a user does, and not for `show`."""
        self.model.changed.connect(lambda file: apply() if file.is_file() else None)
        for field in self._fields:
            for signal in ("editingFinished", "activated", "clicked"):
                if hasattr(field.native, signal):
                    getattr(field.native, signal).connect(lambda *_: apply())

    def read(self) -> Settings:
        """A field that the method has no use for is hidden, and does not count."""
        method, arrest = self.method.value, number(self.arrest)
        boxes = method != "lineage"
        sensor = None if boxes else self.sensor.value
        return Settings(
            method=method,
            depth=self.depth.value if boxes else Settings.depth,
            published=self.published.value and boxes,
            constants=self._shown.constants if method == self._shown.method else None,
            sensor=sensor
            and str(Sensor(sensor, {n: self.reporters[n].value for n in reporters(sensor)})),
            arrest_hours=Settings.arrest_hours if arrest is None else arrest,
            channel=self.channel.value,
            axes=self.axes.value.strip() or None,
            position=self.position.value if self.position.choices else self._shown.position,
            pattern=self._shown.pattern,
            z=Settings.z if not self.z.value.strip() else number_or_name(self.z.value.lower()),
            offset=number(self.offset),
            pixel_size=number(self.pixel_size),
            interval=number(self.interval),
            diameter=number(self.diameter),
            model=(method != "sparse" and self.model.line_edit.value.strip()) or None,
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
        sensor, self.arrest.value = settings.reporters, f"{settings.arrest_hours:g}"
        self.sensor.value = sensor and sensor.name
        for name, channel in sensor.channels.items() if sensor else ():
            self.reporters[name].value = channel
        self.channel.value = settings.tracked_channel
        for name in ("fine_tune", "device", "seed", "method", "depth", "published"):
            getattr(self, name).value = getattr(settings, name)
        for name in ("axes", "z", "offset", "pixel_size", "interval", "diameter"):
            getattr(self, name).value = (
                "" if (value := getattr(settings, name)) is None else str(value)
            )
        self._shown, self.position.choices = settings, []

    def hint(self, source: Source, offset: float | None) -> None:
        """Show in grey what an empty field stands for, or ask for it."""
        movie = source.movie
        axes = movie.axes.replace(UNKNOWN, "") if source.can_reread else source.axes
        self.axes.native.setPlaceholderText(axes)
        self.offset.native.setPlaceholderText("" if offset is None else f"{offset:g}")
        positions = list(movie.positions) if len(movie.positions) > 1 else []
        own = {movie.position: self._shown.position}
        self.position.choices = [(name, own.get(n, name)) for n, name in enumerate(positions)]
        if positions:
            self.position.value = self._shown.position
        if not self.sensor.value:  # suggest the channels beside the marker, if there are enough
            others = [n for n in range(movie.channels) if n != movie.settings.tracked_channel]
            likely = [movie.settings.tracked_channel, *others][-2:]
            for reporter, channel in zip(self.reporters.values(), likely, strict=False):
                reporter.value = channel
        for field, reading in (
            (self.pixel_size, movie.stack.pixel_size),
            (self.interval, movie.stack.interval),
        ):
            field.native.setPlaceholderText(f"{reading.value:g}" if reading.value else "enter it")

    def _offer_for_method(self) -> None:
        boxes = self.method.value != "lineage"
        self._for_boxes.visible, self.model.visible = boxes, self.method.value != "sparse"
        self.analysis.visible = self.masks.visible = not boxes
        if boxes:
            self.masks.value = None

    def _offer_reporters(self) -> None:
        for name, field in self.reporters.items():
            field.visible = bool(self.sensor.value) and name in reporters(self.sensor.value)


def number(field: LineEdit) -> float | None:
    text = field.value.strip()
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise TrackerError(f"{field.label} must be a number, not {text!r}.") from None
