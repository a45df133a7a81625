"""The commands in consoles that cannot show every character."""

import io
import sys

import pytest
import tifffile

from cdbn_tracker.cli.console import prepare_console

ENCODINGS = ["cp932", "cp1252", "cp437", "ascii", "utf-8"]


@pytest.fixture
def console(monkeypatch):
    """Replace both streams with a strict one, and return a function that reads its bytes."""

    def console(encoding):
        stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="", write_through=True)
        monkeypatch.setattr(sys, "stdout", stream)
        monkeypatch.setattr(sys, "stderr", stream)
        return stream.buffer.getvalue

    return console


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_command_can_be_read(run, console, movie, tmp_path, encoding):
    (tmp_path / "plate").mkdir()
    metadata = {"axes": "TYX", "unit": "um"}
    name = "plate/核é_B02.tif"
    tifffile.imwrite(name, movie[:3], imagej=True, resolution=(2, 2), metadata=metadata)
    written = console(encoding)
    for line in (
        f"info {name}",
        "batch plate --dry-run",
        f"track {name} --out 核é",
        *(f"{command} --help" for command in ("", "info", "track", "batch", "gui")),
    ):
        assert not run(line), line
    assert run("track --核é") == 2
    text = written().decode(encoding)
    assert f"Pixel size: 0.5 {'u' if encoding in ('cp932', 'ascii') else 'µ'}m" in text
    assert text.count("核é".encode(encoding, "backslashreplace").decode(encoding)) >= 3


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_file_name_of_another_encoding_keeps_its_bytes(console, encoding):
    written = console(encoding)
    prepare_console()
    print(b"caf\xe9\xe9.tif".decode("ascii", "surrogateescape"))
    assert written() == b"caf\xe9\xe9.tif\n"
