"""Losses of a file's first output in ONNX Runtime, by code that Assay does not share."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peers import Feed, onnxruntime_session

Outputs = Iterable[NDArray[Any]]


def feeds_in(file: Path) -> list[Feed]:
    with np.load(file) as stored:
        arrays = dict(stored)
    return [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]


def outputs(model: Path, samples: Path) -> Iterator[NDArray[Any]]:
    """Each sample's, less the padded positions of one that has a row for each masked token."""
    session = onnxruntime_session(model)
    for feed in feeds_in(samples):
        output, mask = session.run(None, feed)[0], feed.get("attention_mask")
        yield output[mask != 0] if mask is not None and output.shape[:-1] == mask.shape else output


def relative_l2(gots: Outputs, wanteds: Outputs) -> float:
    error = size = 0.0
    for got, wanted in zip(gots, wanteds, strict=True):
        error += np.square(got.astype(float) - wanted).sum()
        size += np.square(wanted.astype(float)).sum()
    return float(np.sqrt(error / size))


def log_softmax(logits: NDArray[Any]) -> Any:
    shifted = logits.astype(float) - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def mean_kl(gots: Outputs, wanteds: Outputs) -> float:
    """KL(wanted || got) for a token, in nats."""
    by_token = []
    for got, wanted in zip(gots, wanteds, strict=True):
        log_p, log_q = log_softmax(wanted), log_softmax(got.reshape(wanted.shape))
        by_token.append((np.exp(log_p) * (log_p - log_q)).sum(axis=-1))
    return float(np.concatenate(by_token, axis=None).mean())
