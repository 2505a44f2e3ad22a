"""Runs long work on a thread of its own, while the caller's shows progress and takes Ctrl-C."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TextIO, TypeVar

from assay import _native
from assay._errors import Error
from assay._loss import CALLING

T = TypeVar("T")
Progress = bool | Callable[[str, float], object] | None

REDRAW_SECONDS = 0.1
BAR_WIDTH = 20
LONGEST_STAGE = 50  # A line that wraps cannot be wiped.

# Studies take turns. Two at once would spoil each other's timings, and the list of inputs that
# must not be overwritten belongs to the process.
TURN = threading.Lock()


class Bar:
    """One line that redraws itself, which terminals and notebooks both understand."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.line = ""

    def __call__(self, stage: str, fraction: float) -> None:
        filled = "#" * int(fraction * BAR_WIDTH)
        self.show(f"[{filled:{BAR_WIDTH}}] {fraction:4.0%} {stage[:LONGEST_STAGE]}")

    def show(self, line: str) -> None:
        if line != self.line:
            before, self.line = self.line, line
            self.stream.write("\r" + line.ljust(len(before)) + "\r" * (not line))
            self.stream.flush()


@contextlib.contextmanager
def display_of(progress: Progress) -> Iterator[Callable[[str, float], object]]:
    in_notebook = "ipykernel" in sys.modules
    if progress is None:
        progress = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    if callable(progress):
        yield progress
    elif progress:
        # A notebook shows standard error as a warning.
        bar = Bar(sys.stdout if in_notebook else sys.stderr)
        try:
            yield bar
        finally:
            bar.show("")
    else:
        yield lambda stage, fraction: None


@contextlib.contextmanager
def turn(show: Callable[[str, float], object]) -> Iterator[None]:
    """During it, workers run in this Python, unless the user has named another."""
    if getattr(CALLING, "is_inside", False):
        raise Error("a loss function cannot run a study: it would wait for its own to finish")
    while not TURN.acquire(timeout=REDRAW_SECONDS):
        show("Waiting for another study to finish", 0)
    is_named = bool(os.environ.get("ASSAY_PYTHON"))
    try:
        if not is_named:
            # In the environment, since an experiment's trials are processes of their own.
            os.environ["ASSAY_PYTHON"] = sys.executable
        yield
    finally:
        if not is_named:
            os.environ.pop("ASSAY_PYTHON", None)
        TURN.release()


def run_job(work: Callable[[_native.Job], T], progress: Progress, takes_turn: bool = True) -> T:
    job = _native.Job()
    with (
        display_of(progress) as show,
        turn(show) if takes_turn else contextlib.nullcontext(),
        ThreadPoolExecutor(1, "assay") as thread,
    ):
        try:
            done = thread.submit(work, job)
            while not wait([done], REDRAW_SECONDS).done:
                stage, fraction = job.progress()
                show(stage, min(max(fraction, 0), 1))
            return done.result()
        finally:
            # Leaving the block then waits for the work to end its children and remove its files.
            job.stop()
