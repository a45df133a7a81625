"""The `cdbn-tracker` command."""

from cdbn_tracker.cli.commands import main

__all__ = ["main"]
