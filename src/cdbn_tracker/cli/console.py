"""Write to a console of any encoding, and give each warning one line."""

import codecs
import io
import sys
import warnings

PLAIN = {"µ": "u", "μ": "u", "…": "..."}
SPELLED = "cdbn-tracker"  # the name under which `codecs` knows `_spell`


def prepare_console() -> None:
    """A console's own encoding is kept, since it would garble any other."""
    codecs.register_error(SPELLED, _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELLED)
    warnings.formatwarning = _warning_line


def _spell(error: UnicodeError) -> tuple[str | bytes, int]:
    """Stand in for one character that the encoding lacks."""
    assert isinstance(error, UnicodeEncodeError)
    character, after = error.object[error.start], error.start + 1
    if "\udc80" <= character <= "\udcff":  # a byte of a file name that could not be decoded
        return character.encode("ascii", "surrogateescape"), after
    return PLAIN.get(character) or character.encode("ascii", "backslashreplace").decode(), after


def _warning_line(message: Warning | str, *_: object, **__: object) -> str:
    return f"Warning: {message}\n"
