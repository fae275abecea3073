"""Jobs that give CUDA a bad pointer, and what each report must say. They also run on real GPUs."""

from dataclasses import dataclass

from harness import TESTS, marked, place

ILLEGAL, MISALIGNED = "fault.illegal-address", "fault.misaligned-address"
BAD_COPY, BAD_FREE = "memory.bad-copy", "memory.bad-free"


@dataclass(frozen=True)
class BadPointer:
    name: str
    where: object  # an argument's index, or a key of the evidence
    verdict: str
    says: str  # in the headline or the advice
    cause: str = ILLEGAL

    def check(self, result, source, guilty="site"):
        """The source marks the lines "guilty", "made" and "freed", with the case's name or not."""
        error = result.error
        evidence, report = error["evidence"], result.stderr
        assert (error["cause"], error["certainty"]) == (self.cause, "exact"), report
        assert self.says in " ".join([error["headline"], *error["fixes"]]), report
        arguments = {one["index"]: one for one in evidence.get("arguments", [])}
        pointer = {**evidence, **arguments}[self.where]
        assert pointer["verdict"] == self.verdict, report
        sites = {"guilty": error[guilty]}
        if "bytes" in pointer:
            sites["made"] = pointer["allocated_site"]
        if self.verdict == "freed":
            sites["freed"] = pointer["freed_site"]
        lines = (TESTS / source).read_text().splitlines()
        for kind, site in sites.items():
            for mark in (f"{kind}: {self.name}", kind):
                if any(line.endswith((f"// {mark}", f"# {mark}")) for line in lines):
                    assert place(site) == marked(source, mark), report
                    break
        return error


FREED = "was given memory that had been freed"
IN_PROGRAM = [
    BadPointer("null", 1, "null", "blur was given a null pointer"),
    BadPointer("host", 1, "host", "Allocate it with cudaMalloc"),
    BadPointer("freed", 1, "freed", f"blur {FREED}"),
    BadPointer("worst", 2, "freed", FREED),
    BadPointer("host-and-null", 1, "host", "was given host memory"),
    BadPointer("reused", 1, "live", "although all its pointers were good"),
    BadPointer("no-sizeof", 1, "live", "multiply by the size of an element"),
    BadPointer("unchecked", 0, "live", "1073741824 threads, and its largest array, arg 0, has"),
    BadPointer("past-end", 1, "past-end", "arg 1 points just past the end"),
    *(
        BadPointer(name, 1, "freed", FREED)
        for name in ("pooled", "pinned", "managed", "unmapped", "unmangled", "packed")
    ),
    BadPointer("pitched", 0, "live", "Check where arg 1 comes from"),
    BadPointer("reset", 0, "freed", "freed all of the GPU's memory"),
    BadPointer("other-gpu", 1, "other-gpu", "ran on GPU 1, but was given memory of GPU 0"),
    BadPointer("in-struct", 0, "freed", FREED),
    BadPointer("misaligned", 1, "live", "a misaligned pointer as arg 1", MISALIGNED),
    BadPointer("wrong-direction", "destination", "host", "use cudaMemcpyDeviceToHost", BAD_COPY),
    BadPointer("long-copy", "destination", "live", "its destination has only 800 left", BAD_COPY),
    BadPointer("copy-of-freed", "source", "freed", "had been freed", BAD_COPY),
    BadPointer("long-fill", "destination", "live", "needs 4000 bytes", BAD_COPY),
    BadPointer("fill-of-variable", "destination", "host", "needs GPU memory", BAD_COPY),
    BadPointer("double-free", "pointer", "freed", "already freed at pointers.cu:", BAD_FREE),
    BadPointer("inner-free", "pointer", "live", "16 bytes into a block", BAD_FREE),
    BadPointer("host-free", "pointer", "host", "that CUDA did not allocate", BAD_FREE),
    BadPointer("pinned-free", "pointer", "live", "Use cudaFreeHost", BAD_FREE),
]
IN_EXTENSION = [
    BadPointer("deleted", 1, "freed", "does not keep a tensor alive"),
    BadPointer("null", 1, "null", "A tensor with no elements"),
    BadPointer("host", 1, "host", '.to("cuda")'),
    BadPointer("short", 1, "live", "arg 2 is 16777216, but arg 1 has room for only 1024"),
]
IN_TRITON = [
    BadPointer("deleted", 1, "freed", "does not keep a tensor alive"),
    BadPointer("null", 1, "null", "blur was given a null pointer"),
    BadPointer("host", 1, "host", "was given host memory"),
    BadPointer("overrun", 1, "live", "although all its pointers were good"),
]
