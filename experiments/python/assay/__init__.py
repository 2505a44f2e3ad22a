"""Assay chooses a precision for each node of an ONNX model, by measuring its loss and speed.

    result = assay.precision("model.onnx", samples=images, max_loss=0.02, runtime="assay")
    result.export("small.onnx")
    outputs = assay.InferenceSession("model.onnx", plan=result).run(None, {"image": images[:1]})

Each command of the `assay` program is a function of the same name, and each flag a keyword.
"""

from assay import _native
from assay._errors import Error as Error
from assay._errors import InputError as InputError
from assay._model import ModelMetadata as ModelMetadata
from assay._model import NodeArg as NodeArg
from assay._results import Record as Record
from assay._results import Result as Result
from assay._results import load as load
from assay._session import InferenceSession as InferenceSession
from assay._session import TokenSequence as TokenSequence
from assay._session_options import ExecutionMode as ExecutionMode
from assay._session_options import GraphOptimizationLevel as GraphOptimizationLevel
from assay._session_options import RunOptions as RunOptions
from assay._session_options import SessionOptions as SessionOptions
from assay._session_options import get_available_providers as get_available_providers
from assay._session_options import get_device as get_device
from assay._session_options import set_default_logger_severity as set_default_logger_severity
from assay._studies import *  # noqa: F403

__version__: str = _native.version
