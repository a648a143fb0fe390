"""Many runs of one scene, side by side."""

from __future__ import annotations

import contextlib
import math
import numbers
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import processes
from .errors import SceneError, SpamError, warn
from .frames import Input, Rows, frame
from .source import Packed, Source

if TYPE_CHECKING:
    import pandas as pd

# Each task for another process carries the scene's files. So there are as many tasks as fit in so many bytes, within these bounds.
MOST_BYTES = 256 << 20
FEWEST_TASKS, MOST_TASKS = 16, 256
# So many cases are tried in search of one that builds.
MOST_TRIED = 100


@dataclass(frozen=True)
class Result:
    """One run's. It has only texts and arrays, so that it can come from another process."""

    rows: Rows | None = None
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Task:
    """Some runs, each by its number and its values."""

    source: Source | Packed
    inputs: Sequence[Input]
    cases: Sequence[tuple[int, dict[str, Any]]]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def perform(task: Task, check: Callable[[], None] | None = None) -> list[Result]:
    """What a worker does."""
    source, results = task.source.unpack() if isinstance(task.source, Packed) else task.source, []
    for _, case in task.cases:
        try:
            outcome = source.changed(case).run(task.inputs, check=check)
        except (SpamError, MemoryError) as error:
            results.append(Result(error=str(error)))
            continue
        if isinstance(outcome.error, KeyboardInterrupt):
            raise outcome.error
        results.append(Result(outcome.rows, outcome.warnings, str(outcome.error) if outcome.error else None))
    return results


def perform_apart(task: Task, check: Callable[[], None]) -> list[Result]:
    """The same in another process. If that dies, the runs are done one by one, to find the one at fault."""
    check()
    try:
        return processes.call(perform, task, check)
    except BrokenExecutor as error:
        if len(task.cases) == 1:
            return [Result(error=f"its process has died: {error}")]
    return [result for case in task.cases for result in perform_apart(replace(task, cases=[case]), check)]


def sweep(
    source: Source,
    cases: list[dict[str, Any]],
    inputs: Sequence[Input],
    executor: Executor | None,
    workers: int | None,
    progress: bool | None,
) -> pd.DataFrame:
    """See `Scene.sweep`."""
    from tqdm.auto import tqdm

    workers = workers or cores()
    needs_processes = _has_python_agents(source, cases, inputs) and executor is None and workers > 1
    results: dict[int, Result] = {}
    is_stopped, is_hidden = threading.Event(), None if progress is None else not progress

    def check() -> None:
        if is_stopped.is_set():
            raise KeyboardInterrupt

    with contextlib.ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(workers))
        has_threads = isinstance(pool, ThreadPoolExecutor)
        work: Callable[..., list[Result]] = perform_apart if needs_processes else perform
        bar = stack.enter_context(tqdm(total=len(cases), unit="run", leave=False, disable=is_hidden))
        tasks: dict[Future[list[Result]], Task] = {}
        stack.callback(lambda: [future.cancel() for future in tasks if not future.done()])
        stack.callback(is_stopped.set)
        for task in _tasks(source, cases, inputs, is_local=has_threads and not needs_processes):
            tasks[pool.submit(work, task, check if has_threads else None)] = task
        try:
            for future in as_completed(tasks):
                numbered = [number for number, _ in tasks[future].cases]
                results.update(zip(numbered, _results(future, len(numbered)), strict=True))
                bar.update(len(numbered))
        except KeyboardInterrupt as interrupt:
            interrupt.rows = _long_frame(cases, results) if results else None  # type: ignore[attr-defined]
            raise
    _report(results)
    return _long_frame(cases, results)


def _has_python_agents(source: Source, cases: list[dict[str, Any]], inputs: Sequence[Input]) -> bool:
    """By the first case that builds. If none does, the scene or the call is at fault."""
    first = None
    for case in cases[:MOST_TRIED]:
        try:
            changed = source.changed(case)
            run, _ = changed.parsed.build(changed.kinds, inputs, 1)
        except SceneError as error:
            first = first or error
            continue
        run.check_end(changed.parsed.may_stop_early)
        return run.has_python_agents
    assert first
    raise first


def _tasks(source: Source, cases: list[dict[str, Any]], inputs: Sequence[Input], is_local: bool) -> Iterator[Task]:
    shared, carried = [], source if is_local else source.pack()
    for number, case in enumerate(cases):
        if is_local or all(isinstance(value, numbers.Number | np.ndarray) for value in case.values()):
            shared.append((number, case))
            continue
        # A value may name a file, which must then travel too.
        try:
            yield Task(source.changed(case).pack(), inputs, [(number, {})])
        except SceneError:
            shared.append((number, case))
    size = 1
    if isinstance(carried, Packed):
        size += sum(map(len, carried.files.values())) + sum(16 * len(it.times) for it in inputs)
    length = max(1, math.ceil(len(shared) / min(max(MOST_BYTES // size, FEWEST_TASKS), MOST_TASKS)))
    for first in range(0, len(shared), length):
        yield Task(carried, inputs, shared[first : first + length])


def _results(future: Future[list[Result]], count: int) -> list[Result]:
    try:
        return future.result()
    except (Exception, CancelledError) as error:
        return [Result(error=f"its worker has failed: {type(error).__name__}: {error}")] * count


def _report(results: dict[int, Result]) -> None:
    """One warning for the failures, and one for each of the first few different warnings."""
    firsts: dict[str, int] = {}
    for number, result in sorted(results.items()):
        for text in result.warnings:
            firsts.setdefault(text, number)
    texts = [f"run {number}: {text}" for text, number in list(firsts.items())[:20]]
    if failed := sorted(number for number, result in results.items() if result.error):
        summary = f"{len(failed)} of {len(results)} runs failed; the column `error` says why"
        texts.append(f"{summary}. Run {failed[0]}: {results[failed[0]].error}")
    warn(texts)


def _long_frame(cases: list[dict[str, Any]], results: dict[int, Result]) -> pd.DataFrame:
    """A run that has failed before its first row gets one with no time and no values."""
    import pandas as pd

    empty = Rows(np.array([np.nan]), {}, {})
    runs = sorted(results)
    rows = [it if (it := results[number].rows) and len(it.times) else empty for number in runs]
    recorded = {name: None for own in rows for name in own.columns}
    of_row = np.repeat(np.arange(len(rows)), [len(own.times) for own in rows])

    def distinct(name: str, mark: str) -> str:
        return f"{name} ({mark})" if name in recorded else name

    columns: dict[str, Any] = {distinct("run", "sweep"): np.array(runs)[of_row]}
    for path in {path: None for case in cases for path in case}:
        columns[distinct(path, "set")] = pd.Series([cases[number].get(path) for number in runs]).to_numpy()[of_row]
    for name in recorded:
        values = np.concatenate([own.columns[name] for own in rows if name in own.columns])
        is_given = np.array([name in own.columns for own in rows])[of_row]
        columns[name] = values if is_given.all() else _with_gaps(values, is_given)
    columns[distinct("error", "sweep")] = pd.Categorical([results[number].error for number in runs])[of_row]
    units = {name: unit for own in rows for name, unit in own.units.items()}
    return frame(np.concatenate([own.times for own in rows]), columns, units)


def _with_gaps(values: NDArray[Any], is_given: NDArray[np.bool_]) -> Any:
    """Integers and flags get pandas' types that have room for a gap, and so keep every digit."""
    import pandas as pd

    given = pd.Series(pd.array(values) if values.dtype.kind in "biu" else values, np.flatnonzero(is_given))
    return given.reindex(range(len(is_given))).array
