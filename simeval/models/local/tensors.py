"""Read safetensors files. The safetensors package can't hand bfloat16 to numpy, and torch is too big to ask for."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simeval.core.errors import SetupError

_STORED_AS = {"BF16": np.uint16, "F16": np.float16, "F32": np.float32}


@dataclass(frozen=True)
class Tensor:
    name: str
    stored: NDArray[Any]
    """Mapped from the file, so it takes no memory until it is read. Pass slices of it to `as_float32`."""


def read_tensors(file: Path) -> Iterator[Tensor]:
    content = np.asarray(np.memmap(file, np.uint8, "r"))
    header_end = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:header_end].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] not in _STORED_AS:
            raise SetupError(f"{file.name} is already quantised ({entry['dtype']}). Name the original model's repo.")
        start, end = entry["data_offsets"]
        yield Tensor(name, content[header_end:][start:end].view(_STORED_AS[entry["dtype"]]).reshape(entry["shape"]))


def as_float32(stored: NDArray[Any]) -> NDArray[np.float32]:
    if stored.dtype == np.uint16:  # A bfloat16 is the upper half of a float32.
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)
