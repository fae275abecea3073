"""The scenarios that need nothing but a GPU, real or simulated, and what each must report."""

from dataclasses import dataclass, replace

from harness import PROGRAMS, marked, run, suspected


@dataclass(frozen=True)
class Scenario:
    program: str
    name: str
    cause: str = ""  # empty for a healthy one
    certainty: str = "exact"
    mark: str = ""  # of the guilty line, where that is not the scenario's name
    wait: str = "2"
    gpus: int = 1

    def __str__(self):
        return f"{self.program}:{self.name}"

    def run(self, **options):
        arguments = [PROGRAMS / "kernels.fatbin"] if self.program == "routes" else []
        return run(
            PROGRAMS / self.program, self.name, *arguments, CUDAGUARD_WAIT=self.wait, **options
        )

    def guilty_line(self):
        source = "routes.c" if self.program == "routes" else self.program.split("-")[0] + ".cu"
        return marked(f"programs/{source}", f"guilty: {self.mark or self.name}")

    def check(self, keep=lambda result: result, **options):
        result = keep(self.run(**options))
        if not self.cause:
            unguarded = keep(self.run(guard=None, **options))
            assert "finish: cudaSuccess" in result.stdout or "first: 1" in result.stdout
            assert result == unguarded, f"{result} differs from {unguarded}"
            return
        error, guilty = result.error, self.guilty_line()
        seen = (error["cause"], error["certainty"], result.reports)
        assert seen == (self.cause, self.certainty, 1), f"{seen} in:\n{result.stderr}"
        assert guilty in suspected(error), f"{guilty} is not named in:\n{result.stderr}"


FAULTS = {
    "healthy": "",
    "assert": "assert.other",
    "checked": "assert.other",
    "wild": "fault.illegal-address",
    "misaligned": "fault.misaligned-address",
    "cooperative": "fault.illegal-address",
    "config": "fault.illegal-address",
    "big-block": "launch.configuration",
    "empty-grid": "launch.configuration",
    "tall-grid": "launch.configuration",
    "cooperative-grid": "launch.configuration",
    "cluster": "launch.configuration",
    "shared-memory": "launch.resources",
    "opt-in": "launch.resources",
    "bad-copy": "memory.bad-copy",
    "ordinal": "device.ordinal",
    "huge": "memory.huge-request",
    "fork": "init.fork",
}

ROUTES = [
    "linked",
    "dlsym",
    "dlsym-default",
    "look-up",
    "linked-look-up",
    "per-thread",
    "self-look-up",
    "old-look-up",
    "library",
]

HOLDS = [
    "host-function",
    "callback",
    "value32",
    "value64",
    "batch",
    "delay-kernel",
    "event",
    "legacy-stream",
    "graph",
]

SCENARIOS = [
    *(Scenario("faults", name, cause) for name, cause in FAULTS.items()),
    *(Scenario("routes", route, "assert.other", mark="route") for route in ROUTES),
    *(
        Scenario("concurrency", name, wait="0.2")
        for name in ("handshake", "handshake-often", "capture")
    ),
    # A wait for these would outlast the test.
    Scenario("concurrency", "communication", wait="1000"),
    Scenario("concurrency", "capture-during-wait"),
    Scenario("concurrency", "two-gpus", wait="0.2", gpus=2),
    Scenario("concurrency", "second-gpu", "fault.illegal-address", wait="0.2", gpus=2),
    Scenario("concurrency", "slow-fault", "fault.illegal-address", wait="0.05"),
    Scenario("concurrency", "behind-slow", "assert.other", wait="0.05"),
    Scenario("concurrency", "destroyed-stream", "fault.illegal-address", wait="0.05"),
    Scenario("concurrency", "capture-violation", "capture.violation"),
    Scenario("concurrency", "graph", "assert.other"),
    Scenario("concurrency", "two-threads", "fault.illegal-address", "likely"),
    Scenario("concurrency", "two-threads-assert", "assert.other"),
    Scenario("concurrency", "two-threads-helper", "assert.other", "likely"),
    *(Scenario("holds", name, wait="1000") for name in HOLDS),
    Scenario("holds", "after-hold", "fault.illegal-address", wait="1000"),
    Scenario("lifetimes", "fill", "fault.illegal-address"),
    Scenario("lifetimes", "copy", "fault.illegal-address"),
    Scenario("lifetimes", "beside-copy", "assert.other"),
    Scenario("lifetimes", "reused-graph", "assert.other", mark="other-nodes"),
    Scenario("lifetimes", "destroyed-executable", "assert.other"),
    Scenario("lifetimes", "before-release", "fault.illegal-address", wait="0.05"),
    Scenario("lifetimes", "green", "fault.illegal-address"),
]

# NVIDIA's own runtime is linked into these, so they cannot run on the simulated GPU.
STATIC_SCENARIOS = [
    replace(one, program=f"{one.program}-static")
    for one in SCENARIOS
    if one.program in ("faults", "holds")
    or one.name in ("capture", "communication", "graph", "two-threads")
]
