"""The `cdbn-tracker` command."""

from cdbn_tracker.cli import commands
from cdbn_tracker.cli.console import prepare_console


def main() -> None:
    prepare_console()
    commands.main()
