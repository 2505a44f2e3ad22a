"""Writes ONNX's own small test models to a folder: as they are, and with constant inputs.

Usage: onnx_seeds.py TEST_DATA FOLDER
"""

import sys
from pathlib import Path

MOST_BYTES = 4096
GRAPH_FIELD, INITIALIZER_FIELD = 7, 5


def field(number: int, payload: bytes) -> bytes:
    """A protobuf field that holds a message."""
    header, length = bytearray([number << 3 | 2]), len(payload)
    while length >= 0x80:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes(header) + bytes([length]) + payload


def main() -> None:
    data, folder = Path(sys.argv[1]), Path(sys.argv[2])
    for path in sorted(data.glob("node/*/model.onnx")):
        model = path.read_bytes()
        inputs = sorted(path.parent.glob("test_data_set_0/input_*.pb"))
        # A message that follows another is merged into it.
        constants = [field(GRAPH_FIELD, field(INITIALIZER_FIELD, i.read_bytes())) for i in inputs]
        for first in (0, 1, len(constants)):
            seed = model + b"".join(constants[first:])
            if len(seed) <= MOST_BYTES:
                (folder / f"{path.parent.name}-{first}").write_bytes(seed)


if __name__ == "__main__":
    main()
