"""Turn assembly into LLVM's machine IR, and require that LLVM's passes for waits and hazards change nothing.

`llvm-mc -show-inst` gives each instruction's opcode and operands as LLVM has them, so only the results, the implicit
operands and the blocks have to be found. Every function is presented as a kernel, since Heddle's convention leaves no
load unfinished at a call or a return. To check that, calls and returns are made to read every register.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from llvm_tools import TRIPLE, CheckError, run

PASSES = "si-insert-waitcnts,post-RA-hazard-rec,amdgpu-wait-sgpr-hazards"
STATEMENT = re.compile(
    r"^(?:\t\.type\t(?P<function>.*),@function|(?P<label>\.LBB\w+):"
    r"|\t(?P<text>[a-z][^;\n]*?)\s*(?:;[^<]*)<MCInst #\d+ (?P<opcode>\w+)(?P<operands>.*(?:\n +; +<MCOp.*)*))",
    re.MULTILINE,
)
OPERAND = re.compile(r"<MCOperand (\w+):([^>]*)>")
NO_RESULT = re.compile(
    r"\w+_store_|ds_(?!\w*(load|read|rtn|permute|swizzle))|\w+_atomic_(?!.* (glc|sc0|th:TH_ATOMIC_RETURN))"
    r"|buffer_|global_(inv|wb)|v_nop|v_cmpx_|v_cmp_\w+_e32"
    r"|s_(cmp|bitcmp|set|wait|c?branch|barrier|nop|clause|delay|trap|endpgm|sleep|sendmsg |\w+_inv)"
)
TWO_RESULTS = re.compile(r"v_(dual_|swap_|div_scale_|mad_(co_)?[iu]64_|\w+_co_(?!\w+_e32))")
READS_VCC = re.compile(r"v_(div_fmas|(cndmask|\w+_co_ci|addc|subb|subbrev)_\w+_e32)|.*v_dual_cndmask|s_cbranch_vcc")
WRITES_VCC = re.compile(r"v_(cmp|\w+_co)_\w+_e32")
# The passes know these only by their generic opcodes.
GENERIC = re.compile(
    r"S_(WAIT|C?BRANCH|BARRIER|ENDPGM|NOP|SENDMSG|[GS]ETREG)|(V_\w+(LANE_B32|_dpp)|DS_BPERMUTE_B32)_(vi|gfx9)"
)
GENERIC_LONG = re.compile(r"V_(DIV_FMAS|ACCVGPR)_\w+_vi")
EVERY_REGISTER = ", ".join(
    "implicit $" + "_".join(f"{bank}{index}" for index in range(first, first + size))
    for bank, count, size in (("vgpr", 256, 32), ("sgpr", 104, 8))
    for first in range(0, count, size)
)
LEAVE = f"S_NOP 0, implicit $vcc, {EVERY_REGISTER}"


@dataclass
class Block:
    code: list[str] = field(default_factory=list)
    branch: str | None = None  # A label.
    falls_through: bool = True


def implicit_operands(text: str) -> Iterator[str]:
    """At least those that the opcode has. More of these make no difference, but more of VCC would."""
    if READS_VCC.match(text):
        yield "implicit $vcc"
    if WRITES_VCC.match(text):
        yield "implicit-def $vcc"
    if text.startswith("s_") and not text.startswith("s_load"):
        yield "implicit $scc, implicit-def $scc, implicit $mode"
    if text.startswith(("s_setreg", "s_round_mode", "s_denorm_mode")):
        yield "implicit-def $mode"
    if text.startswith(("flat_", "scratch_")):
        yield "implicit $flat_scr"
    if text.startswith(("ds_", "s_sendmsg")):
        yield "implicit $m0"
    if text.startswith("v_"):
        yield "implicit $mode"
    if re.match(r"v_cmpx_|s_\w+_saveexec", text):
        yield "implicit-def $exec"
    yield "implicit $exec"


def translate(text: str, opcode: str, operands: list[tuple[str, str]]) -> str:
    words = [f"${re.sub(r'_(gfx|vi).*', '', value.lower())}" if kind == "Reg" else value for kind, value in operands]
    count = 0 if NO_RESULT.match(text) else 2 if TWO_RESULTS.match(text) else 1
    name = re.sub(r"_(gfx\w+|vi)$", "", opcode) if GENERIC.match(opcode) else opcode
    if GENERIC_LONG.match(opcode):
        name = opcode.removesuffix("_vi") + "_e64"
    results = ", ".join(words[:count]) + " = " if count else ""
    return f"{results}{name} {', '.join([*words[count:], *implicit_operands(text)])}"


class Function:
    def __init__(self, name: str) -> None:
        self.name = name
        self.blocks = [Block()]
        self.labels: dict[str, int] = {}
        self.far_target: str | None = None

    def add_label(self, label: str) -> None:
        self.labels[label] = len(self.blocks)
        self.blocks.append(Block())

    def end_block(self, code: list[str], branch: str | None, falls_through: bool) -> None:
        self.blocks[-1] = Block(self.blocks[-1].code + code, branch, falls_through)
        self.blocks.append(Block())

    def add(self, text: str, opcode: str, operands: list[tuple[str, str]]) -> None:
        mnemonic = text.split()[0]
        label = re.search(r"\.LBB\w+", text)
        if "branch" in mnemonic:
            # A branch by a distance skips the far jump that follows it.
            target = label[0] if label else f"after {len(self.blocks)}"
            self.labels.setdefault(target, len(self.blocks) + 2)
            self.end_block([translate(text, opcode, [("Block", "TARGET")])], target, mnemonic != "s_branch")
        elif mnemonic == "s_setpc_b64" and self.far_target:
            self.end_block(["S_BRANCH TARGET"], self.far_target, False)
            self.far_target = None
        elif mnemonic in ("s_setpc_b64", "s_endpgm"):
            self.end_block([LEAVE] * (mnemonic != "s_endpgm") + ["S_ENDPGM 0"], None, False)
        elif mnemonic in ("s_call_b64", "s_swappc_b64"):
            self.blocks[-1].code.append(LEAVE)
        else:
            if mnemonic != "s_wait_alu":
                self.far_target = label[0] if label else None
            # Distances are unknown, and the verifier wants some 16-bit immediates signed. Neither value matters.
            unknown = ("Expr", "Imm") if re.match(r"s_(mov|add|mul|cmp)k_", mnemonic) else ("Expr",)
            numbers = [("Imm", "4096") if kind in unknown else (kind, value) for kind, value in operands]
            if mnemonic.startswith(("s_setreg", "s_getreg")):
                numbers[-1] = ("Imm", str((int(numbers[-1][1]) + 2**15) % 2**16 - 2**15))
            self.blocks[-1].code.append(translate(text, opcode, numbers))

    def lines(self) -> Iterator[str]:
        for index, block in enumerate(self.blocks):
            successors = [index + 1] if block.falls_through and index + 1 < len(self.blocks) else []
            successors += [self.labels[block.branch]] if block.branch else []
            yield f"  bb.{index}:"
            yield f"    successors: {', '.join(f'%bb.{successor}' for successor in dict.fromkeys(successors))}"
            yield from (f"    {line}" for line in block.code[:-1])
            if block.code:
                yield "    " + block.code[-1].replace("TARGET", f"%bb.{successors[-1]}" if successors else "")


def read_functions(assembly: str, chip: str) -> list[Function]:
    shown = run("llvm-mc-22", f"-triple={TRIPLE}", f"-mcpu={chip}", "-show-inst", given=assembly)
    functions: list[Function] = []
    for found in STATEMENT.finditer(shown):
        if found["function"]:
            functions.append(Function(found["function"]))
        elif found["label"]:
            functions[-1].add_label(found["label"])
        else:
            functions[-1].add(found["text"], found["opcode"], OPERAND.findall(found["operands"]))
    return functions


def outline(machine_ir: str) -> list[str]:
    """The blocks and the opcodes, with the operands of waits. LLVM's early release of registers is only for speed."""
    machine_ir = re.sub(r"(?m)^(    S_NOP 0\n)?    S_SENDMSG 3,.*\n", "", machine_ir)
    return re.findall(r"(?m)^  (?:  (?:\S.*? = )?)?(bb\.\d+|S_(?:WAIT\w+|NOP) (?:\$\w+, )?\d+|[A-Z]\w+)", machine_ir)


def check_waits(assembly: str, chip: str) -> None:
    functions = read_functions(assembly, chip)
    if not functions:
        return
    bodies = ["\n".join(function.lines()) + "\n" for function in functions]
    declarations = "".join(f"  define amdgpu_kernel void @f{index}() {{ ret void }}\n" for index in range(len(bodies)))
    given = f"--- |\n{declarations}...\n" + "".join(
        f"---\nname: f{index}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n{body}...\n"
        for index, body in enumerate(bodies)
    )
    output = run("llc-22", f"-mtriple={TRIPLE}", f"-mcpu={chip}", f"-run-pass={PASSES}", "-x=mir", given=given)
    for function, before, after in zip(functions, bodies, re.split(r"(?m)^body:.*\n", output)[1:], strict=True):
        ours, theirs = outline(before), outline(after.partition("\n...")[0] + "\n")
        if ours != theirs:
            at = next((at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), len(ours))
            around = slice(max(at - 3, 0), at + 3)
            raise CheckError(f"{function.name}: at step {at}, Heddle has {ours[around]}, and LLVM {theirs[around]}")
