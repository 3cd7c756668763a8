"""A temporary folder that goes away even if this process is killed, as a hung worker is."""

import atexit
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

# It makes the folder, waits until our end of the pipe closes, and removes the folder.
_JANITOR = """
import os, shutil, tempfile, time
folder = tempfile.mkdtemp(prefix="refops-")
try:
    os.write(1, os.fsencode(folder) + b"\\n")
    os.read(0, 1)
finally:
    for pause in (0, 0.05, 0.5, 2):  # A dying program may still be writing.
        if os.path.exists(folder):
            time.sleep(pause)
            shutil.rmtree(folder, ignore_errors=True)
"""


@cache
def scratch_folder() -> Path:
    janitor = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _JANITOR],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # The worker's process group is killed as one.
    )
    atexit.register(janitor.communicate)
    assert janitor.stdout
    if not (name := janitor.stdout.readline().strip()):
        raise RuntimeError("cannot make a temporary folder")
    return Path(os.fsdecode(name))
