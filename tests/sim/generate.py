"""Writes the repetitive parts of the simulated GPU, from NVIDIA's headers.

Every public function is exported, so that real clients load. One that the simulator does not model
stops the process with its name.

Usage: generate.py driver|runtime VERSION INCLUDE_FOLDER OUTPUT_PREFIX
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

# Functions that older runtimes or nvcc's stubs import, and today's public header does not declare.
RUNTIME_EXTRAS = [
    "__cudaGetKernel",
    "__cudaInitModule",
    "__cudaLaunchKernel",
    "__cudaPopCallConfiguration",
    "__cudaPushCallConfiguration",
    "__cudaRegisterFatBinary",
    "__cudaRegisterFatBinaryEnd",
    "__cudaRegisterFunction",
    "__cudaRegisterManagedVar",
    "__cudaRegisterTexture",
    "__cudaRegisterVar",
    "__cudaUnregisterFatBinary",
    "cudaBindTexture",
    "cudaGetDeviceProperties_v2",
    "cudaLaunchCooperativeKernelMultiDevice",
    "cudaProfilerInitialize",
    "cudaProfilerStart",
    "cudaProfilerStop",
    "cudaStreamGetCaptureInfo_v2",
    "cudaThreadSynchronize",
    "cudaUnbindTexture",
]

WORDS = ", ".join(f"a{i}" for i in range(12))
PARAMETERS = ", ".join(f"long a{i}" for i in range(12))
PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
extern _Thread_local int sim_per_thread_default;
static int unmodelled(const char *name) {
    fprintf(stderr, "simulated GPU: %s is not modelled\\n", name);
    abort();
}
"""


def stub(symbol):
    return f'__attribute__((weak)) int {symbol}({PARAMETERS}) {{ return unmodelled("{symbol}"); }}'


def per_thread_variant(symbol, plain):
    return (
        f"int {symbol}({PARAMETERS}) {{ sim_per_thread_default++; int status = {plain}({WORDS}); "
        "sim_per_thread_default--; return status; }"
    )


def name_function(function, names):
    cases = "".join(f'case {code}: return "{name}";' for name, code in names)
    return f"const char *{function}(int code) {{ switch (code) {{ {cases} }} return NULL; }}"


def driver(version, include):
    typedefs = (include / "cudaTypedefs.h").read_text()
    plain, per_thread = defaultdict(set), defaultdict(set)
    for name, since, suffix in re.findall(r"\*\s*PFN_(cu\w+?)_v(\d+)(_pt\w\w)?\)", typedefs):
        if int(since) <= version and suffix:
            per_thread[name].add((int(since), suffix))
        elif int(since) <= version:
            plain[name].add(int(since))

    code, symbols, rows = [], [], []
    for name, versions in plain.items():
        by_version = {
            since: name + (f"_v{index + 1}" if index else "")
            for index, since in enumerate(sorted(versions))
        }
        for since, symbol in by_version.items():
            code.append(stub(symbol))
            symbols.append(symbol)
            rows.append(f'{{"{name}", {since}, 0, {symbol}}},')
        for since, suffix in sorted(per_thread[name]):
            base = by_version[max((v for v in versions if v <= since), default=min(versions))]
            if base + suffix not in symbols:
                code.append(per_thread_variant(base + suffix, base))
                symbols.append(base + suffix)
            rows.append(f'{{"{name}", {since}, 1, {base}{suffix}}},')

    errors = re.findall(r"^\s+(CUDA_\w+)\s*=\s*(\d+)", (include / "cuda.h").read_text(), re.M)
    errors = [(n, c) for n, c in errors if n.startswith("CUDA_ERROR") or n == "CUDA_SUCCESS"]
    code += [
        '#include "driver/entry_points.h"',
        f"const int sim_driver_version = {version};",
        "const sim_entry_point sim_entry_points[] = {" + "\n".join(rows) + "{0}};",
        name_function("sim_error_name", errors),
    ]
    return code, symbols, ""


def runtime(soname, include):
    header = (include / "cuda_runtime_api.h").read_text()
    symbols = sorted({*re.findall(r"CUDARTAPI\s+(cuda\w+)\s*\(", header), *RUNTIME_EXTRAS})
    code = [stub(symbol) for symbol in symbols]
    variants = re.findall(r"#define\s+(cuda\w+)\s+__CUDART_API_(PT\w\w)", header)
    for name, suffix in sorted({*variants, ("__cudaLaunchKernel", "PTSZ")}):
        if name in symbols:
            code.append(per_thread_variant(f"{name}_{suffix.lower()}", name))
            symbols.append(f"{name}_{suffix.lower()}")
    types = (include / "driver_types.h").read_text()
    errors = re.findall(r"^\s+(cudaError\w+|cudaSuccess)\s*=\s*(\d+)", types, re.M)
    code.append(name_function("sim_error_name", errors))
    return code, symbols, soname


def main():
    kind, version, include, prefix = sys.argv[1:]
    if kind == "driver":
        code, symbols, node = driver(int(version), Path(include))
    else:
        code, symbols, node = runtime(version, Path(include))
    Path(prefix + ".c").write_text(PRELUDE + "\n".join(code) + "\n")
    exports = "".join(f"{symbol};\n" for symbol in symbols)
    Path(prefix + ".map").write_text(f"{node} {{ global:\n{exports}local: *; }};\n")


main()
