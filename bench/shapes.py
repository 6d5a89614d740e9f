"""Inputs of any size, each in a shape that tends to make a compiler quadratic."""

from collections.abc import Callable
from dataclasses import dataclass

PTX_HEAD = ".version 7.8\n.target sm_90\n.address_size 64\n"


@dataclass(frozen=True)
class Shape:
    name: str
    suffix: str
    size: int  # The smaller of the two that are compared.
    text: Callable[[int], str]
    least: int = 1


def kernel(body: str, name: str = "k") -> str:
    """%x and %y differ between threads, and %at points at the thread's own data."""
    return f""".visible .entry {name}(.param .u64 data) {{
.reg .b64 %at, %offset; .reg .b32 %x, %y, %t; .reg .pred %p;
ld.param.u64 %at, [data]; cvta.to.global.u64 %at, %at; mov.u32 %x, %tid.x;
mul.wide.u32 %offset, %x, 4; add.s64 %at, %at, %offset; ld.global.u32 %y, [%at];
{body}st.global.u32 [%at], %x; ret;
}}
"""


def step(n: int) -> str:
    return (
        f"ld.global.u32 %t, [%at+{1024 * (n % 61)}];\nmad.lo.u32 %x, %x, %y, %t;\nshf.l.wrap.b32 %t, %x, %x, 7;\n"
        f"xor.b32 %y, %y, %t;\nadd.u32 %y, %y, {n};\nst.global.u32 [%at+{1024 * (n % 59)}], %y;\n"
    )


def branch(n: int, label: str) -> str:
    return f"setp.lt.u32 %p, %x, {1000 + n};\n@%p bra {label};\n"


def repeated(part: Callable[[int], str], count: int) -> str:
    return "".join(map(part, range(count)))


def if_else(n: int) -> str:
    return f"{branch(n, f'else{n}')}{step(n)}bra end{n};\nelse{n}:\n{step(n + 7)}end{n}:\n"


def loop(n: int) -> str:
    return f"loop{n}:\n{step(n)}{branch(n, f'loop{n}')}"


def irreducible_loop(n: int) -> str:
    return f"{branch(n, f'side{n}')}loop{n}:\n{step(n)}side{n}:\n{step(n + 7)}{branch(n, f'loop{n}')}"


def in_a_row(part: Callable[[int], str]) -> Callable[[int], str]:
    return lambda count: PTX_HEAD + kernel(repeated(part, count))


def nested_ifs(depth: int) -> str:
    """Each level keeps a value of its own."""
    opening = repeated(lambda n: f"{step(n)}mov.b32 %v{n}, %y;\n{branch(n, f'end{n}')}", depth)
    closing = "".join(f"end{n}:\nxor.b32 %x, %x, %v{n};\n{step(n)}" for n in reversed(range(depth)))
    return PTX_HEAD + kernel(f".reg .b32 %v<{depth}>;\n{opening}{closing}")


def nested_loops(depth: int) -> str:
    opening = repeated(lambda n: f"loop{n}:\n{step(n)}", depth)
    return PTX_HEAD + kernel(opening + repeated(lambda n: step(n) + branch(n, f"loop{depth - 1 - n}"), depth))


def loop_with_exits(count: int) -> str:
    return PTX_HEAD + kernel(f"loop:\n{repeated(lambda n: step(n) + branch(n, 'done'), count)}bra loop;\ndone:\n")


def many_kernels(count: int) -> str:
    return PTX_HEAD + repeated(lambda n: kernel(step(n) + loop(n), f"k{n}"), count)


def large_module(megabytes: int) -> str:
    body = repeated(step, 100) + repeated(if_else, 20) + repeated(loop, 10)
    return PTX_HEAD + repeated(lambda n: kernel(body, f"k{n}"), megabytes * 1_000_000 // len(body) + 1)


def kept_functions(count: int) -> str:
    """Each takes a generic pointer that is always a global one."""

    def pair(n: int) -> str:
        return f"""define internal void @f{n}(ptr %p) noinline {{
  %old = load i32, ptr %p
  %new = mul i32 %old, {2 * n + 3}
  store i32 %new, ptr %p
  ret void
}}
define ptx_kernel void @k{n}(ptr addrspace(1) %data) {{
  %p = addrspacecast ptr addrspace(1) %data to ptr
  call void @f{n}(ptr %p)
  ret void
}}
"""

    return 'target triple = "nvptx64-nvidia-cuda"\n' + repeated(pair, count)


def call_chain(depth: int) -> str:
    def link(n: int) -> str:
        return f"uint f{n + 1}(uint x, global uint *p) {{ return (f{n}(x * x + p[{n}], p) ^ {n}) + (x >> 3); }}\n"

    last = f"kernel void k(global uint *p) {{ p[get_global_id(0)] = f{depth}(*p, p); }}\n"
    return "uint f0(uint x, global uint *p) { return x; }\n" + repeated(link, depth) + last


def private_tables(count: int) -> str:
    def one(n: int) -> str:
        stores = repeated(lambda i: f"t[{i}] = {(n + 2) * (i + 3) ** 3};", 20)
        return f"kernel void k{n}(global int *p) {{ int t[20]; {stores} *p = t[*p]; }}\n"

    return repeated(one, count)


def array_with_exits(count: int) -> str:
    """Each element has a different value on the exits before its own and on those after it."""
    return f"""kernel void k(global uint *p) {{
  uint a[{count}];
  p += get_global_id(0);
  #pragma unroll
  for (int i = 0; i < {count}; i++) a[i] = 0;
  #pragma unroll
  for (int i = 0; i < {count}; i++) {{ if (p[256 * i] == 0) break; a[i] = p[256 * i] * (i + 3); }}
  #pragma unroll
  for (int i = 0; i < {count}; i++) p[256 * i] = a[{count - 1} - i];
}}
"""


SHAPES = (
    Shape("steps in a straight line", ".ptx", 3000, in_a_row(step)),
    Shape("if-else statements", ".ptx", 1000, in_a_row(if_else)),
    Shape("loops", ".ptx", 1000, in_a_row(loop)),
    Shape("nested ifs", ".ptx", 500, nested_ifs),
    Shape("nested loops", ".ptx", 200, nested_loops),
    Shape("nested calls", ".cl", 400, call_chain),
    Shape("kernels", ".ptx", 500, many_kernels),
    Shape("megabytes of PTX", ".ptx", 3, large_module, least=0),
    Shape("irreducible loops", ".ptx", 300, in_a_row(irreducible_loop)),
    Shape("exits from one loop", ".ptx", 500, loop_with_exits),
    Shape("functions that are not inlined", ".ll", 500, kept_functions),
    Shape("private tables", ".cl", 300, private_tables),
    Shape("exits that pass an array", ".cl", 2000, array_with_exits),
)
