"""The C library's descriptors, from which the rest of the binding is made."""

import math
from typing import Any, NamedTuple

from . import _native


class Input(NamedTuple):
    name: str
    optional: bool


class Option(NamedTuple):
    name: str
    type: str
    preset: float
    choices: tuple[str, ...]

    @property
    def default(self) -> float | int | bool | str | None:
        if math.isnan(self.preset):
            return None
        if self.choices:
            return self.choices[int(self.preset)]
        return {"float": self.preset, "int": int(self.preset), "bool": bool(self.preset)}[self.type]


class Op(NamedTuple):
    name: str
    outputs: tuple[str, ...]
    inputs: tuple[Input, ...]
    options: tuple[Option, ...]
    rungs: dict[str, str]
    positions: dict[str, int]  # of each tensor, among the outputs and then the inputs

    def options_in(self, call: tuple[Any, ...]) -> dict[str, Any]:
        return {
            option.name: value for option, value in zip(self.options, call[len(self.inputs) :], strict=False)
        }


def _op_from(name: str, output_count: int, tensors: Any, options: Any, rungs: Any) -> Op:
    names = tuple(tensor_name for tensor_name, _ in tensors)
    inputs = tuple(map(Input._make, tensors[output_count:]))
    positions = {tensor_name: position for position, tensor_name in enumerate(names)}
    return Op(name, names[:output_count], inputs, tuple(map(Option._make, options)), dict(rungs), positions)


VERSION, DTYPE_NAMES, _descriptors = _native.describe_library()

OPS = {fields[0]: _op_from(*fields) for fields in _descriptors}

_KINDS = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint", "c": "complex"}


def _spelt_out(dtype: str) -> str:
    if dtype in ("e4m3", "e5m2"):
        return {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}[dtype]
    kind = dtype.rstrip("0123456789")
    return _KINDS.get(kind, kind) + dtype[len(kind) :]


# "bf16" is "bfloat16" to NumPy, CuPy and PyTorch alike.
LONG_DTYPE_NAMES = tuple(map(_spelt_out, DTYPE_NAMES))


def rungs(op: str) -> dict[str, str]:
    """The names that `rung=` takes for an op, from naive upwards, each with its idea."""
    if op not in OPS:
        raise ValueError(f"op is {op!r}; expected one of {', '.join(OPS)}")
    return dict(OPS[op].rungs)
