"""The errors that users are meant to read."""


class TrackerError(Exception):
    """Something in the input or the request is wrong. The message says what, in one line."""


class ChoiceError(TrackerError):
    """A movie cannot be read until the user gives a setting. `choices` are its values, if known."""

    def __init__(self, message: str, setting: str = "", choices: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.setting, self.choices = setting, choices


class DiskFullError(TrackerError):
    """There is no room for what was to be written."""


class NoNucleusError(TrackerError):
    """A click hit background, or lay outside the movie."""


class ResultExistsError(TrackerError):
    """Saving would replace files, and the user has not asked for that."""


class MovieNotFoundError(TrackerError):
    """A result was opened for review, and its movie is not where it was."""


class NoNuclearChannelError(TrackerError):
    """No channel was named, and those that show anything show no fluorescent nuclei."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} shows no bright nuclei on a dark ground, as if it were inverted "
            "or phase contrast. To track it all the same, give --channel or --masks."
        )


def failure_line(error: Exception) -> str:
    """One line for a user, also for an error that was not foreseen."""
    if isinstance(error, TrackerError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There was not enough memory."
    return " ".join(f"Failed: {type(error).__name__}: {error}".split())
