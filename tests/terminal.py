"""An interactive bash on a pty, to type at."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

from harness import clean_environment


class Terminal:
    def __enter__(self):
        self.keyboard, device = pty.openpty()
        self.unread = ""
        self.resize(rows=24, columns=1000)
        self.shell = subprocess.Popen(
            # A CI runner may have left signals ignored, and bash would pass that on.
            ["setsid", "--ctty", "env", "--default-signal", "bash", "--norc", "-i"],
            env={**clean_environment(), "PS1": "ready> ", "TERM": "dumb", "HISTFILE": ""},
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)
        self.type("", expect="ready> ")
        return self

    def __exit__(self, *_):
        os.close(self.keyboard)
        self.shell.wait(30)

    def resize(self, rows, columns):
        fcntl.ioctl(self.keyboard, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys, expect):
        os.write(self.keyboard, keys.encode())
        deadline = time.monotonic() + 30
        while not (match := re.search(expect, self.unread, re.S)):
            left = deadline - time.monotonic()
            has_output = left > 0 and select.select([self.keyboard], [], [], left)[0]
            assert has_output, f"{expect}: {self.unread[-2000:]!r}"
            self.unread += os.read(self.keyboard, 4096).decode(errors="replace")
        self.unread = self.unread[match.end() :]
        return match
