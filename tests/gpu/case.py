"""One case of the check, and what it leaves on record."""

import subprocess
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

LONGEST_OUTPUT = 12000


class NotRun(Exception):
    """The machine lacks something that the case needs."""


@dataclass
class Case:
    name: str
    check: Callable  # takes the case; passes unless it raises, and may return an answer
    alone: bool = False  # it needs the whole GPU, or measures time
    runs: list = field(default_factory=list)

    def keep(self, result):
        """Puts a job's result on record, for whoever reads the file, and returns it."""
        brief = [{k: v for k, v in one.items() if k != "stacks"} for one in result.findings]
        output = {"stdout": shorten(result.stdout), "stderr": shorten(result.stderr)}
        self.runs.append({"status": result.status, **output, "findings": brief[:3]})
        return result

    def perform(self):
        start = time.monotonic()
        try:
            answer = self.check(self)
            record = {"outcome": "answered", "answer": answer} if answer else {"outcome": "passed"}
        except NotRun as lack:
            record = {"outcome": "not run", "reason": str(lack)}
        except subprocess.TimeoutExpired as expiry:
            said = ((expiry.stdout or b"") + (expiry.stderr or b"")).decode(errors="replace")
            record = {"outcome": "failed", "reason": f"timed out after saying:\n{shorten(said)}"}
        except Exception:  # no case may stop the others
            record = {"outcome": "failed", "reason": shorten(traceback.format_exc(-2))}
        return {**record, "seconds": round(time.monotonic() - start, 1), "runs": self.runs}


def shorten(text):
    half = LONGEST_OUTPUT // 2
    return text if len(text) <= LONGEST_OUTPUT else f"{text[:half]}\n[...]\n{text[-half:]}"
