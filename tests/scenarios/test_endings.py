"""The ways in which a process can end, and what `run` and `report` call them."""

import pytest
from harness import PROGRAMS, run

ENDINGS = PROGRAMS / "endings"


@pytest.mark.parametrize("limit", ["unlimited", "0"])
@pytest.mark.parametrize("guard", ["preload", "run"])
def test_exit_fits_a_small_signal_stack(guard, limit):
    """With no room for files, the hook takes its longest path."""
    result = run("sh", "-c", f"ulimit -f {limit}; exec {ENDINGS} small-stack", guard=guard)
    assert (result.status, result.findings) == (42, [])
    assert int(result.stdout) <= 1024
