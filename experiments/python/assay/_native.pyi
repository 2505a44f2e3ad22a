from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

version: str

class Tensor:
    """Has the buffer protocol."""

class Job:
    def progress(self) -> tuple[str, float]: ...
    def stop(self) -> None: ...

class StandIns:
    def __init__(self, folder: bytes, names: dict[bytes, str], /) -> None: ...

class Outcome:
    def study(self) -> str: ...
    def json(self) -> str: ...
    def failure(self) -> str: ...
    def text(self, has_details: bool, /) -> str: ...
    def html(self) -> str: ...
    def save(self, path: bytes, inputs: list[bytes], /) -> None: ...
    def report(self, path: bytes, inputs: list[bytes], job: Job, /) -> None: ...
    def export(
        self,
        arguments: dict[str, list[bytes]],
        inputs: list[bytes],
        stand_ins: StandIns,
        job: Job,
        /,
    ) -> Outcome: ...

class KeptCache: ...

class Engine:
    hash: str
    compiled: int
    cache_places: list[tuple[int, int]]
    cache_names: list[str]
    def __init__(
        self,
        source: bytes,
        is_path: bool,
        given: set[str],
        plan: Outcome | None,
        threads: int,
        cache: str,
        /,
    ) -> None: ...
    def run(self, feed: Mapping[str, Any], /) -> list[NDArray[Any]] | None: ...
    def extend(
        self, kept: KeptCache, feed: Mapping[str, Any], places: list[int], /
    ) -> list[NDArray[Any]]: ...
    def bare_run_ms(self, feed: Mapping[str, Any], /) -> float: ...

def describe_model(source: bytes, is_path: bool, /) -> str: ...
def describe_studies() -> str: ...
def load(path: bytes, /) -> Outcome: ...
def run(
    study: str, arguments: dict[str, list[bytes]], stand_ins: StandIns, job: Job, /
) -> Outcome: ...
def run_with_loss(
    arguments: dict[str, list[bytes]],
    loss_name: str,
    loss: Callable[[list[Tensor], list[Tensor], str, list[int]], tuple[float, float]],
    stand_ins: StandIns,
    job: Job,
    /,
) -> Outcome: ...
