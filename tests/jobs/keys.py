"""Reads one key in the way of a curses program, of `more`, or of `less`."""

import curses
import os
import sys
import tty

if sys.argv[1] == "curses":
    screen = curses.initscr()
    curses.cbreak()
    curses.noecho()
    screen.addstr("press")
    key = screen.getch()
    curses.endwin()
    print("got", key)
    print(input() * 2)
else:
    keyboard = 2 if sys.argv[1] == "stderr" else os.open(os.ttyname(2), os.O_RDONLY)
    tty.setcbreak(keyboard)
    print("press", flush=True)
    print("got", os.read(keyboard, 1)[0])
