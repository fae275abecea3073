"""Fat binaries that hold LTO-IR."""

import json

import pytest
from harness import PROGRAMS, cudaguard


@pytest.mark.parametrize(
    ("name", "sass", "gpu", "coverage"),
    [
        ("lto", [], "8.6", "uncertain"),
        ("lto", [], "9.0", "uncertain"),
        ("lto", [], "7.5", "fails"),
        ("lto-beside-sass", ["sm_75"], "8.6", "uncertain"),
        ("lto-beside-sass", ["sm_75"], "7.5", "runs"),
    ],
)
def test_lto_ir_is_code_that_needs_linking(name, sass, gpu, coverage):
    result = cudaguard("inspect", "--json", "--gpu", gpu, PROGRAMS / f"{name}.fatbin")
    (file,) = json.loads(result.stdout)["files"]
    assert (file["sass"], file["lto"], file["coverage"]) == (sass, ["lto_86"], coverage)
    assert result.status == (coverage == "fails")
    assert ("once it is linked" in result.stdout) == (coverage == "uncertain")


def test_lto_ir_is_listed():
    assert cudaguard("inspect", PROGRAMS / "lto.fatbin").stdout.endswith("\n  lto     lto_86\n")
