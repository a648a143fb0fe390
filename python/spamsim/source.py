"""A parsed scene with all that it needs to be built, here or on another machine."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from . import _native
from .errors import RunError
from .frames import Input, Rows
from .kinds import Kind, registered
from .ron import _Writer


@dataclass(frozen=True)
class Outcome:
    """What one whole run has given."""

    rows: Rows
    warnings: list[str]
    error: RunError | KeyboardInterrupt | None


@dataclass(frozen=True)
class Source:
    """It is pickled with its files and its kinds."""

    parsed: _native.Scene
    # Its paths are relative to this, which need not exist.
    path: Path
    # Beside those that are registered.
    own_kinds: Mapping[str, Kind] = field(default_factory=dict)
    # The folder that it was unpacked into lasts as long as this.
    folder: tempfile.TemporaryDirectory[str] | None = None

    @property
    def kinds(self) -> list[Kind]:
        return list({**registered, **self.own_kinds}.values())

    def changed(self, values: Mapping[str, object] | None) -> Source:
        if not values:
            return self
        writer = _Writer()
        parsed = self.parsed.set([writer.assignment(path, value) for path, value in values.items()])
        return replace(self, parsed=parsed, own_kinds={**self.own_kinds, **writer.kinds})

    def extended(self, parts: Mapping[str, object]) -> Source:
        writer = _Writer()
        return replace(
            self, parsed=self.parsed.add(writer.scene("", parts)), own_kinds={**self.own_kinds, **writer.kinds}
        )

    def files(self) -> list[Path]:
        return self.parsed.files(self.kinds)

    def text_in(self, folder: Path) -> str:
        """With its paths relative to that `folder`."""
        moved = {}
        for file in self.files():
            try:
                moved[file] = Path(os.path.relpath(_located(file), folder.resolve())).as_posix()
            except ValueError:
                moved[file] = file.as_posix()  # It is on another drive.
        return self.parsed.to_ron(moved)

    def run(
        self,
        inputs: Sequence[Input],
        *,
        times: Sequence[float] | None = None,
        threads: int = 1,
        check: Callable[[], None] | None = None,
    ) -> Outcome:
        """Runs to the end, or gives rows at just these `times`."""
        run, warnings = self.parsed.build(self.kinds, inputs, threads)
        error = None
        try:
            if times is None:
                run.check_end(self.parsed.may_stop_early)
                run.advance(math.inf, check)
                run.keep_present_row()
            else:
                run.sample(times, check)
        except (RunError, KeyboardInterrupt) as caught:
            error = caught
        return Outcome(
            Rows.of(run, [run.take_rows()], self.parsed.fmu_agent), warnings + run.take_warnings(True), error
        )

    def pack(self) -> Packed:
        """With its files as they are now, and the kinds that those name."""
        scene = self.path.parent.resolve() / self.path.name
        # A path may name a folder, or lead into an archive.
        near = (it for path in map(_located, self.files()) for it in (path, *path.parents, *path.rglob("*")))
        files = sorted({it for it in near if it.is_file()})
        root = Path(os.path.commonpath([path.parent for path in (scene, *files)]))
        text, contents = self.text_in(scene.parent), {it.relative_to(root).as_posix(): it.read_bytes() for it in files}
        # Without its zeros, a name in UTF-16 is one in ASCII.
        scenes = text.encode() + b"".join(it.replace(b"\0", b"") for name, it in contents.items() if ".ron" in name)
        kinds = [kind for kind in self.kinds if kind.name.encode() in scenes]
        return Packed(scene.relative_to(root).as_posix(), text, contents, self.parsed.fmu_agent, kinds)

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed.unpack, (self.pack(),)


@dataclass(frozen=True)
class Packed:
    """A scene that needs no file system. All paths lie inside the innermost folder that holds them."""

    path: str
    text: str
    files: dict[str, bytes]
    fmu_agent: str | None
    kinds: list[Kind]

    def unpack(self) -> Source:
        folder = tempfile.TemporaryDirectory(prefix="spam-")
        path = Path(folder.name, self.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        for file, contents in self.files.items():
            Path(folder.name, file).parent.mkdir(parents=True, exist_ok=True)
            Path(folder.name, file).write_bytes(contents)
        parsed = _native.Scene.parse(str(path), self.text, self.fmu_agent)
        return Source(parsed, path, {kind.name: kind for kind in self.kinds}, folder)


def _located(file: Path) -> Path:
    """With no `..`, which the system takes from where a link leads."""
    return file.parent.resolve() / file.name
