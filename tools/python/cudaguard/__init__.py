"""Finds the line, the value and the fix behind a CUDA failure.

Importing this package guards the running process. Import it first, before torch:

    import cudaguard
    import torch

A report then appears on standard error, or in a notebook under the cell.

PYTEST_DONT_REWRITE: without this word, pytest warns if it starts after the import.
"""

import sys

if sys.hexversion < 0x03070000:
    raise ImportError("`import cudaguard` needs Python 3.7 or later. Use `cudaguard run` instead")

from . import _library, _notebook
from ._findings import Evidence, Finding, Frame, Layer, Suspect

__all__ = [
    "Evidence",
    "Finding",
    "Frame",
    "Layer",
    "Suspect",
    "findings",
    "get_mode",
    "limitation",
    "set_label",
    "set_mode",
    "version",
]


def set_mode(mode: str) -> None:
    """Switches the process to "sync", "trace" or "off", and ends any CUDAGUARD_SYNC_AFTER delay."""
    if _library.shim.cudaguard_set_mode(_library.encode(mode, "mode")) != 0:
        raise ValueError(f"the mode must be 'sync', 'trace' or 'off', not {mode!r}")


def get_mode() -> str:
    """Returns "sync", "trace" or "off"."""
    return bytes(_library.shim.cudaguard_get_mode()).decode()


def set_label(label: "str | None") -> None:
    """Attaches a label of up to 127 bytes to the reports of later CUDA calls. None removes it."""
    _library.shim.cudaguard_set_label(None if label is None else _library.encode(label, "label"))


def version() -> str:
    """Returns the version of the library that guards this process, such as "0.1.0"."""
    return bytes(_library.shim.cudaguard_version()).decode()


def findings() -> "list[Finding]":
    """Returns what has been found in this process so far: the errors, and then the notes.

    In trace mode a fault is found only once a CUDA call has returned it, so synchronise first.
    """
    return _library.read_findings(examine_notes=True)


def limitation() -> "str | None":
    """Says what cudaguard cannot see because it was imported late, or returns None."""
    return _library.limitation


def load_ipython_extension(shell: object) -> None:
    """IPython calls this for `%load_ext cudaguard`."""
    _notebook.connect()


_library.print_limitation()
_notebook.connect()
