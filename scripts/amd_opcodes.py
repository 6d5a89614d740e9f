"""Write src/machine/amd_opcodes.def, by having llvm-mc disassemble every opcode number of every format.

Rows are named as on gfx11. Numbers, operand widths and the longer forms come from the disassembly. The rest follows
from the names.
"""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Encoding:
    """Where a format's opcode goes, and patterns for the other bits, of which the first that is valid counts."""

    shift: int
    count: int
    size: int
    patterns: tuple[int, ...]


VECTOR_SOURCE = 256 << 32
THREE_VECTORS = 0x4020100 << 32
SEGMENTS = ("flat", "scratch", "global")


def long_vector(prefix: int) -> Encoding:
    return Encoding(
        16, 1024, 8, tuple(prefix | rest for rest in (VECTOR_SOURCE, 0, VECTOR_SOURCE | 126, THREE_VECTORS))
    )


def packed(prefix: int) -> Encoding:
    return Encoding(16, 128, 8, (prefix | 1 << 14 | 3 << 59 | THREE_VECTORS, prefix | 1 << 14 | 3 << 59))


def segments(shift: int, count: int, size: int, place: int, *patterns: int) -> dict[str, Encoding]:
    """The accesses of the three segments, whose number is at `place`. Atomics return their value."""
    return {
        name: Encoding(shift, count, size, tuple(pattern | number << place for pattern in patterns))
        for number, name in sorted(enumerate(SEGMENTS), key=lambda entry: entry[1])
    }


GFX11 = {
    "sop1": Encoding(8, 256, 4, (0xBE800000,)),
    "sop2": Encoding(23, 96, 4, (0x80000000,)),
    "sopk": Encoding(23, 29, 4, (0xB0000000,)),
    "sopc": Encoding(16, 128, 4, (0xBF000000,)),
    "sopp": Encoding(16, 128, 4, (0xBF800000,)),
    "smem": Encoding(18, 256, 8, (0xF4000000,)),
    "vop1": Encoding(9, 128, 4, (0x7E000100, 0x7E000000)),
    "vop2": Encoding(25, 62, 4, (0x00000100,)),
    "vopc": Encoding(17, 256, 4, (0x7C000100,)),
    "vop3": long_vector(0xD4000000),
    "vop3p": packed(0xCC000000),
    "ds": Encoding(18, 256, 8, (0xD8000000,)),
    **segments(18, 128, 8, 16, 0xDC004000 | 124 << 48 | 1 << 55, 0xDC004000 | 124 << 48),
    "buffer": Encoding(18, 256, 8, (0xE0000000,)),
}
GFX10 = GFX11 | segments(18, 128, 8, 14, 0xDC010000 | 125 << 48)
GFX9 = {name: encoding for name, encoding in GFX11.items() if name != "vop3"} | {
    "smem": Encoding(18, 256, 8, (0xC0020000, 0xC0000000)),
    "vop3p": packed(0xD3800000),
    "vop3": long_vector(0xD0000000),
    "ds": Encoding(17, 256, 8, (0xD8000000,)),
    "buffer": Encoding(18, 128, 8, (0xE0000000,)),
    **segments(18, 128, 8, 14, 0xDC010000 | 127 << 48, 0xDC010000),
}
GFX12 = {name: encoding for name, encoding in GFX11.items() if name != "buffer"} | {
    "smem": Encoding(13, 64, 8, (0xF4000000,)),
    **segments(14, 256, 12, 24, 0xEC00007C | 1 << 52, 0xEC00007C),
}
# One column for each, in the order of `Generation`. Rows are named as the first that is read names them.
CHIPS = {"gfx942": GFX9, "gfx1030": GFX10, "gfx1150": GFX11, "gfx1200": GFX12}
MODEL = "gfx1150"

PSEUDO = ("p_copy", "p_entry", "p_address", "p_call", "p_return", "p_wait")
LEFT_OUT = re.compile(
    r"^buffer_(?!gl[01]_inv)|^s_buffer_|^s_atc_|^ds_(gws|bvh|ordered|append|consume)|_gs_reg|addtid|^v_interp"
    r"|^s_(ttrace|subvector|cbranch_cdbg|rfe|incperf|decperf)|^v_(illegal|pipeflush)"
)
# The opcodes that the model lacks, and that get rows of their own.
ADDED = {
    "gfx942": r"s_mem(real)?time|s_set_gpr_idx_o(n|ff)|v_(mov_b64|fmac_f64|lshl_add_u64|mad_legacy_u16|accvgpr_\w+)"
    r"|v_pk_(\w+_f32|mov_b32)|[dfg]\w+_add_(rtn_)?f64|buffer_(inv|wbl2)",
    "gfx1030": r"buffer_(load|store)_(d16_(hi_)?)?[biu]\d+",
    "gfx1200": r"s_barrier_(signal|wait)|s_wait_\w+cnt|s_\w+_u64|s_load_\w+|v_s_\w+|global_(inv|wb)",
}
# Those that have the model's name and another meaning.
DIFFERENT = {"gfx942": r"v_cmpx_\w+", "gfx1200": r"\w*wmma\w+"}
DATA_TYPES = {"ubyte": "u8", "sbyte": "i8", "ushort": "u16", "sshort": "i16", "byte": "b8", "short": "b16"}
DATA_TYPES |= {"dword": "b32"} | {f"dwordx{count}": f"b{32 * count}" for count in (2, 3, 4, 8, 16)}
ATOMIC_TYPES = {"swap": "b", "cmpswap": "b", "and": "b", "or": "b", "xor": "b", "smin": "i", "smax": "i"}
# From other generations' names to the model's.
RENAMINGS = {
    r"andn2": "and_not1",
    r"orn2": "or_not1",
    r"andn1": "and_not0",
    r"orn1": "or_not0",
    r"s_ff1_": "s_ctz_",
    r"s_flbit_i32_b": "s_clz_i32_u",
    r"s_flbit_": "s_cls_",
    r"v_ffbh_u32": "v_clz_i32_u32",
    r"v_ffbl_b32": "v_ctz_i32_b32",
    r"v_ffbh_i32": "v_cls_i32",
    r"s_inst_prefetch": "s_set_inst_prefetch_distance",
    r"cvt_rpi": "cvt_nearest",
    r"cvt_flr": "cvt_floor",
    r"cvt_pk(rtz|norm)": r"cvt_pk_\1",
    r"_legacy_f32": "_dx9_zero_f32",
    r"_tru_": "_t_",
    r"v_dot2c_f32": "v_dot2acc_f32",
    r"^v_(add|sub|subrev)_([iu]\d\d)$": r"v_\1_nc_\2",
    r"v_addc_co": "v_add_co_ci",
    r"v_subb(rev)?_co": r"v_sub\1_co_ci",
    r"^ds_read": "ds_load",
    r"^ds_write": "ds_store",
    r"^ds_wrxchg": "ds_storexchg",
    r"^ds_cmpst_": "ds_cmpstore_",
    r"^(ds_[a-z]+)2st64": r"\1_2addr_stride64",
    r"^(ds_[a-z]+)2_": r"\1_2addr_",
    r"s_add_co_ci_": "s_addc_",
    r"s_sub_co_ci_": "s_subb_",
    r"(s_add|s_sub|s_addk|v_mad)_co_": r"\1_",
    r"_num_": "_",
    r"s_wait_alu": "s_waitcnt_depctr",
    r"atomic_sub_clamp": "atomic_csub",
}
READS_SCC = re.compile(r"s_(addc|subb|cselect|cmov|cmovk)_|s_cbranch_scc")
WRITES_SCC = re.compile(
    r"s_(?!(add|sub|min|max)_(f|nc))"
    r"(add|addc|addk|sub|subb|absdiff|abs|min|max|lshl\d_add|lshl|lshr|ashr|bfe|not|wqm|quadmask|bcnt\d|cmp|cmpk"
    r"|bitcmp\d|and|or|xor|nand|nor|xnor)_"
)
TRANSCENDENTAL = re.compile(r"v_(s_)?(exp|log|rcp|rcp_iflag|rsq|sqrt|sin|cos)_f")
ACCUMULATES = re.compile(r"v_(pk_)?(fmac|dot2acc)_|v_(writelane|permlanex?16)_|s_(addk|mulk|cmovk|cmov|fmac|bitset\d)_")
COMMUTES = re.compile(
    r"[sv]_(pk_)?(add|addc|add3|add_nc|add_co|add_co_ci|add_lshl|mul|mul_lo|mul_hi|mul_dx9_zero|min3?|max3?|med3|minmax"
    r"|maxmin|and|and_or|or3?|xor3?|xad|nand|nor|xnor|fma|fmac|fmaak|mad|absdiff)(_[biuf]\d+)+$"
)
MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "nlt": "ngt", "ngt": "nlt", "nle": "nge", "nge": "nle"}
SECOND_IS_INTEGER = re.compile(r"v_(cmpx?_class|ldexp|trig_preop|cvt_pk_u8)_")
HALF_INTEGER = re.compile(r"[biu]16")


@dataclass
class Row:
    name: str
    format: str
    operands: list[str]  # As disassembled in the longest form, results first.
    has_vop3: bool = False
    forms: dict[str, str] = field(default_factory=dict)  # By chip: the initialiser of a `Form`.


def disassemble(chip: str, encoding: Encoding) -> Iterator[tuple[int, str, list[str]]]:
    """The number, name and operands of each opcode. Every instruction is followed by room for a literal."""
    lines = []
    for number in range(encoding.count):
        for pattern in encoding.patterns:
            probe = (pattern | number << encoding.shift).to_bytes(encoding.size, "little")
            lines.append("[" + " ".join(f"{byte:#x}" for byte in probe + bytes([0, 0, 0x80, 0xBF])) + "]")
    command = ["llvm-mc-22", "--disassemble", "--show-encoding", "-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}"]
    output = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False).stdout
    seen = set()
    for name, operands, listed in re.findall(r"^\s*(\w+)(.*?)\s*; encoding: \[(.*)\]", output, re.MULTILINE):
        word = int.from_bytes(bytes(int(byte, 16) for byte in listed.split(",")[:4]), "little")
        if "Invalid" in operands or name in seen:
            continue
        seen.add(name)
        number = word >> encoding.shift & (1 << (encoding.count - 1).bit_length()) - 1
        yield number, re.sub("_e(32|64)$", "", name), [text.split()[0] for text in operands.split(", ") if text.strip()]


def model_name(name: str) -> str:
    if (access := re.fullmatch(r"(\w+_(?:load|store))_([a-z]+\d*)(_d16(?:_hi)?)?", name)) and access[2] in DATA_TYPES:
        return f"{access[1]}{access[3] or ''}_{DATA_TYPES[access[2]]}"
    if atomic := re.fullmatch(r"(\w+_atomic)_([a-z]+)(_x2)?", name):
        operation = re.sub("^[su](?=min|max)", "", atomic[2])
        return f"{atomic[1]}_{operation}_{ATOMIC_TYPES.get(atomic[2], 'u')}{64 if atomic[3] else 32}"
    for pattern, replacement in RENAMINGS.items():
        name = re.sub(pattern, replacement, name)
    return name


def add_chip(rows: dict[str, Row], chip: str) -> None:
    for format_name, encoding in CHIPS[chip].items():
        for number, spelling, operands in disassemble(chip, encoding):
            name = spelling if chip == MODEL else model_name(spelling)
            is_new = not LEFT_OUT.search(name) if chip == MODEL else re.fullmatch(ADDED[chip], name)
            is_filler = name == "s_nop" and format_name != "sopp"  # It fills the room for a literal.
            if is_filler or not (is_new or name in rows) or re.fullmatch(DIFFERENT.get(chip, ""), name):
                continue
            row = rows.setdefault(name, Row(name, format_name, operands))
            if format_name == "vop3" and row.format != "vop3p" and set(row.forms) <= {chip}:
                row.has_vop3, row.operands = True, operands
            form = [str(number), f"Format::{format_name}", f'"{spelling}"']
            row.forms.setdefault(
                chip, ", ".join(form[: 3 if spelling != name else 2 if format_name != row.format else 1])
            )


def collect() -> dict[str, Row]:
    rows = {name: Row(name, "pseudo", []) for name in PSEUDO}
    for chip in sorted(CHIPS, key=lambda chip: chip != MODEL):
        add_chip(rows, chip)
    rows["s_barrier_signal"].operands = ["s0"]
    return rows


def bits_of(operand: str) -> int:
    """The width of a register operand, or 0 for anything else."""
    if run := re.fullmatch(r"[sv]\[(\d+):(\d+)\]", operand):
        return 32 * (int(run[2]) - int(run[1]) + 1)
    return 32 if re.fullmatch(r"[sv]\d+(\.[lh])?|vcc_lo", operand) else 0


def value_type(suffix: str, bits: int) -> str:
    if suffix in ("f16", "f32", "f64") and bits == max(int(suffix[1:]), 32):
        return suffix
    return "b16" if HALF_INTEGER.fullmatch(suffix) and bits == 32 else f"b{bits}"


def vector_types(row: Row) -> list[str]:
    """The result's type, then the operands'. A name's first suffix is about the result, and its last the operands."""
    name = row.name
    widths = [bits_of(operand) or 32 for operand in row.operands]
    suffixes = re.findall(r"_([biuf]\d+)(?=_|$)", name) or ["b32"]
    if has_mask_result(row):
        del widths[1]
    if name.startswith("v_cmpx"):
        widths.insert(0, 32)
    result = "b32" if re.match(r"v_(cvt_pk|pack|sad|msad|dot\d(acc)?_[iu]32)", name) else suffixes[0]
    source = "b32" if re.match(r"v_(sad|msad|sat_pk|cvt_pk_[iu]16_[iu]|cvt_f32_ubyte)", name) else suffixes[-1]
    types = [value_type(source if index else result, bits) for index, bits in enumerate(widths)]
    if re.match(r"v_(pk_|dot2|wmma)", name):
        types = [{"f16": "f16x2", "b16": "b16x2"}.get(kind, kind) for kind in types]
    if name.startswith("v_fma_mix"):
        types[1:] = ["f32"] * 3
    if re.match(r"v_(mad_[iu]32_[iu]16|dot2_f32)", name):
        types[3] = types[0]
    if SECOND_IS_INTEGER.match(name):
        types[2:] = ["b16" if source == "f16" else "b32"] * len(types[2:])
    if name.startswith("v_cmp"):
        types[0] = "mask"
    if re.match(r"v_(cndmask|\w+_co_ci)_", name):
        types[3] = "mask"
    if name.startswith("v_div_fmas"):
        types.append("mask")
    return types


def has_mask_result(row: Row) -> bool:
    return bool(re.match(r"v_(\w+_co_|mad_[iu]64_|div_scale)", row.name))


def has_result(row: Row) -> bool:
    if row.format in ("sopc", "sopp") or re.match(r"s_(setpc|cmpk|setreg|waitcnt|version|barrier)", row.name):
        return False
    if row.format == "ds":
        return bool(re.search(r"_(load|rtn|swizzle|b?permute)_", row.name))
    return "_store_" not in row.name


def types_of(row: Row) -> list[str]:
    if row.format.startswith("vop") and row.operands:
        return vector_types(row)
    types = [f"b{bits}" for bits in map(bits_of, row.operands) if bits]
    return types if types and has_result(row) else ["none", *types]


def access_of(row: Row) -> tuple[str, int]:
    """How it touches memory, and how many bytes at each address."""
    if row.format not in ("smem", "ds", "buffer", *SEGMENTS) or re.search("permute|swizzle|nop|inv|wb|time", row.name):
        return "none", 0
    kind = "load" if "_load_" in row.name else "store" if "_store_" in row.name else "atomic"
    return kind, int(re.findall(r"_[biuf](\d+)", row.name)[0]) // 8


def swapped_of(name: str, rows: dict[str, Row]) -> str:
    if comparison := re.fullmatch(r"([sv]_cmpx?)_(?!class)([a-z]+)_(\w+)", name):
        return f"{comparison[1]}_{MIRRORED.get(comparison[2], comparison[2])}_{comparison[3]}"
    other = name.replace("v_subrev_", "v_sub_") if "rev_" in name else name.replace("v_sub_", "v_subrev_")
    if other != name and other in rows:
        return other
    return name if COMMUTES.match(name) else "p_copy"


def line_of(row: Row, rows: dict[str, Row]) -> str:
    result, *operands = types_of(row)
    access, access_bytes = access_of(row)
    flags = {
        "reads_scc": READS_SCC.match(row.name),
        "writes_scc": WRITES_SCC.match(row.name) or row.name in ("p_address", "p_call"),
        "has_vop3": row.has_vop3,
        "has_mask_result": has_mask_result(row),
        "is_transcendental": TRANSCENDENTAL.match(row.name),
        "accumulates": ACCUMULATES.match(row.name),
    }
    columns = [
        row.name,
        row.format,
        " | ".join(flag for flag, is_set in flags.items() if is_set) or "0",
        result,
        f"({', '.join(operands)})",
        access,
        str(access_bytes),
        swapped_of(row.name, rows),
        *(f"{{{row.forms.get(chip, '')}}}" for chip in CHIPS),
    ]
    return f"HEDDLE_OPCODE({', '.join(columns)})\n"


def main() -> None:
    rows = collect()
    heading = (
        "// AMD's opcodes, written by scripts/amd_opcodes.py. The columns are those of `OpcodeInfo`:\n"
        "// HEDDLE_OPCODE(name, format, flags, result, (operands), access, access_bytes, swapped, forms...).\n\n"
        "// clang-format off\n"
    )
    body = "".join(line_of(row, rows) for row in rows.values())
    table = Path(__file__).resolve().parents[1] / "src/machine/amd_opcodes.def"
    table.write_text(f"{heading}{body}// clang-format on\n#undef HEDDLE_OPCODE\n")


if __name__ == "__main__":
    main()
