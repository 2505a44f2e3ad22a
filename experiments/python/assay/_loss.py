"""The caller's own loss function, as the engine calls it."""

import inspect
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from assay import _native
from assay._errors import InputError
from assay._samples import Array

Score = float | tuple[float, float]
LossFunction = (
    Callable[[list[Array], list[Array]], Score] | Callable[[list[Array], list[Array], Any], Score]
)

# Its `is_inside` is set on a thread while that runs a loss function.
CALLING = threading.local()


def takes_label(function: Callable[..., Any]) -> bool:
    """Whether it cannot do with two arguments."""
    signature = inspect.signature(function)
    for count in (2, 3):
        try:
            signature.bind(*range(count))
        except TypeError:
            continue
        return count == 3
    raise TypeError("a metric must take (outputs, original) or (outputs, original, label)")


class OwnLoss:
    """A plan's loss is how much more the function gives for its outputs than for the original's.

    `labels` is None if the samples come from files, whose labels are classes.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)
        self.takes_label = takes_label(function)
        self.labels: list[Any] | None = None
        self._originals: dict[str, tuple[float, float]] = {}
        # The engine calls from all its threads, and the function need not be safe from that.
        self._lock = threading.Lock()

    def __call__(
        self,
        actual: list[_native.Tensor],
        original: list[_native.Tensor],
        origin: str,
        labels: list[int],
    ) -> tuple[float, float]:
        label = [self._label(labels, origin)] if self.takes_label else []
        with self._lock:
            if origin not in self._originals:
                before, weight = self._score(original, original, label)
                if not (math.isfinite(before) and 0 <= weight < math.inf):
                    raise InputError(
                        f"{origin}: {self.name} gives {before} with a weight of {weight} for the"
                        " original model. Both must be finite, and the weight at least 0"
                    )
                self._originals[origin] = before, weight
            before, weight = self._originals[origin]
            after, _ = self._score(actual, original, label)
        return (after - before if math.isfinite(after) else math.inf), weight

    def _label(self, labels: list[int], origin: str) -> Any:
        if not labels or self.labels == []:
            raise InputError(f"{origin}: {self.name} takes a label, and this sample has none")
        if self.labels is not None:
            return self.labels[labels[0]]
        if min(labels) < 0:
            raise InputError(f"{origin}: a file's labels must be classes; give others in memory")
        return labels[0] if len(labels) == 1 else np.array(labels)

    def _score(
        self, actual: list[_native.Tensor], original: list[_native.Tensor], label: list[Any]
    ) -> tuple[float, float]:
        # Copies, since the function may keep or change what it is given.
        outputs = [[np.array(tensor) for tensor in some] for some in (actual, original)]
        CALLING.is_inside = True
        try:
            score = self.function(*outputs, *label)
        finally:
            CALLING.is_inside = False
        try:
            error, weight = score if isinstance(score, tuple) else (score, 1)
            return float(error), float(weight)
        except (TypeError, ValueError):
            raise TypeError(
                f"{self.name} must return a number or (errors, count), and gave {score!r:.80}"
            ) from None
