"""Maturin's build backend, which here also puts the `spam` program into the wheel.

An exported FMU carries a copy of that program, so the extension module cannot stand in for it. Maturin builds only one of the two.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin
from maturin import (  # noqa: F401
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

PROGRAM = Path(__file__).parent / "spamsim" / "spam"


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    """Only Unix can export an FMU, so elsewhere the module is the command too."""
    try:
        if os.name == "posix":
            shutil.copy(build_program(maturin.get_maturin_pep517_args(config_settings)), PROGRAM)
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))
    finally:
        PROGRAM.unlink(missing_ok=True)


def build_program(maturin_arguments: list[str]) -> str:
    """With both packages named, Cargo chooses the module's features, and so compiles their dependencies only once."""
    chosen = dict(zip(maturin_arguments, maturin_arguments[1:], strict=False))
    command = ["cargo", "build", "--locked", "-p", "spamsim", "-p", "spam-gurn", "--bin", "spam"]
    command += ["--profile", chosen.get("--profile", "release"), "--message-format", "json-render-diagnostics"]
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return next(str(path) for line in messages if (path := json.loads(line).get("executable")))
