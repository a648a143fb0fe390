import os
import signal
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import pytest

import spamsim
from spamsim import ron

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    folder = tmp_path / "with space é"
    folder.mkdir()
    monkeypatch.chdir(folder)
    before = dict(spamsim.kinds.registered)
    yield
    spamsim.kinds.registered.clear()
    spamsim.kinds.registered.update(before)


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def pid():
    return spamsim.load(ROOT / "examples/pid.ron")


@pytest.fixture
def lag():
    """x' = k (u - x), from `first`."""
    plant = ron.Ode(
        inputs={"u": 0}, states={"x": {"start": "first", "rate": "k * (u - x)"}}, units={"u": "m", "x": "m"}
    )
    return spamsim.Scene(params={"k": 2, "first": 1}, clock={"stop": 2, "step": 0.25}, agents={"a": plant})


@pytest.fixture
def spam():
    def call(*arguments):
        program = Path(sys.executable).with_name("spam")
        return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, timeout=120, check=False)

    return call


@pytest.fixture
def interrupted():
    """Runs a script, sends Ctrl-C once it has printed a line and is well under way, and gives what else it prints."""

    def call(script):
        Path("script.py").write_text(script)
        # A shell's background job ignores Ctrl-C, and so would its children.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        command = [sys.executable, "-u", "script.py"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as process:
            try:
                assert process.stdout.readline()
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(1)
                os.kill(process.pid, signal.SIGINT)
                printed = process.communicate(timeout=60)[0]
            finally:
                process.kill()
        assert process.returncode == 0
        return printed.strip()

    return call


@pytest.fixture(scope="session")
def spring_fmu(tmp_path_factory):
    """x'' = u - k x. With `quirk` 1 it exits at `quirk_at`, with 2 it crashes, and with 4 it hangs."""
    folder = tmp_path_factory.mktemp("fmu")
    subprocess.run(
        ["cc", "-shared", "-fPIC", ROOT / "tests/fmu/spring2.c", "-lm", "-o", folder / "spring.so"], check=True
    )
    variables = [("x", 1, "output", None), ("u", 5, "input", 0), ("k", 8, "parameter", 1)]
    variables += [("quirk", 14, "parameter", 0), ("quirk_at", 15, "parameter", 0)]
    listed = "".join(
        f'<ScalarVariable name="{name}" valueReference="{reference}" causality="{causality}" '
        f'variability="{"fixed" if causality == "parameter" else "continuous"}">'
        + ('<Real unit="m"/>' if start is None else f'<Real start="{start}"/>')
        + "</ScalarVariable>"
        for name, reference, causality, start in variables
    )
    description = f"""<fmiModelDescription fmiVersion="2.0" modelName="spring" guid="spring">
        <CoSimulation modelIdentifier="spring" canHandleVariableCommunicationStepSize="true"/>
        <DefaultExperiment stopTime="1" stepSize="0.1"/>
        <ModelVariables>{listed}</ModelVariables>
        <ModelStructure><Outputs><Unknown index="1" dependencies=""/></Outputs></ModelStructure>
    </fmiModelDescription>"""
    with zipfile.ZipFile(folder / "spring.fmu", "w") as archive:
        archive.writestr("modelDescription.xml", description)
        archive.write(folder / "spring.so", "binaries/linux64/spring.so")
    return folder / "spring.fmu"
