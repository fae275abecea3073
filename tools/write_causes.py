"""Prints docs/causes.md from the catalogue. Usage: write_causes.py PATH_TO_CUDAGUARD"""

import json
import re
import subprocess
import sys
import textwrap

INTRODUCTION = """\
# Causes

Every finding has one of these ids, which never change. `cudaguard explain CAUSE` prints the same.

<!-- Made by tools/write_causes.py from shim/core/report/causes.def. -->"""


def paragraph(lead: str, text: str) -> str:
    escaped = re.sub(r"([\\`*<\[$]|(?<!\w)_+|_+(?!\w))", lambda m: "\\" + "\\".join(m[1]), text)
    return textwrap.fill(lead + escaped, 100, break_on_hyphens=False, break_long_words=False)


def main(command: str) -> None:
    listing = subprocess.check_output([command, "explain", "--json", "--list"])
    print(INTRODUCTION)
    for cause in json.loads(listing)["causes"]:
        print(f"\n## {cause['cause']}")
        for lead, key in (("", "meaning"), ("**Confirm.** ", "confirm"), ("**Fix.** ", "fix")):
            print("\n" + paragraph(lead, cause[key]))


if __name__ == "__main__":
    main(sys.argv[1])
