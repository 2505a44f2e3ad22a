"""Runs a model in Assay's engine, behind the interface of ONNX Runtime's InferenceSession."""

import copy
import os
import threading
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from assay import _native
from assay._errors import Error, InputError
from assay._model import FilePath, Model, ModelMetadata, NodeArg, Signature, bytes_of, encoded_path
from assay._results import PlanResult, load
from assay._samples import Array, as_array, is_array
from assay._session_options import CPU_PROVIDER, RunOptions, SessionOptions

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]

# The engine holds float16 as float32, which loses nothing.
HALF = np.dtype(np.float16)


def fitted(value: Any, port: NodeArg) -> Array:
    """As ONNX Runtime does, this converts a list, and refuses an array of another type."""
    array = as_array(value) if is_array(value) else np.asarray(value, port.dtype)
    if array.dtype != port.dtype:
        raise InputError(f'"{port.name}" is {array.dtype}, but the model takes {port.dtype}')
    return np.require(array, np.float32 if port.dtype == HALF else port.dtype, ["C", "A"])


def as_declared(array: Array, port: NodeArg) -> Array:
    return array.astype(HALF) if port.dtype == HALF else array


def empty_cache(port: NodeArg, batch: int) -> Array:
    """The last open axis counts tokens, and one before it is the batch."""
    shape = [size if isinstance(size, int) else batch for size in port.shape]
    open_axes = [axis for axis, size in enumerate(port.shape) if not isinstance(size, int)]
    if len(open_axes) not in (1, 2) or open_axes == [0]:
        raise InputError(f'"{port.name}" is {port.shape}, so the first step must give it')
    shape[open_axes[-1]] = 0
    return np.zeros(shape, port.dtype)


def warn_of_other_providers(providers: Providers | None) -> None:
    for provider in providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != CPU_PROVIDER:
            warnings.warn(f"Assay has no {name}, and runs on the CPU", stacklevel=3)


class InferenceSession:
    """A model that is ready to run in Assay's engine. Any number of threads may share it.

    The first run on inputs of a new shape compiles the model for that shape.

    Args:
        path_or_bytes: An ONNX model, as a path, bytes or an onnx.ModelProto.
        sess_options: Its `intra_op_num_threads` limits the threads of one run.
        providers: Any but the CPU's gives a warning.
        provider_options: Changes nothing.
        plan: A result of assay.precision() for this model, or the path of a saved one.
        cache: How compiled shapes are kept: a policy and a limit, such as "gdsf:256MiB". The
            `recommended.setting` of a result of assay.cache() is one.
    """

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        plan: PlanResult | FilePath | None = None,
        cache: str = "lru:256",
    ) -> None:
        warn_of_other_providers(providers)
        self._cache = cache
        self._options = copy.copy(sess_options or SessionOptions())
        if isinstance(path_or_bytes, str | os.PathLike):
            self._source, self._is_path = os.path.abspath(encoded_path(path_or_bytes)), True
        elif (content := bytes_of(path_or_bytes)) is not None:
            self._source, self._is_path = content, False
        else:
            kind = type(path_or_bytes).__name__
            raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {kind}")
        planned = load(plan) if isinstance(plan, str | os.PathLike) else plan
        if planned is not None and not isinstance(planned, PlanResult):
            raise InputError("a plan must be a result of assay.precision()")
        self._plan = planned._outcome if planned else None
        self._model = Signature(self._source, self._is_path)
        outputs = self._model.outputs
        self._places = {port.name: place for place, port in enumerate(outputs)}
        self._has_halves = any(
            port.dtype == HALF for port in [*self._model.takes.values(), *outputs]
        )

        # A default is folded into the weights, so each set of names needs an engine of its own.
        self._engines: dict[frozenset[str], _native.Engine] = {}
        self._opening = threading.Lock()
        names = [port.name for port in (planned["inputs"] if planned else self._model.inputs)]
        self._usual = self._open(frozenset(names))

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """Gives the outputs that are named, or with None, all of them. They are new arrays."""
        if run_options is not None and run_options.terminate:
            raise Error("the run was not started, since its options have terminate set")
        outputs = None if self._has_halves else self._usual.run(input_feed)
        if outputs is None:
            outputs = self._run_converted(input_feed)
        if not output_names:
            return outputs
        return [outputs[place] for place in self._places_of(output_names)]

    def start_sequence(self) -> "TokenSequence":
        """For a decoder with a key-value cache: a new sequence of tokens, which keeps its cache."""
        if not self._usual.cache_names:
            raise InputError('the model has no cache, such as "past.0.key" with "present.0.key"')
        return TokenSequence(self)

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that each run must give."""
        return copy.deepcopy(self._model.inputs)

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, with the shapes that the file declares."""
        return copy.deepcopy(self._model.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default, and that a run may give."""
        return copy.deepcopy(self._model.defaults)

    def get_modelmeta(self) -> ModelMetadata:
        """What the file says of itself."""
        return copy.deepcopy(self._model.metadata)

    def get_providers(self) -> list[str]:
        """Always the CPU's."""
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The CPU's provider has none."""
        return {CPU_PROVIDER: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Any but the CPU's gives a warning."""
        warn_of_other_providers(providers)

    def get_session_options(self) -> SessionOptions:
        """Those that it was made with."""
        return copy.copy(self._options)

    def get_compile_count(self) -> int:
        """How often a shape has been compiled. If that keeps growing, the cache is too small."""
        return sum(engine.compiled for engine in list(self._engines.values()))

    def _places_of(self, output_names: Sequence[str]) -> list[int]:
        try:
            return [self._places[name] for name in output_names]
        except KeyError as name:
            raise InputError(f"the model has no output {name}, but {list(self._places)}") from None

    def _fitted(self, feed: Mapping[str, Any]) -> dict[str, Array]:
        return {name: fitted(feed[name], self._model.takes[name]) for name in feed}

    def _run_converted(self, feed: Mapping[str, Any]) -> list[Array]:
        outputs = self._engine_for(feed.keys()).run(self._fitted(feed))
        assert outputs is not None
        return list(map(as_declared, outputs, self._model.outputs))

    def _engine_for(self, given: Collection[str]) -> _native.Engine:
        names = frozenset(given)
        if names in self._engines:
            return self._engines[names]
        if missing := [port.name for port in self._model.inputs if port.name not in names]:
            raise InputError(f"the model takes {missing}, and the feed has only {list(given)}")
        if unknown := [name for name in given if name not in self._model.takes]:
            raise InputError(f"the model has no input {unknown}, but {list(self._model.takes)}")
        with self._opening:
            return self._engines.get(names) or self._open(names)

    def _open(self, names: frozenset[str]) -> _native.Engine:
        threads = self._options.intra_op_num_threads
        engine = _native.Engine(
            self._source, self._is_path, set(names), self._plan, threads, self._cache
        )
        if self._engines and engine.hash != self._usual.hash:
            raise Error(f"{os.fsdecode(self._source)} has changed since the session was made")
        self._engines[names] = engine
        return engine


class TokenSequence:
    """One sequence of a decoder's tokens, or a batch of them, from `start_sequence()`.

    It keeps the key-value cache and grows it in place, so a step copies only the new tokens' part.
    """

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._kept = _native.KeptCache()
        self._is_empty = True
        self._stepping = threading.Lock()
        self._pasts = frozenset(session._usual.cache_names)
        presents = {output for _, output in session._usual.cache_places}
        self._others = [place for place in session._places.values() if place not in presents]

    def run(self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]) -> list[Array]:
        """As the session's `run`, but the cache is left out of the feed and of the outputs.

        A part of the cache that the feed has replaces the one kept, and one that `output_names`
        has is copied out. A step that fails changes nothing.
        """
        session = self._session
        engine = session._engine_for(self._pasts.union(input_feed))
        places = session._places_of(output_names) if output_names else self._others
        feed = session._fitted(input_feed)
        with self._stepping:
            if self._is_empty:
                feed |= self._empty_parts(feed)
            arrays = engine.extend(self._kept, feed, places)
            self._is_empty = False
        return list(map(as_declared, arrays, (session._model.outputs[at] for at in places)))

    def _empty_parts(self, feed: Mapping[str, Array]) -> dict[str, Array]:
        takes = self._session._model.takes
        batch = next((len(feed[name]) for name in takes if name in feed and feed[name].ndim > 1), 1)
        parts = {name: empty_cache(takes[name], batch) for name in self._pasts - feed.keys()}
        return self._session._fitted(parts)
