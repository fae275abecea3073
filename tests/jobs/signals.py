"""Prints the number of each signal that it gets. With "leave", it starts a process group first."""

import os
import signal
import sys

everything = signal.valid_signals()
signal.pthread_sigmask(signal.SIG_BLOCK, everything)
if "leave" in sys.argv:
    os.setpgid(0, 0)
print(os.getpid(), flush=True)
while True:
    print(signal.sigwaitinfo(everything).si_signo, flush=True)
