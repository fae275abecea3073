"""Faults while another thread keeps the GIL for 6 s, and prints how long CUDA's call took.

Usage: busy_gil.py LIBRARY
"""

import ctypes
import sys
import threading

library = ctypes.CDLL(sys.argv[1])
library.timed_fault.restype = ctypes.c_double
# PyDLL keeps the GIL during its calls.
threading.Timer(0.2, ctypes.PyDLL(None).sleep, [6]).start()
for step in range(1):  # noqa: B007
    print(library.timed_fault(600_000))
