"""A model as a path or as bytes, and what its file says of its inputs and outputs."""

import json
import os
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from assay import _native
from assay._errors import InputError


class Serializable(Protocol):
    """Such as an onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...


FilePath = str | os.PathLike[str]
Model = FilePath | bytes | bytearray | memoryview | Serializable

# By ONNX's code for an element type: ONNX Runtime's name, and NumPy's.
ELEMENT_TYPES = {
    1: ("float", "float32"),
    2: ("uint8", "uint8"),
    3: ("int8", "int8"),
    4: ("uint16", "uint16"),
    5: ("int16", "int16"),
    6: ("int32", "int32"),
    7: ("int64", "int64"),
    9: ("bool", "bool"),
    10: ("float16", "float16"),
    11: ("double", "float64"),
    12: ("uint32", "uint32"),
    13: ("uint64", "uint64"),
}


@dataclass
class NodeArg:
    """An input or an output. A dimension is a size, a name, or None if it has neither."""

    name: str
    type: str
    shape: list[int | str | None]
    dtype: "np.dtype[Any] | None" = field(repr=False)
    has_rank: bool = field(repr=False)


@dataclass
class ModelMetadata:
    """What the file says of itself, with the names that ONNX Runtime gives it."""

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def encoded_path(path: FilePath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InputError(f"{path!r} has a null character")
    return encoded


def bytes_of(value: object) -> bytes | None:
    """None for what is neither bytes nor a protobuf message."""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    serialize = getattr(value, "SerializeToString", None)
    return bytes(serialize()) if serialize else None


def node_arg(name: str, element: int, shape: list[int | str | None] | None) -> NodeArg:
    kind, dtype = ELEMENT_TYPES.get(element, ("undefined", None))
    numpy_type = np.dtype(dtype) if dtype else None
    return NodeArg(name, f"tensor({kind})", shape or [], numpy_type, shape is not None)


class Signature:
    """`source` is a model's path or its bytes. `defaults` are the inputs that may be left out."""

    def __init__(self, source: bytes, is_path: bool) -> None:
        described = json.loads(_native.describe_model(source, is_path))
        self.inputs = [node_arg(**port) for port in described["inputs"]]
        self.defaults = [node_arg(**port) for port in described["defaults"]]
        self.outputs = [node_arg(**port) for port in described["outputs"]]
        self.metadata = ModelMetadata(**described["metadata"])
        self.takes = {port.name: port for port in self.inputs + self.defaults}
