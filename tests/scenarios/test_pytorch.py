"""Unmodified CUDA builds of PyTorch, and its companions, on the simulated GPU."""

import re

import pytest
from harness import JOBS, PROGRAMS, marked, place

BUILDS = ["torch", "torch-1.6"]
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}


def guilty(job):
    return marked(f"jobs/{job}", "guilty")


def traceback_line(result, job):
    return int(re.findall(rf'{job}", line (\d+)', result.stderr)[-1])


@pytest.mark.parametrize("build", BUILDS)
def test_a_bad_label(torch, build):
    _, line = guilty("train.py")
    assert traceback_line(torch(JOBS / "train.py", build=build, guard=None), "train.py") > line

    result = torch(JOBS / "train.py", build=build)
    assert (result.error["cause"], result.error["certainty"]) == ("assert.class-index", "exact")
    assert (place(result.error["site"]), result.reports) == (guilty("train.py"), 1)
    assert (result.status, traceback_line(result, "train.py")) == (1, line)
    assert "device-side assert triggered" in result.stderr
    assert any("nll_loss" in one.get("function", "") for one in result.error["stacks"]["native"])


@pytest.mark.parametrize("build", BUILDS)
def test_a_healthy_job_is_untouched(torch, build):
    results = [
        torch(JOBS / "train.py", "healthy", build=build, guard=guard)
        for guard in (None, "preload", "run")
    ]
    assert results[0].status == 0 and results[0].stderr.endswith("trained\n")
    assert results[0] == results[1] == results[2].without_count()


def test_without_the_assertions_text_the_kernel_decides(torch):
    error = torch(JOBS / "train.py", SIMGPU_ASSERT_ROUTE="unseen").error
    assert (error["cause"], place(error["site"])) == ("assert.class-index", guilty("train.py"))


def test_a_gpu_that_the_build_has_no_code_for(torch):
    result = torch(JOBS / "no_image.py", SIMGPU_GPUS="GeForce GTX 1080:6.1:8192")
    assert result.error["cause"].startswith("image.")
    assert place(result.error["site"]) == guilty("no_image.py")
    assert re.search(r"GeForce GTX 1080.*6\.1", result.error["headline"])


@pytest.mark.parametrize(
    ("build", "settings"),
    [
        ("torch", {}),
        ("torch", EXPANDABLE),
        ("torch", {**EXPANDABLE, "SIMGPU_RUNTIME_ROUTE": "unseen"}),
        ("torch-1.6", {}),
    ],
)
def test_a_real_out_of_memory(torch, build, settings):
    result = torch(JOBS / "memory.py", "exhausted", build=build, **settings)
    assert result.error["cause"].startswith("memory.")
    assert (place(result.error["site"]), result.reports) == (guilty("memory.py"), 1)
    assert result.error["api"] == ("cuMemCreate" if settings else "cudaMalloc")


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("guard", ["preload", "run"])
def test_an_out_of_memory_that_pytorch_cures(torch, build, guard):
    result = torch(JOBS / "memory.py", "cured", build=build, guard=guard)
    assert (result.stdout, result.status, result.findings) == ("retries: 1\n", 1, [])
    assert not re.search(r"cudaguard: (?!warning: watched no launches, although)", result.stderr)


def test_an_out_of_memory_that_the_script_handles(torch):
    result = torch(JOBS / "memory.py", "caught")
    assert (result.status, [one["severity"] for one in result.findings]) == (1, ["note"])
    assert "cudaguard:" not in result.stderr


@pytest.mark.parametrize("build", BUILDS)
def test_a_fault_on_an_autograd_thread(torch, build):
    fault = {"SIMGPU_FAULT": "updateGradInput:710"} if build == "torch-1.6" else {}
    result = torch(JOBS / "backward.py", build=build, **fault)
    assert place(result.error["site"]) == guilty("backward.py")
    assert result.error["evidence"]["backward_op"].startswith("NllLossBackward")
    assert result.error["stacks"]["python"] == []
    assert "the thread that waits in backward()" in result.stderr


def test_under_lightning(torch):
    error = torch(JOBS / "under_lightning.py").error
    assert (error["cause"], place(error["site"])) == (
        "assert.class-index",
        guilty("under_lightning.py"),
    )


def test_under_lightning_with_no_frame_of_the_users_inside(torch):
    error = torch(
        JOBS / "under_lightning.py", "healthy", SIMGPU_FAULT="nll_loss_backward:700"
    ).error
    assert place(error["site"]) == marked("jobs/under_lightning.py", "fit")
    assert "/lightning/" in error["library_site"]["file"]


def test_a_fault_in_cublas(torch):
    error = torch(JOBS / "train.py", SIMGPU_FAULT="sgemm:700").error
    assert (error["api"], error["site"]["source"].strip()) == (
        "cuLaunchKernel",
        "logits = model(inputs)",
    )


def test_a_triton_kernel(torch):
    result = torch(JOBS / "triton_kernel.py")
    assert result.stdout == "1\n"
    assert (result.error["cause"], result.error["kernel"]) == ("fault.illegal-address", "store_one")
    assert place(result.error["site"]) == guilty("triton_kernel.py")


def test_a_compiled_function(torch):
    error = torch(JOBS / "compiled.py", SIMGPU_FAULT="nll_loss:710").error
    assert error["cause"] == "assert.index-range" and error["kernel"].startswith("triton_")
    assert (place(error["site"])[0], error["site"]["function"]) == ("compiled.py", "loss_of")
    assert error["evidence"]["limit"] == 10 and error["evidence"]["value"] == 10
    assert "nll_loss_forward" in error["evidence"]["fused_ops"]


def test_graph_capture(torch):
    result = torch(JOBS / "graph.py")
    assert result.stdout.startswith("replayed")
    assert place(result.error["site"]) == guilty("graph.py")
    assert place(result.error["capture_site"]) == marked("jobs/graph.py", "captured")
    assert "nll_loss_forward" in result.error["kernel"]


def test_nvidias_bindings(torch):
    result = torch(JOBS / "bindings.py", PROGRAMS / "kernels.fatbin")
    assert result.stdout == "CUDA_ERROR_ILLEGAL_ADDRESS\n"
    assert place(result.error["site"]) == guilty("bindings.py")
