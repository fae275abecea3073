"""The command's options, as its help, its man page and its completion give them."""

import re
import shlex
import subprocess

import pytest
from harness import COMMAND, ROOT, cudaguard, run

SUBCOMMANDS = ["run", "report", "attach", "explain", "doctor", "inspect", "env", "jupyter"]


def test_the_man_page_has_every_command_and_option():
    page = run(
        "man",
        "--warnings",
        "-l",
        ROOT / "tools/packaging/cudaguard.1",
        guard=None,
        LC_ALL="C",
        MANWIDTH=200,
    )
    assert (page.status, page.stderr) == (0, "")
    assert set(re.findall(r"^  ([a-z]+) ", cudaguard("--help").stdout, re.M)) == set(SUBCOMMANDS)
    for name in SUBCOMMANDS:
        options = re.findall(r"--[a-z][a-z-]*", cudaguard(name, "--help").stdout)
        assert options and all(word in page.stdout for word in [f"cudaguard {name}", *options])


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("r", ["run", "report"]),
        ("run --s", ["--sync-after", "--strict"]),
        ("run --strict --mode t", ["trace"]),
        ("run --mode sync sha256su", ["sha256sum"]),
        ("run python --m", []),
        ("report --format j", ["json", "junit"]),
        ("explain --j", ["--json"]),
        ("explain launch.h", ["launch.hang"]),
    ],
)
def test_bash_completion(typed, offered):
    words = shlex.join([str(COMMAND), *typed.split()])
    script = f"""source {ROOT}/tools/packaging/completion.bash
        COMP_WORDS=({words}); COMP_CWORD={len(typed.split())}
        _cudaguard {COMMAND}; echo "${{COMPREPLY[@]}}" """
    output = subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout
    assert set(output.split()) == set(offered)
