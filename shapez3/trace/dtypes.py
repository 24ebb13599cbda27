"""Element types."""

from __future__ import annotations

from enum import Enum


class DType(Enum):
    BOOL = "bool", "bool", 8
    I4 = "i4", "int", 4
    U4 = "u4", "uint", 4
    I8 = "i8", "int", 8
    U8 = "u8", "uint", 8
    I16 = "i16", "int", 16
    U16 = "u16", "uint", 16
    I32 = "i32", "int", 32
    U32 = "u32", "uint", 32
    I64 = "i64", "int", 64
    U64 = "u64", "uint", 64
    F8E4M3 = "f8e4m3", "float", 8
    F8E5M2 = "f8e5m2", "float", 8
    F16 = "f16", "float", 16
    BF16 = "bf16", "float", 16
    F32 = "f32", "float", 32
    F64 = "f64", "float", 64
    C64 = "c64", "complex", 64
    C128 = "c128", "complex", 128
    # Only ONNX has these.
    I2 = "i2", "int", 2
    U2 = "u2", "uint", 2
    F4 = "f4", "float", 4
    F6 = "f6", "float", 6
    F8E8M0 = "f8e8m0", "float", 8
    STRING = "string", "string", 64

    def __init__(self, label: str, kind: str, bits: int) -> None:
        self.label, self.kind, self.bits = label, kind, bits
        self.is_integer = kind in ("int", "uint")
        self.is_discrete = self.is_integer or kind == "bool"
        self.is_float = kind == "float"
        self.is_complex = kind == "complex"

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer or boolean type."""
        if self.kind == "int":
            return -(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1
        return 0, 1 if self is DType.BOOL else 2**self.bits - 1

    def __str__(self) -> str:
        return self.label


_ONNX_ONLY = (DType.I2, DType.U2, DType.F4, DType.F6, DType.F8E8M0, DType.STRING)

# What a user may write, in lower case.
DTYPE_NAMES: dict[str, DType] = {
    **{dtype.label: dtype for dtype in DType if dtype not in _ONNX_ONLY},
    **{f"{dtype.kind}{dtype.bits}": dtype for dtype in DType if dtype.is_integer and dtype.bits >= 4},
    "float16": DType.F16,
    "bfloat16": DType.BF16,
    "float32": DType.F32,
    "float64": DType.F64,
    "complex64": DType.C64,
    "complex128": DType.C128,
    "float8_e4m3fn": DType.F8E4M3,
    "float8_e5m2": DType.F8E5M2,
    "half": DType.F16,
    "float": DType.F32,
    "double": DType.F64,
    "short": DType.I16,
    "long": DType.I64,
    "cfloat": DType.C64,
    "cdouble": DType.C128,
}
