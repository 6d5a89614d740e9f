"""Each limit of docs/limits.md: input beyond it is refused, and deep input within it gives the right result."""

import os
from pathlib import Path

from sandbox import PTX, SPIN, TARGET, SandboxTest

PTX_HEAD = PTX.split(".visible")[0]
ONE_THREAD = ("--kernel", "k", "--grid", "1", "--block", "1")


def opencl(body: str, before: str = "") -> str:
    return f"{before}\nkernel void k(global int *p) {{ int x = p[0] + 1;\n{body}\np[0] = x; }}\n"


def llvm(body: str, before: str = "") -> str:
    return f"{before}\ndefine ptx_kernel void @k(ptr addrspace(1) %p) {{\n{body}\nret void\n}}\n"


def ptx(body: str) -> str:
    return PTX.replace("  ret;", f"{body}\nret;")


def levels(template: str, count: int) -> str:
    """`{0}` is a level's number, and `{1}` that of the level below."""
    return "".join(template.format(level + 1, level) + "\n" for level in range(count))


class LimitTest(SandboxTest):
    def refuses(self, name: str, text: str, message: str, *flags: str) -> None:
        result = self.heddle("compile", *TARGET, self.write(name, text), *flags, status=1)
        self.assertRegex(result.stderr[:300], rf"^{name}\S* (fatal )?error: .*{message}")

    def gives(self, name: str, text: str, value: int, *flags: str) -> None:
        result = self.heddle("run", self.write(name, text), *ONE_THREAD, "-w", "out=-:i32:1", *flags)
        self.assertEqual(result.stdout, f"{value}\n")


class SizeTest(LimitTest):
    def test_sources(self) -> None:
        os.truncate(self.folder / self.write("huge.ptx", PTX), (512 << 20) + 1)
        self.assertIn("the limit is 512 MiB", self.heddle("compile", *TARGET, "huge.ptx", status=1).stderr)

    def test_endless_streams(self) -> None:
        with Path("/dev/zero").open() as endless:
            self.assertIn("the limit is 512 MiB", self.heddle("report", "-", stdin=endless, status=1).stderr)

    def test_variables(self) -> None:
        self.refuses("k.ptx", PTX_HEAD + f".global .b8 x[{2**40 + 1}];", "'x' is too large")
        self.refuses("k.hir", f"heddle-ir\nvariable @x global size {2**64 - 1}\n", "the limit is 1024 GiB")
        self.assertIn(str(2**33), self.compile(self.write("k.ptx", PTX_HEAD + f".global .b8 x[{2**33}];")))

    def test_constants_and_initial_values(self) -> None:
        self.refuses("k.cl", opencl("x = t[x];", "constant int t[1000000000] = {1};"), "256 MiB")
        self.refuses("k.ptx", PTX_HEAD + f".global .b8 x[2][{2**30}] = {{{{}}, {{1}}}};", "256 MiB")
        self.refuses("k.ptx", PTX_HEAD + levels(f".global .b8 x{{0}}[{2**27}] = {{{{1}}}};", 3), "'x3'.* 256 MiB")
        array = f"[{10**11} x i8]"
        variable = f"@g = addrspace(1) global {{{array}, i8}} {{{array} zeroinitializer, i8 1}}"
        self.refuses("k.ll", llvm("store ptr addrspace(1) @g, ptr addrspace(1) %p", variable), "256 MiB")

    def test_private_arrays_and_values(self) -> None:
        self.refuses("k.cl", opencl("int t[300000000]; t[x] = 1; x = t[p[1]];"), "more than 1 GiB")
        self.refuses("k.ptx", ptx(f".local .b8 t[{2**30 + 1}];"), "too large for local memory")
        self.refuses("k.ll", llvm("%v = load volatile [65537 x i8], ptr addrspace(1) %p"), r"\[65537 x i8\]")

    def test_tokens(self) -> None:
        # Attributes that are unknown are skipped, which takes the least time for each token.
        bomb = "#define A0 [[a(" + "0 " * 10000 + ")]];\n" + levels("#define A{0} A{1} A{1}", 40)
        self.refuses("k.cl", opencl("A40", bomb), "the limit is 30000000", "-w")

    def test_skipped_ids(self) -> None:
        function = "function @f{0}() {{\nb0:\nv3000000: b32 = abs 1\nret\n}}"
        self.refuses("k.hir", "heddle-ir\n" + levels(function, 1000), "too many ids are skipped")


class NestingTest(LimitTest):
    def test_long_expressions(self) -> None:
        self.gives("k.cl", opencl("x = x" + " + x" * 30_000 + ";"), 30_001)
        for statement in ("x = " + "~" * 200_000 + "x;", "x = " * 100_000 + "1;", "x," * 100_000 + "x;"):
            self.refuses("k.cl", opencl(statement), "too many tokens: the limit is 100000", "-w")

    def test_long_lists_and_blocks_are_not_long_statements(self) -> None:
        self.gives("k.cl", opencl("x = t[x + 59998];", "constant int t[] = {" + "7," * 60_000 + "};"), 7)
        self.gives("k.cl", opencl("{ x; } " * 40_000), 1)

    def test_brackets(self) -> None:
        self.gives("k.cl", opencl("x = " + "(" * 9000 + "x" + ")" * 9000 + ";"), 1)
        self.refuses("k.cl", opencl("x = " + "(" * 10_001 + "x" + ")" * 10_001 + ";"), "maximum of 10000")
        self.refuses("k.ll", llvm("%v = load " + "{\n" * 200_000), "the limit is 10000")
        self.gives("k.ll", llvm("store i32 5, ptr addrspace(1) %p", f'@s = constant [20000 x i8] c"{"(" * 20000}"'), 5)

    def test_control_flow(self) -> None:
        self.gives("k.cl", opencl(levels("if (x == {0}) {{ x += p[0] + 1;", 3000) + "}" * 3000), 3001)
        self.gives("k.cl", opencl("x += 1999;" + levels("if (x == {0}) x = -{0}; else", 3000) + ";"), -2000)

    def test_ptx(self) -> None:
        self.gives("k.ptx", ptx("{" * 250 + "st.global.u32 [%rd0], " + "(" * 60 + "7" + ")" * 60 + ";" + "}" * 250), 7)
        self.refuses("k.ptx", ptx("{" * 100_000), "the limit is 256")
        self.refuses("k.ptx", ptx("mov.u64 %rd0, " + "-" * 100_000), "the limit is 64")
        self.refuses("k.ptx", PTX_HEAD + ".global .b8 x" + "[1]" * 33 + ";", "too many dimensions")

    def test_structs(self) -> None:
        chain = "typedef struct { int a; } S0;" + levels("typedef struct {{ S{1} a; }} S{0};", 2100)
        self.refuses("k.cl", opencl("", chain), "the limit is 2048")
        self.gives(
            "k.cl", opencl(f"S2000 s; s{'.a' * 2001} = 9; x = *(int*)&s;", "\n".join(chain.split("\n")[:2000])), 9
        )
        tree = "typedef struct {} S0;" + levels("typedef struct {{ S{1} a, b; }} S{0};", 60)
        self.refuses("k.cl", opencl("S60 s;", tree), "too many members")

    def test_llvm_types(self) -> None:
        use = "%v = load %t0, ptr addrspace(1) %p"
        self.refuses("k.ll", llvm(use, "%t0 = type {i32}\n" + levels("%t{0} = type {{%t{1}}}", 9000)), "is 2048")
        self.refuses("k.ll", llvm(use, levels("%t{1} = type {{%t{0}}}", 9000)), "is 2048")
        self.refuses("k.ll", llvm(use, "%t0 = type {}\n" + levels("%t{0} = type {{%t{1}, %t{1}}}", 60)), "members")

    def test_calls(self) -> None:
        def chain(count: int) -> str:
            return opencl(
                f"x = f{count}(x);",
                "int f0(int x) { return x; }" + levels("int f{0}(int x) {{ return f{1}(x) + 1; }}", count),
            )

        self.gives("k.cl", chain(4000), 4001)
        result = self.heddle("compile", *TARGET, self.write("k.cl", chain(4100)), status=1)
        self.assertIn("calls are nested too deeply: the limit is 4096", result.stderr)


class GrowthTest(LimitTest):
    @staticmethod
    def multiplying(attribute: str, calls: int, depth: int) -> str:
        function = attribute + " void f{0}(volatile global int *p) {{" + " f{1}(p);" * calls + "}}"
        return opencl(
            f"f{depth}(p); x = *p;",
            f"{attribute} void f0(volatile global int *p) {{ ++*p; }}\n" + levels(function, depth),
        )

    def test_forced_inlining(self) -> None:
        source = self.multiplying("__attribute__((always_inline))", 40, 30)
        self.refuses("k.cl", source, "inlining adds too many instructions to 'f4': the limit is 1000000")
        self.assertLess(len(self.compile("k.cl", "-O0")), 1_000_000)

    def test_chosen_inlining_stops_by_itself(self) -> None:
        self.assertLess(len(self.compile(self.write("k.cl", self.multiplying("", 2, 60)))), 10_000_000)
        self.gives("k.cl", self.multiplying("", 2, 18), 2**18)

    def test_a_loop_that_would_grow_too_much_stays_a_loop(self) -> None:
        for pragma in ("unroll", "unroll 3000000"):
            source = opencl(
                f"#pragma {pragma}\nfor (int i = 0; i < 3000000; ++i) x += ((volatile global int*)p)[0] + 1;"
            )
            self.assertLess(len(self.compile(self.write("k.cl", source), "-w")), 100_000)
            self.gives("k.cl", source, 3_000_001)

    def test_unrolling_has_a_budget_for_the_whole_function(self) -> None:
        loops = levels("#pragma unroll 50000\nfor (int i = 0; i < p[{0}]; ++i) x = p[x] + 1;", 100)
        loads = self.compile(self.write("k.cl", opencl(loops)), "-w").count("ld.global")
        self.assertTrue(50_000 < loads < 1_000_000, loads)


class LaunchTest(LimitTest):
    def times_out(self, source: str, *words: str) -> str:
        result = self.heddle("run", self.write("k.cl", source), *words, "--timeout", "0.05", "out=o:i32:2", status=1)
        self.assertIn("still running after the timeout of 0.05 s, in kernel 'k', block (", result.stderr)
        self.assertFalse((self.folder / "o").exists())
        return result.stderr

    def test_an_endless_loop_is_stopped_and_named(self) -> None:
        for route in ((), ("-O0",), ("--sanitize",), TARGET):
            self.assertRegex(self.times_out(SPIN, *ONE_THREAD, *route), "^k.cl:[23]:")
        self.assertIn("the instruction is at 0x", self.times_out(SPIN, *ONE_THREAD, "--target", "gfx1100"))

    def test_so_is_what_has_no_loop(self) -> None:
        for route in ((), TARGET, ("--target", "gfx1100")):
            self.times_out(opencl(""), "--kernel", "k", "--grid", "2000000000,60000", "--block", "1", *route)
            self.times_out(GrowthTest.multiplying("", 2, 60), *ONE_THREAD, "-O0", *route)

    def test_a_kernel_that_ends_in_time(self) -> None:
        self.gives(
            "k.cl", opencl("for (int i = 0; i < 100000; ++i) x += p[0] + 1;"), 100_001, "-O0", "--timeout", "600"
        )

    def test_misuse(self) -> None:
        run = ("run", self.write("k.cl", SPIN), "--kernel", "k", "--block", "1")
        for seconds in ("0", "-1", "nan", "5s"):
            result = self.heddle(*run, "--grid", "1", f"--timeout={seconds}", "out=o:i32:2", status=2)
            self.assertIn("--timeout needs a number of seconds", result.stderr)
        self.assertIn("impossible", self.heddle(*run, "--grid", "2147483648", "out=o:i32:2", status=2).stderr)
        self.assertIn("cannot allocate", self.heddle(*run, "--grid", "1", f"out=o:i8:{2**39}", status=2).stderr)
