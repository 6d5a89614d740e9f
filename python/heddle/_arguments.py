"""From Python's values to a launch's arguments. The library checks kinds and ranges, and this what NumPy knows."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from heddle import _native
from heddle._errors import ArgumentError

Kind = Literal["integer", "float", "buffer", "shared", "struct"]
KINDS: tuple[Kind, ...] = ("integer", "float", "buffer", "shared", "struct")


@dataclass(frozen=True)
class Shared:
    """The argument for an OpenCL `local` pointer: this many bytes of each block's shared memory."""

    size: int


Argument: TypeAlias = NDArray[Any] | np.generic | int | float | bytes | Shared | None


@dataclass(frozen=True)
class Parameter:
    """`size` is that of a number or a struct. `dtype` is that of the numbers that it holds or points at, if known."""

    name: str
    kind: Kind
    size: int
    dtype: np.dtype[Any] | None


def parameter_from(name: str, kind: int, size: int, number_type: str) -> Parameter:
    dtype = np.dtype(f"{number_type[0]}{int(number_type[1:]) // 8}") if number_type else None
    return Parameter(name, KINDS[kind], size, dtype)


def whole_number(number: SupportsIndex, what: str, bits: int, least: int = 0) -> int:
    try:
        whole = operator.index(number)
    except TypeError:
        raise ArgumentError(f"{what} must be a whole number, not {number!r}") from None
    if not least <= whole < 1 << bits:
        raise ArgumentError(f"{what} must be from {least} to {(1 << bits) - 1}, not {whole}")
    return whole


def numbers_in(dtype: np.dtype[Any]) -> Iterator[np.dtype[Any]]:
    """The types of the numbers that make up an element."""
    if dtype.subdtype is not None:
        yield from numbers_in(dtype.base)
    elif dtype.names is not None:
        for name in dtype.names:
            yield from numbers_in(dtype[name])
    elif dtype.kind == "c":
        yield np.dtype(f"{dtype.byteorder}f{dtype.itemsize // 2}")
    else:
        yield dtype


def is_byte(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "S" or dtype.itemsize == 1


def check_dtype(dtype: np.dtype[Any], wanted: np.dtype[Any] | None, label: str) -> None:
    for number in numbers_in(dtype):
        if number.hasobject:
            raise ArgumentError(f"{label} holds Python objects, which a kernel cannot read")
        if not number.isnative:
            raise ArgumentError(f"{label} is big-endian; convert it with astype(dtype.newbyteorder('='))")
        if wanted is not None and number != wanted and not (is_byte(number) and is_byte(wanted)):
            raise ArgumentError(
                f"{label} is {dtype}, but the kernel takes {wanted}; convert it with astype, or recast it with view"
            )


def bytes_in(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view of a contiguous array."""
    return np.asarray(array).reshape(-1).view(np.uint8)


def add_array(launch: _native.Launch, array: NDArray[Any], label: str) -> None:
    # A copy would lose what the kernel writes.
    if not array.flags.c_contiguous:
        raise ArgumentError(f"{label} is not contiguous in C order; copy it with numpy.ascontiguousarray")
    if array.flags.writeable:
        launch.buffer(bytes_in(array))
    else:
        launch.read_only_buffer(bytes_in(array))


def add_argument(launch: _native.Launch, parameter: Parameter, argument: Argument, label: str) -> None:
    if isinstance(argument, np.ndarray) and parameter.kind != "struct":
        check_dtype(argument.dtype, parameter.dtype if parameter.kind == "buffer" else None, label)
        add_array(launch, argument, label)
    elif isinstance(argument, np.ndarray | np.generic) and (parameter.kind == "struct" or argument.dtype.kind in "Vc"):
        check_dtype(argument.dtype, parameter.dtype, label)
        launch.struct(argument.tobytes())
    elif isinstance(argument, int | np.integer | np.bool_):
        number = whole_number(int(argument), label, 64, least=-(1 << 63))
        (launch.signed if number < 0 else launch.unsigned)(number)
    elif isinstance(argument, np.float16) and parameter.size == argument.itemsize and parameter.dtype is None:
        launch.struct(argument.tobytes())  # The library cannot tell which format of 16 bits is meant.
    elif isinstance(argument, float | np.floating):
        launch.real(float(argument))
    elif isinstance(argument, bytes):
        launch.struct(argument)
    elif isinstance(argument, Shared):
        launch.shared(whole_number(argument.size, f"the size of {label}", 64))
    elif argument is None:
        launch.null()
    else:
        raise ArgumentError(
            f"{label} is a {type(argument).__name__}; pass a NumPy array, a number, bytes, heddle.Shared or None"
        )
