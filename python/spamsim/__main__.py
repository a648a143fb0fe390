"""The `spam` command."""

import os
import sys
from pathlib import Path

from .scene import command

PROGRAM = Path(__file__).with_name("spam")


def main() -> None:
    """Becomes the program that the wheel has, if it has one. Only that can export an FMU."""
    if os.access(PROGRAM, os.X_OK):
        os.execv(PROGRAM, ["spam", *sys.argv[1:]])
    command()


if __name__ == "__main__":
    main()
