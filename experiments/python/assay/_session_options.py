"""ONNX Runtime's names for setting up a session, so that a script written for it runs unchanged."""

import enum
from dataclasses import dataclass

CPU_PROVIDER = "CPUExecutionProvider"


class GraphOptimizationLevel(enum.IntEnum):
    """Assay simplifies every graph, whatever the level."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Assay runs nodes one after another, whatever the mode."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """`intra_op_num_threads` is the most threads that one run uses, and 0 means all cores.

    The others tune ONNX Runtime's insides, and change nothing here. Options that would make it
    write a file, such as `enable_profiling`, are absent, so that setting one raises AttributeError.
    """

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Changes nothing: the keys are ONNX Runtime's own."""


@dataclass(slots=True)
class RunOptions:
    """A run does not start while `terminate` is set. The others change nothing."""

    terminate: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""


def get_available_providers() -> list[str]:
    """Assay's engine runs on the CPU."""
    return [CPU_PROVIDER]


def get_device() -> str:
    """Assay's engine runs on the CPU."""
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Changes nothing: Assay writes no log."""
