"""The layer, the step, the sample and the forward line, on real PyTorch and Transformers."""

import json
import sys

import pytest
from harness import JOBS, PROGRAMS, PYTHONS, cudaguard, marked, place, run
from model_cases import MISTAKES

CLIENT = PROGRAMS / "libclient.so"


@pytest.fixture
def mistakes(torch, download):
    packages = next(download("transformers").glob("lib/python3.12/site-packages"))
    return lambda *names, **more: torch(
        JOBS / "mistakes.py", *names, PYTHONPATH=packages, OMP_NUM_THREADS=1, **more
    )


def test_each_mistake_gets_its_layer_step_index_and_advice(mistakes):
    result = mistakes(*(one.name for one in MISTAKES))
    for one in MISTAKES:
        one.check(result)


def test_the_report_and_its_stored_form(mistakes, tmp_path):
    out = tmp_path / "out"
    stderr = mistakes("long_sequence", CUDAGUARD_OUT=out).stderr
    stored = cudaguard("report", out).stdout
    for text in (
        "position 32 is past the 32 rows of transformer.wpe\n",
        " in train    epoch 1, step 2\n",
        "  layer   transformer.wpe, Embedding(32, 64)\n",
        "          | position_embeds = self.wpe(position_ids)\n",
        "input[0, 32] = 32; 8 of 40 out of range;",
        "The input has 40 tokens, and this model has positions for 32.",
    ):
        assert text in stderr and text in stored
    (written,) = json.loads(next(out.glob("*.json")).read_text())["findings"]
    assert json.loads(cudaguard("report", "--format", "json", out).stdout)["findings"] == [written]


def test_trace_mode_does_not_describe_a_later_step(mistakes):
    error = mistakes("added_token", CUDAGUARD_MODE="trace").error
    assert "layer" not in error and "counters" not in error


def test_lightnings_own_counters(torch):
    error = torch(JOBS / "under_lightning.py").error
    assert error["counters"] == {"epoch": 0, "batch_idx": 1}
    assert (error["layer"]["type"], error["evidence"]["index"]) == ("Classifier", [2])


@pytest.mark.parametrize("version", PYTHONS)
def test_only_running_loops_count_and_none_of_the_users_code_runs(download, version):
    result = run(download(f"python-{version}") / "bin/python", JOBS / "counters.py", CLIENT)
    assert result.error["counters"] == {"epoch": 3, "global_step": 40, "batch_number": 2}
    assert "user code ran" not in result.stdout and result.stdout.endswith("done\n")


def test_a_model_is_read_without_running_its_code(torch):
    job = """
import torch
armed = []
class Loud(torch.nn.Module):
    def __getattribute__(self, name):
        if armed:
            print("user code ran")
        return super().__getattribute__(name)
    def forward(self, table, ids, subclassed):
        armed.append(True)
        return torch.embedding(table, ids)
class Subclass(torch.Tensor):
    @classmethod
    def __torch_function__(cls, *arguments):
        print("user code ran")
model = Loud()
model.forward(torch.zeros(3, 4).cuda(), torch.tensor([[0, 7]]).cuda(), Subclass())
"""
    result = torch("-c", job)
    assert result.error["layer"] == {"name": "model", "type": "Loud"}
    assert (result.error["evidence"]["shape"], result.stdout) == ([1, 2], "")


def test_the_call_returns_although_another_thread_keeps_the_gil():
    result = run(sys.executable, JOBS / "busy_gil.py", CLIENT)
    # Half a second is expected. A wait for the GIL would take over five.
    assert float(result.stdout.split()[-1]) < 3
    assert result.status == 0 and "counters" not in result.error


def test_a_call_that_keeps_the_gil_is_still_reported():
    job = f"import ctypes\nfor step in range(1): ctypes.PyDLL('{CLIENT}').fault()"
    result = run(sys.executable, "-c", job)
    assert result.status == 0 and "counters" not in result.error


@pytest.mark.parametrize("build", ["torch", "torch-conda"])
@pytest.mark.parametrize(("case", "kernel"), [("op", "tanh_backward"), ("custom", "cos_kernel")])
def test_the_forward_line_of_a_fault_in_backward(torch, build, case, kernel):
    error = torch(JOBS / "forward_lines.py", case, build=build, SIMGPU_FAULT=f"{kernel}:700").error
    assert place(error["forward_site"]) == marked("jobs/forward_lines.py", case)
    assert error["counters"] == {"step": 2}


@pytest.mark.parametrize(
    ("build", "case", "kernel"),
    [("torch", "view", "reduce_kernel"), ("torch-1.10", "op", "tanh_backward")],
)
def test_no_forward_line_is_guessed(torch, build, case, kernel):
    error = torch(JOBS / "forward_lines.py", case, build=build, SIMGPU_FAULT=f"{kernel}:700").error
    assert place(error["site"]) == marked("jobs/forward_lines.py", "backward")
    assert "forward_site" not in error


@pytest.mark.parametrize("case", ["embedding", "dynamic", "subscript", "loss", "computed"])
def test_the_value_in_a_compiled_kernel(torch, case):
    error = torch(JOBS / "compiled_values.py", case, SIMGPU_FAULT="triton_:710").error
    evidence = error["evidence"]
    assert ("TORCH_COMPILE_DISABLE=1" in error["fixes"][-1]) == (case == "computed")
    figures = [evidence.get(key) for key in ("value", "position", "count", "bad_count", "limit")]
    assert figures == ([None] * 4 if case == "computed" else [123, 13, 24, 1]) + [100]


SAMPLE = """
import torch
def sample(logits, temperature):
    return torch.multinomial((logits / temperature).softmax(-1), 1)
"""


@pytest.mark.parametrize(
    ("code", "cause", "advice"),
    [
        ("sample(torch.ones(2, 5).cuda(), 0)", "probability-invalid", "The temperature is 0"),
        ("sample(torch.ones(2, 5).half().cuda(), 1)", "probability-invalid", "uses float16"),
        (
            "one = torch.ones(1).cuda(); one.clone().index_put_((one.long(),), one, True)",
            "index-range",
            "smallest and largest index",
        ),
    ],
)
def test_an_assertion_on_a_boolean_is_known_by_its_op(torch, code, cause, advice):
    error = torch("-c", SAMPLE + code, SIMGPU_FAULT="_assert_async:710").error
    assert error["cause"] == f"assert.{cause}" and advice in error["fixes"][0]


def test_a_native_program_gets_no_advice_about_pytorch():
    result = run(PROGRAMS / "faults", "fill")
    assert result.error["cause"] == "memory.exhausted" and "torch" not in result.stderr.lower()
