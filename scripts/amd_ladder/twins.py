"""Compare each kernel's metadata, descriptor and occupancy with what LLVM gives its twin.

A twin has the kernel's parameters, and claims the same registers, memory and indices, but does nothing. So the two can
be compared field by field, which they could not if LLVM allocated registers for the real code.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llvm_tools import TRIPLE, CheckError, Elf, assemble, expect_equal, run

Fields = dict[str, str]

METADATA_KEYS = (
    "agpr_count",
    "group_segment_fixed_size",
    "kernarg_segment_size",
    "max_flat_workgroup_size",
    "reqd_workgroup_size",
    "symbol",
    "uniform_work_group_size",
    "uses_dynamic_stack",
    "vgpr_count",
    "wavefront_size",
    "workgroup_processor_mode",
)
REPORTED = {
    "registers": "vgpr_count",
    "scalar_registers": "sgpr_count",
    "local_bytes": "private_segment_fixed_size",
    "shared_bytes": "group_segment_fixed_size",
    "max_threads": "max_flat_workgroup_size",
}
UNCOMPARED = (
    "inst_pref_size",  # It follows from the size of the code.
    "next_free_vgpr",  # LLVM takes all the registers that the occupancy leaves.
    "next_free_sgpr",  # The same.
    "private_segment_fixed_size",  # LLVM adds a slot of its own.
    "system_sgpr_workgroup_id_x",  # LLVM sets it even when nothing reads it.
)
NEVER_USED = ("dispatch-ptr", "queue-ptr", "dispatch-id", "lds-kernel-id", "flat-scratch-init")
PADDED_SCALARS = 16  # Some chips must have so many set at launch.
CDNA_RESERVED_SCALARS = 6
ADDRESS_SPACES = {"generic": 0, "global": 1, "local": 3, "constant": 4}


@dataclass
class Kernel:
    fields: Fields
    arguments: list[Fields]
    descriptor: Fields
    user_scalars: int

    def launch_scalars(self) -> int:
        """The user registers, and the indices of the work-group."""
        return self.user_scalars + sum(int(self.descriptor[f"system_sgpr_workgroup_id_{axis}"]) for axis in "xyz")

    def unnamed_scalars(self) -> int:
        """The user registers that hold neither of the two addresses that a kernel may want."""
        wanted = ("user_sgpr_kernarg_segment_ptr", "user_sgpr_flat_scratch_init")
        return self.user_scalars - 2 * sum(int(self.descriptor.get(key, 0)) for key in wanted)

    def reserved_scalars(self) -> int:
        return CDNA_RESERVED_SCALARS if "agpr_count" in self.fields else 0

    def hidden(self) -> list[Fields]:
        return [argument for argument in self.arguments if argument["value_kind"].startswith("hidden_")]

    def declared(self) -> list[Fields]:
        return self.arguments[: len(self.arguments) - len(self.hidden())]


def fields_at(indent: int, text: str) -> Fields:
    """The keys of a YAML map at that depth. The numbers of a list are joined."""
    pattern = rf"^[ -]{{{indent}}}\.(\w+): *(?:!str )?(.*(?:\n +- \d+)*)"
    return {key: re.sub(r"\s+- ", " ", value).strip(" '") for key, value in re.findall(pattern, text, re.MULTILINE)}


def read_kernels(path: Path) -> dict[str, Kernel]:
    notes = run("llvm-readelf-22", "--notes", path)
    if "amdhsa.version" not in notes or "Invalid" in notes.partition("amdhsa.kernels")[0]:
        raise CheckError(f"LLVM cannot decode the metadata: {notes[:500]}")
    elf = Elf(path)
    symbols = elf.symbols()
    listed = re.split(r"(?m)^(?=  - \.)", re.split(r"(?m)^amdhsa\.(?:printf|target)", notes)[0])[1:]
    # Only the descriptors: taken for instructions, some tables crash the disassembler.
    wanted = ",".join(name for name in symbols if name.endswith(".kd"))
    decoded = run("llvm-objdump-22", "-D", "-j", ".rodata", f"--disassemble-symbols={wanted}", path) if listed else ""
    descriptors = dict(re.findall(r"(?s)\.amdhsa_kernel (\S+)\n(.*?)\.end_amdhsa_kernel", decoded))
    kernels = {}
    for text in listed:
        fields = fields_at(4, text)
        name = fields["name"]
        if name not in descriptors:
            raise CheckError(f"LLVM cannot decode the descriptor of {name}")
        descriptor = dict(re.findall(r"\.amdhsa_(\w+) (\d+)", descriptors[name]))
        user_scalars = elf.contents_of(symbols[fields["symbol"]])[52] >> 1 & 31
        arguments = [fields_at(8, part) for part in re.split(r"(?m)^(?=      - \.)", text)[1:]]
        kernels[name] = Kernel(fields, arguments, descriptor, user_scalars)
    return kernels


def source_ir(source: Path, flags: list[str], chip: str) -> str:
    """What Clang or the input itself says of the kernels for AMD, if anything."""
    if source.suffix == ".cl":
        machine = ["-target", TRIPLE, f"-mcpu={chip}", "-nogpulib", "-w"]
        return run("clang-22", *machine, "-O0", "-S", "-emit-llvm", *flags, source, "-o", "-")
    if source.suffix == ".bc":
        return run("llvm-dis-22", source, "-o", "-")
    return source.read_text() if source.suffix == ".ll" else ""


def parameter_like(argument: Fields) -> str:
    if argument["value_kind"] != "by_value":
        return f"ptr addrspace({ADDRESS_SPACES[argument['address_space']]})"
    offset = int(argument["offset"]) or 8
    return f"ptr addrspace(4) byref([{argument['size']} x i8]) align {offset & -offset}"


def clobbers_of(kernel: Kernel) -> str:
    scalars = int(kernel.fields["sgpr_count"]) - kernel.reserved_scalars()
    needs_vcc = scalars > 106  # It counts as two.
    accumulators = int(kernel.fields.get("agpr_count", 0))
    last = [f"v{int(kernel.fields['vgpr_count']) - accumulators - 1}", f"s{scalars - 2 * needs_vcc - 1}"]
    last += ["vcc"] * needs_vcc + [f"a{accumulators - 1}"] * (accumulators > 0)
    return ",".join(f"~{{{register}}}" for register in last)


def twin_of(number: int, name: str, kernel: Kernel, parameters: str | None) -> str:
    fields, descriptor = kernel.fields, kernel.descriptor
    if parameters is None:
        parameters = ", ".join(map(parameter_like, kernel.declared()))
    body = [f'call void asm sideeffect "", "{clobbers_of(kernel)}"()']
    variables = ""
    if fields["uses_dynamic_stack"] == "true":
        body.append('%.size = call i32 asm sideeffect "", "=s"()')
        body.append("%.dynamic = alloca i8, i32 %.size, addrspace(5)")
        body.append("store volatile i8 poison, ptr addrspace(5) %.dynamic")
    if fields["private_segment_fixed_size"] != "0":
        body.append(f"%.stack = alloca [{fields['private_segment_fixed_size']} x i8], addrspace(5)")
        body.append("store volatile i8 poison, ptr addrspace(5) %.stack")
    if fields["group_segment_fixed_size"] != "0":
        variables += f"@.shared{number} = addrspace(3) global [{fields['group_segment_fixed_size']} x i8] poison\n"
        body.append(f'call void asm sideeffect "", "s"(ptr addrspace(3) @.shared{number})')
    if any(argument["value_kind"] == "hidden_dynamic_lds_size" for argument in kernel.arguments):
        variables += f"@.dynamic{number} = external addrspace(3) global [0 x i8], align 1\n"
        body.append(f'call void asm sideeffect "", "s"(ptr addrspace(3) @.dynamic{number})')

    unused = [*NEVER_USED, *([] if kernel.hidden() else ["implicitarg-ptr"])]
    unused += [f"workgroup-id-{axis}" for axis in "xyz" if descriptor[f"system_sgpr_workgroup_id_{axis}"] == "0"]
    unused += [f"workitem-id-{axis}" for axis in "yz"[int(descriptor["system_vgpr_workitem_id"]) :]]
    unused += [name.replace("workgroup", "cluster") for name in unused if name.startswith("workgroup")]
    threads, required = fields["max_flat_workgroup_size"], fields.get("reqd_workgroup_size", "").split()
    attributes = [f'"amdgpu-no-{value}"' for value in unused] + ['"uniform-work-group-size"="true"']
    attributes.append(f'"amdgpu-flat-work-group-size"="{threads if required else 1},{threads}"')
    if descriptor["float_denorm_mode_32"] == "0":
        attributes.append('"denormal-fp-math-f32"="preserve-sign,preserve-sign"')
    if required:
        attributes.append(f"!reqd_work_group_size !{{{', '.join(f'i32 {extent}' for extent in required)}}}")
    header = f'define amdgpu_kernel void @"{name}"({parameters}) {" ".join(attributes)} {{'
    return "\n".join([variables + header, *body, "ret void\n}\n"])


def twins_of(kernels: dict[str, Kernel], ir: str) -> str:
    signatures = dict(re.findall(r'(?m)^define [^@]*amdgpu_kernel void @"?([^"(]+)"?\((.*)\)[^()]*\{$', ir))
    lines = re.findall(r"(?m)^%.* = type .*$", ir) if signatures else []
    lines += [twin_of(number, name, kernels[name], signatures.get(name)) for number, name in enumerate(kernels)]
    lines += ["!llvm.module.flags = !{!0}", '!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}']
    return "\n".join([*lines, "!llvm.printf.fmts = !{!1}", '!1 = !{!"1:0:"}', ""])


def compare_scalars(name: str, ours: Kernel, theirs: Kernel) -> None:
    """LLVM has the launch set the work-group's first index even when nothing reads it, which may take one more."""
    what = f"{name}: the scalar registers that the launch sets"
    if theirs.launch_scalars() >= PADDED_SCALARS:
        expect_equal(what, ours.launch_scalars(), theirs.launch_scalars())
    else:
        expect_equal(what, ours.unnamed_scalars(), theirs.unnamed_scalars())
    count, other = int(ours.fields["sgpr_count"]), int(theirs.fields["sgpr_count"])
    has_offset = theirs.descriptor.get("system_sgpr_private_segment_wavefront_offset") == "1"
    is_twin_larger = other == theirs.launch_scalars() + has_offset + theirs.reserved_scalars() > count
    has_stack_pointer = ours.fields["uses_dynamic_stack"] == "true"  # LLVM's is s32.
    if not is_twin_larger and not (has_stack_pointer and other > count):
        expect_equal(f"{name}: .sgpr_count", count, other)
    if ours.reserved_scalars() and not 0 <= int(ours.descriptor["next_free_sgpr"]) - count < 8:
        raise CheckError(f"{name}: the descriptor and the metadata differ on scalar registers")


def compare(name: str, ours: Kernel, theirs: Kernel) -> None:
    for key in METADATA_KEYS:
        expect_equal(f"{name}: .{key}", ours.fields.get(key), theirs.fields.get(key))
    expect_equal(f"{name}: the number of arguments", len(ours.declared()), len(theirs.declared()))
    by_kind = {argument["value_kind"]: argument for argument in theirs.hidden()}
    others = theirs.declared() + [by_kind.get(argument["value_kind"], {}) for argument in ours.hidden()]
    for index, (mine, other) in enumerate(zip(ours.arguments, others, strict=True)):
        for key in ("offset", "size", "value_kind"):
            expect_equal(f"{name}: .{key} of argument {index}", mine[key], other.get(key))
    # One side asks for these addresses even where nothing needs them.
    needless = [] if ours.arguments else ["user_sgpr_kernarg_segment_ptr"]
    if ours.fields["private_segment_fixed_size"] == "0":
        needless += ["user_sgpr_flat_scratch_init", "system_sgpr_private_segment_wavefront_offset"]
    for key, value in ours.descriptor.items():
        if key not in UNCOMPARED and key not in needless:
            expect_equal(f"{name}: .amdhsa_{key}", value, theirs.descriptor[key])
    compare_scalars(name, ours, theirs)
    if ours.descriptor["private_segment_fixed_size"] != ours.fields["private_segment_fixed_size"]:
        raise CheckError(f"{name}: the descriptor and the metadata differ on private memory")
    if not 0 <= int(ours.descriptor["next_free_vgpr"]) - int(ours.fields["vgpr_count"]) < 8:
        raise CheckError(f"{name}: the descriptor and the metadata differ on vector registers")


def check_kernels(code_object: Path, ir: str, report: list[dict[str, Any]], chip: str, folder: Path) -> None:
    """`report` has the kernels of `heddle report --json`."""
    ours = read_kernels(code_object)
    # Heddle reaches scratch memory by `scratch_*` on every chip, as LLVM does on gfx10 only when asked.
    assembly = run(
        "llc-22", f"-mtriple={TRIPLE}", f"-mcpu={chip}", "-mattr=+enable-flat-scratch", given=twins_of(ours, ir)
    )
    assemble(assembly, chip, folder / "twins.o")
    theirs = read_kernels(folder / "twins.o")
    occupancies = dict(zip(ours, re.findall(r"; Occupancy: (\d+)", assembly), strict=True))
    for name, kernel in ours.items():
        compare(name, kernel, theirs[name])
    expect_equal("the reported kernels", sorted(reported["name"] for reported in report), sorted(ours))
    for reported in report:
        name = reported["name"]
        expect_equal(f"{name}: waves for each SIMD", reported["waves_per_simd"], int(occupancies[name]))
        for figure, key in REPORTED.items():
            expect_equal(f"{name}: the reported {figure}", reported[figure], int(ours[name].fields[key]))
