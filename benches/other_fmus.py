"""Runs each FMU under a folder in SPAM and in FMPy, and counts by exporter what each finishes.

`python benches/other_fmus.py SPAM FOLDER` needs Linux, `nm` and `pip install fmpy`. It runs the FMUs' code.
"""

import hashlib
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import fmpy
import numpy as np

CPU_SECONDS = 10
MOST_STEPS = 500
AGREEMENT = 1e-5
SOCKET_CALLS = {"socket", "connect", "gethostbyname", "getaddrinfo"}


@dataclass
class Case:
    """One FMU with one interface."""

    path: Path
    exporter: str
    interface: str
    start: float
    step: float
    stop: float
    outputs: list[str]


def uses_sockets(binary: bytes) -> bool:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(binary)
        symbols = subprocess.run(["nm", "-D", "-u", file.name], capture_output=True, text=True, check=False).stdout
    return any(symbol.split("@")[0] in SOCKET_CALLS for symbol in symbols.split())


def distinct_fmus(folder: Path) -> Iterator[Path]:
    """Those that have a Linux binary and make no socket calls."""
    seen = set()
    for path in filter(zipfile.is_zipfile, sorted(folder.rglob("*.fmu"))):
        with zipfile.ZipFile(path) as archive:
            folders = ("binaries/linux64/", "binaries/x86_64-linux/")
            binaries = [archive.read(it) for it in archive.namelist() if it.startswith(folders) and it.endswith(".so")]
            if not binaries:
                continue
            digest = hashlib.sha256(archive.read("modelDescription.xml") + binaries[0]).digest()
        if digest not in seen and not any(map(uses_sockets, binaries)):
            yield path
        seen.add(digest)


def cases(path: Path) -> Iterator[Case]:
    model = fmpy.read_model_description(path, validate=False)
    start, stop, step = (getattr(model.defaultExperiment, it, None) for it in ("startTime", "stopTime", "stepSize"))
    start = float(start or 0)
    stop = float(stop or 0) or start + 1
    step = float(step or 0) or (stop - start) / MOST_STEPS
    reals = (it for it in model.modelVariables if it.type in ("Real", "Float64") and not it.dimensions)
    outputs = [it.name for it in reals if it.causality == "output"]
    exporter = (model.generationTool or "unstated").split()[0].split(".")[0]
    for interface, offer in (("CoSimulation", model.coSimulation), ("ModelExchange", model.modelExchange)):
        if offer:
            yield Case(path, exporter, interface, start, step, min(stop, start + MOST_STEPS * step), outputs)


def limit_time() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))


def run_spam(spam: Path, case: Case, *, is_linked: bool) -> bool:
    """Leaves its rows in `spam.csv`."""
    names = [f"f.{name}" for name in case.outputs]
    agents = f'"f": Fmu(file: {json.dumps(str(case.path))}, interface: {case.interface})'
    links = ""
    if is_linked and names:
        agents += ', "sum": Ode(inputs: {"u": 0}, states: {"x": (rate: "u")})'
        links, names = f'(from: {json.dumps(names[0])}, to: "sum.u")', ["sum.x"]
    clock = f"(start: {case.start}, step: {case.step}, stop: {case.stop})"
    scene = f"Scene(clock: {clock}, agents: {{{agents}}}, links: [{links}], record: {json.dumps(names)})"
    Path("scene.ron").write_text(scene)
    command = [str(spam), "run", "scene.ron", "--out", "spam.csv"]
    return subprocess.run(command, capture_output=True, preexec_fn=limit_time, check=False).returncode == 0


def simulate_with_fmpy(case: Case) -> None:
    limit_time()
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    rows = fmpy.simulate_fmu(
        case.path,
        validate=False,
        fmi_type=case.interface,
        start_time=case.start,
        stop_time=case.stop,
        output_interval=case.step,
        output=case.outputs,
        relative_tolerance=1e-8 if case.interface == "ModelExchange" else None,
    )
    np.save("fmpy.npy", np.column_stack([rows[name] for name in ["time", *case.outputs]]))


def run_fmpy(case: Case) -> bool:
    """Leaves its rows in `fmpy.npy`."""
    process = multiprocessing.get_context("fork").Process(target=simulate_with_fmpy, args=(case,))
    process.start()
    process.join()
    return process.exitcode == 0


def rows_agree(case: Case) -> bool:
    """FMPy has two rows at an event, of which either may match."""
    theirs = np.load("fmpy.npy")
    allowed = AGREEMENT * np.abs(theirs[:, 1:]).max(axis=0)
    compared = 0
    for row in np.loadtxt("spam.csv", delimiter=",", skiprows=1, ndmin=2):
        at_that_time = theirs[np.abs(theirs[:, 0] - row[0]) < 1e-6 * case.step, 1:]
        if len(at_that_time):
            compared += 1
            if not (np.abs(at_that_time - row[1:]).min(axis=0) <= allowed).all():
                return False
    return compared > 1


def main() -> None:
    spam, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for case in (case for path in distinct_fmus(folder) for case in cases(path)):
            in_spam = run_spam(spam, case, is_linked=True) and run_spam(spam, case, is_linked=False)
            in_fmpy = run_fmpy(case)
            agree = in_spam and in_fmpy and rows_agree(case)
            counts[case.exporter].update(cases=1, spam=in_spam, fmpy=in_fmpy, agree=agree)
            if not agree:
                print(f"{case.path}, {case.interface}: SPAM ran: {in_spam}, FMPy ran: {in_fmpy}", file=sys.stderr)
    print("| Exporter | Cases | SPAM ran | FMPy ran | Both ran, and agree |\n|---|---|---|---|---|")
    for exporter, count in sorted(counts.items(), key=lambda item: -item[1]["cases"]):
        print(f"| {exporter} | {count['cases']} | {count['spam']} | {count['fmpy']} | {count['agree']} |")


if __name__ == "__main__":
    main()
