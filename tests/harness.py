"""Runs the real command line, as a user would."""

import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent

# A backend to seed faults in.
ON_ONNXRUNTIME = """
import os, sys, time
import numpy as np
import onnxruntime as ort

FORMAT = "onnx"
ort.set_default_logger_severity(4)

def correct(model, inputs):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = ort.InferenceSession(model, options, enable_fallback=0)
    except Exception as error:
        if "NOT_IMPLEMENTED" in str(error):
            raise NotImplementedError from error
        raise
    return session.run(None, {i.name: x for i, x in zip(session.get_inputs(), inputs)})

def run(model, inputs):
    return correct(model, inputs)
"""


@dataclass
class Finished:
    status: int
    out: str
    err: str


def refops(*arguments, cwd=None, env=None):
    done = subprocess.run(
        [sys.executable, "-m", "refops_conformance", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=1200,
        check=False,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Finished(done.returncode, done.stdout, done.stderr)


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest"]
    command += ["--strict-markers", "-Werror", "--junitxml", folder / "junit.xml", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return Finished(done.returncode, done.stdout, done.stderr)


def write(path, text):
    path.write_text(textwrap.dedent(text))
    return path


def seeded(path, code=""):
    """A backend file: ONNX Runtime, and then `code`, which may define run() anew."""
    path.write_text(ON_ONNXRUNTIME + textwrap.dedent(code))
    return path


def results(report, backend=0):
    return json.loads(Path(report).read_text())["backends"][backend]["results"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
