"""Compiles a Triton kernel with inlined calls into the cubin that the argument names."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def total(values):
    return tl.sum(values * values, axis=0)


@triton.jit
def store_one_total(target):
    values = tl.load(target + tl.arange(0, 128))
    tl.store(target, total(values))


source = ASTSource(store_one_total, {"target": "*fp32"})
Path(sys.argv[1]).write_bytes(triton.compile(source, GPUTarget("cuda", 86, 32)).asm["cubin"])
