"""Quantises a Hugging Face model with llama.cpp's own converter and quantiser, and runs it.

It needs a prefix that has both programs and their Python binding, as this one does:

    micromamba create -p PREFIX -c conda-forge llama-cpp-python 'llama.cpp=*=cpu*'
"""

import collections
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from contest import Case

UNQUANTISED = "F32"
KINDS = ("Q4_0", "Q4_K_M", "Q8_0")


def run(*command: Path | str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        sys.exit(f"{done.stderr}\nthis failed: {' '.join(map(str, command))}")


def convert(prefix: Path, hub_name: str, target: Path) -> None:
    from huggingface_hub import snapshot_download

    # The converter runs in this Python, since the prefix has no PyTorch.
    converter = prefix / "bin" / "convert_hf_to_gguf.py"
    source = snapshot_download(hub_name, allow_patterns=["config.json", "token*", "model.safe*"])
    # Transformers 5 renames rope_theta, and the converter then silently leaves it out.
    base = json.loads(Path(source, "config.json").read_text())["rope_theta"]
    restore = "--override-kv", f"llama.rope.freq_base=float:{base}"
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch) / "converted.gguf"
        run(sys.executable, converter, source, "--outtype", "f32", "--outfile", converted)
        run(prefix / "bin" / "llama-quantize", *restore, converted, target, UNQUANTISED)


def gguf_file(case: Case, prefix: Path, hub_name: str, kind: str) -> Path:
    """With no importance matrix, which is llama-quantize's default."""
    whole = case.kept_file(f"{UNQUANTISED}.gguf", lambda file: convert(prefix, hub_name, file))
    quantiser = prefix / "bin" / "llama-quantize"
    return case.kept_file(f"{kind}.gguf", lambda file: run(quantiser, whole, file, kind))


def logits(prefix: Path, model: Path, samples: Path) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch) / "logits.npy"
        script = Path(__file__).with_name("llama_logits.py")
        run(prefix / "bin" / "python", script, model, samples, saved)
        return np.load(saved)


def tensor_types(model: Path) -> str:
    """A recipe's name says little: rows that are no multiple of 256 long get wider types."""
    from gguf import GGUFReader

    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for tensor in GGUFReader(model).tensors:
        counts[re.sub(r"^blk\.\d+\.|\.weight$", "", tensor.name)][tensor.tensor_type.name] += 1
    return "; ".join(
        f"{kind} {' and '.join(f'{count} {name}' for name, count in types.items())}"
        for kind, types in counts.items()
    )
