"""Imports the modules that are named, in that order, then has both of the process's LLVMs work in turn."""

import ctypes
import importlib
import os
import sys

import numpy as np

TRIPLE = "define i32 @triple(i32 %x) {\n  %y = mul i32 %x, 3\n  ret i32 %y\n}"
STORE = "define ptx_kernel void @k(ptr %out, i32 %x) {\n  store i32 %x, ptr %out\n  ret void\n}"

if sys.argv[1] == "global":
    sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
modules = {name: importlib.import_module(name) for name in sys.argv[2:]}
heddle, llvm = modules["heddle"], modules["llvmlite.binding"]
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

out = np.zeros(1, np.int32)
for source in (STORE, "kernel void k(global int *out, int x) { *out = abs(x); }"):
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(TRIPLE), machine)
    triple = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(engine.get_function_address("triple"))
    heddle.compile(source, "sm_90").kernel("k")(out, triple(int(out[0]) + 1), grid=1, block=1)
print(out[0])
