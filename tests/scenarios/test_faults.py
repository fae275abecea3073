"""nvcc-built and plain C programs on the simulated GPU."""

import re
import signal
from dataclasses import replace

import pytest
from expectations import FAULTS, SCENARIOS, Scenario
from harness import PROGRAMS, SIM, TWO_GPUS, marked, place, run

pytestmark = pytest.mark.sanitized


def faults(name, program="faults", **options):
    return run(PROGRAMS / program, name, **options)


def guilty(name):
    return marked("programs/faults.cu", f"guilty: {name}")


@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
def test_scenario(scenario):
    scenario.check(SIMGPU_GPUS=TWO_GPUS)


@pytest.mark.parametrize(
    "scenario",
    [one for one in SCENARIOS if one.program != "routes" and one.name != "fork"],
    ids=str,
)
def test_driver_layer_alone(scenario):
    """As in a default nvcc build, but with the stand-in as the static runtime. After a fork, that
    fails without calling anything that is hooked."""
    replace(scenario, program=f"{scenario.program}-driver-only").check(SIMGPU_GPUS=TWO_GPUS)


def test_a_static_runtimes_failed_load_is_a_refused_launch():
    error = faults("wild", program="faults-driver-only", SIMGPU_GPUS="Old:6.1:4096").errors[0]
    assert (error["cause"], error["api"]) == ("image.gpu-too-old", "cuModuleLoadData")
    assert error["site"]["source"].strip() == "store_one<<<1, 1>>>(on_device({0}));"


@pytest.mark.parametrize("name", FAULTS)
def test_runtime_layer_alone(name):
    # A kernel's own limits can be asked only by the driver's handle for it.
    cause = "api.other" if name == "opt-in" else FAULTS[name]
    Scenario("faults", name, cause).check(SIMGPU_RUNTIME_ROUTE="unseen")


@pytest.mark.parametrize("name", ["assert", "wild", "big-block", "cooperative", "config"])
def test_optimised_build_with_per_thread_streams(name):
    Scenario("faults-optimised", name, FAULTS[name]).check()


@pytest.mark.parametrize("version", ["10.1", "10.2", "11.0", "12", "13"])
@pytest.mark.parametrize("route", ["unseen", "both layers"])
def test_each_runtime_version(version, route):
    result = run(PROGRAMS / f"client-{version}", SIMGPU_RUNTIME_ROUTE=route)
    assert result.stdout == "launch: 700, last error: 700\n"
    assert place(result.error["site"]) == marked("programs/runtime_client.c", "guilty: client")
    assert (result.error["api"], result.reports) == ("cudaLaunchKernel", 1)
    assert result.error["error"] == {"code": 700, "name": "cudaErrorIllegalAddress"}


def test_unguarded_the_fault_surfaces_late():
    assert faults("checked", guard=None).stdout.startswith("peek: cudaSuccess\nget: cudaSuccess\n")


@pytest.mark.parametrize("last_error", ["clears", "sticks"])
@pytest.mark.parametrize("after_fault", ["answers", "refuses"])
def test_the_program_gets_its_error_as_under_launch_blocking(last_error, after_fault):
    driver = {"SIMGPU_LAST_ERROR": last_error, "SIMGPU_AFTER_FAULT": after_fault}
    guarded = faults("checked", SIMGPU_GPUS=TWO_GPUS, **driver)
    blocking = faults("checked", guard=None, CUDA_LAUNCH_BLOCKING=1, **driver)
    assert guarded.stdout.startswith("peek: cudaErrorAssert\nget: cudaErrorAssert\n")
    assert (guarded.stdout, guarded.status) == (blocking.stdout, blocking.status)
    assert guarded.error["kernel"] == "check_positive(int const*, int)"
    assert guarded.error["evidence"]["gpu_name"] == "Simulated A"


@pytest.mark.parametrize("copies_block", [0, 1])
def test_together_with_launch_blocking(copies_block):
    Scenario("faults", "assert", "assert.other").check(
        CUDA_LAUNCH_BLOCKING=1, SIMGPU_BLOCKING_COPIES=copies_block
    )


@pytest.mark.parametrize("route", ["fprintf", "vfprintf", "fputs", "fwrite", "write", "thread"])
@pytest.mark.parametrize("flush", ["sync", "query"])
def test_assertion_text_comes_once_with_a_count(route, flush):
    result = faults("assert", SIMGPU_ASSERT_ROUTE=route, SIMGPU_ASSERT_FLUSH=flush)
    evidence = result.error["evidence"]
    assert (evidence["assertion"], evidence["threads"]) == ("values[i] > 0", 3)
    assert "  assert  values[i] > 0  (kernels.cuh:9, 3 threads)\n" in result.stderr
    assert result.stderr.count("Assertion `values[i] > 0` failed.\n") == 3  # the driver's own


@pytest.mark.parametrize(
    "setting", [{"SIMGPU_ASSERT_ROUTE": "unseen"}, {"CUDAGUARD_ASSERT_TEXT": "off"}]
)
def test_an_assertion_without_its_text(setting):
    error = faults("assert", **setting).error
    assert (error["cause"], place(error["site"])) == ("assert.unknown", guilty("assert"))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (214, "hardware"),
        (702, "timeout"),
        (715, "illegal-instruction"),
        (719, "launch-failure"),
        (714, "other"),
    ],
)
def test_other_sticky_errors(code, cause):
    error = faults("assert", SIMGPU_FAULT=f"check_positive:{code}").error
    assert (error["cause"], place(error["site"])) == (f"fault.{cause}", guilty("assert"))


def test_a_refused_launch_is_reported_once_and_left_for_the_program():
    result = faults("big-block")
    assert result.stdout == faults("big-block", guard=None).stdout
    assert result.error["headline"] == "block of 2048 threads; this GPU allows 1024"
    assert result.reports == 1


@pytest.mark.parametrize(
    ("name", "headline"),
    [
        ("empty-grid", "grid of 0: is the input empty?"),
        ("tall-grid", "grid of 70000 blocks in y; this GPU allows 65535"),
        ("opt-in", "50000 bytes of shared memory in a block; this kernel may use 49152"),
        (
            "cooperative-grid",
            "cooperative launch of 100000 blocks; this GPU can run 408 of them at once",
        ),
        ("cluster", "a cluster of (3, 1, 1) blocks does not divide the grid of (64, 1, 1)"),
        ("full-block", "block of 1024 threads; this kernel allows 512"),
    ],
)
def test_which_number_broke_which_limit(name, headline):
    assert faults(name, SIMGPU_REGISTERS=128).error["headline"] == headline


def test_a_cluster_that_is_too_large():
    evidence = faults("cluster", CLUSTER=32).error["evidence"]
    assert (evidence["value"], evidence["limit"]) == (32, 8)


def test_a_symbol_that_a_launch_does_not_find_is_an_error():
    machine = {"SIMGPU_GPUS": "Old:6.1:4096", "SIMGPU_IMAGE_ERROR_AT": "launch"}
    error = faults("wild", program="faults-optimised", SIMGPU_IMAGE_ERROR=500, **machine).errors[0]
    assert (error["error"]["code"], error["cause"]) == (500, "image.gpu-too-old")


def test_a_c_program_that_links_libunwind_has_its_line():
    error = run(PROGRAMS / "client-libunwind").error
    assert place(error["site"]) == marked("programs/runtime_client.c", "guilty: client")


def test_the_drivers_log_is_evidence():
    result = faults("shared-memory")
    assert result.error["evidence"]["driver_log"][0] == "too much shared memory"
    assert "  driver  too much shared memory\n" in result.stderr


@pytest.mark.parametrize(
    "where", [{}, {"SIMGPU_IMAGE_ERROR_AT": "function"}, {"SIMGPU_IMAGE_ERROR_AT": "launch"}]
)
def test_no_kernel_image(where):
    result = faults("wild", program="faults-no-lines", SIMGPU_GPUS="Old:6.1:4096", **where)
    error = result.errors[0]
    assert (error["cause"], error["evidence"]["sass"]) == ("image.gpu-too-old", ["sm_80"])
    assert error["evidence"]["file"] == str(PROGRAMS / "faults-no-lines")
    assert "  nvcc -gencode arch=compute_61,code=sm_61 ..." in error["fixes"]
    assert "Old" in error["headline"] and "6.1" in error["headline"]


@pytest.mark.parametrize("route", ["dlsym", "library"])
def test_names_on_a_driver_that_cannot_be_asked(route):
    old = [SIM / "cuda-12.2"]
    error = run(PROGRAMS / "routes", route, PROGRAMS / "kernels.fatbin", libraries=old).error
    assert error["kernel"] == "check_positive(int const*, int)"
    assert (error["api"], error["error"]["name"]) == ("cuLaunchKernel", "CUDA_ERROR_ASSERT")


def test_ptx_newer_than_the_driver():
    old = [SIM / "cuda-12.2"]
    error = run(PROGRAMS / "routes", "linked", PROGRAMS / "kernels.ptx", libraries=old).error
    assert error["cause"] == "image.ptx-too-new"
    assert "needs a driver for CUDA 13.2; this one is for 12.2" in error["headline"]
    assert place(error["site"]) == marked("programs/routes.c", "guilty: load")


def test_a_runtime_newer_than_the_driver():
    error = faults("count", libraries=[SIM / "cuda-12.2", SIM]).error
    assert (error["cause"], error["evidence"]["driver_cuda"]) == ("driver.too-old", "12.2")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (46, "device.busy"),
        (802, "driver.not-ready"),
        (803, "driver.mismatch"),
        (999, "driver.not-ready"),
    ],
)
def test_failed_start(code, cause):
    error = faults("count", SIMGPU_INIT_ERROR=code).error
    assert (error["cause"], place(error["site"])) == (cause, guilty("count"))


def test_probing_for_a_gpu_is_only_a_note():
    result = faults("probe", CUDA_VISIBLE_DEVICES="")
    assert (result.stderr, result.status) == ("", 0)
    assert [(one["cause"], one["severity"]) for one in result.findings] == [("device.none", "note")]


def test_a_retry_that_succeeds_drops_the_note():
    result = faults("retried")
    assert (result.status, result.stderr, result.findings) == (5, "", [])


def test_an_error_that_the_program_went_on_from_is_only_mentioned():
    result = faults("went-on")
    assert (result.status, result.errors) == (5, [])
    assert "It may not be why the job failed." in result.stderr


def test_a_failure_that_was_handled_before_is_stored_before_an_abort():
    assert place(faults("abort-later", guard="run").error["site"]) == guilty("abort-later")


def test_findings_survive_sigkill():
    result = faults("killed")
    assert (result.status, result.error["cause"]) == (-signal.SIGKILL, "fault.illegal-address")


def test_a_new_context_can_fault_again():
    causes = [error["cause"] for error in faults("twice").errors]
    assert causes == ["fault.illegal-address", "fault.misaligned-address"]


def test_errno_is_kept():
    assert faults("errno").stdout == faults("errno", guard=None).stdout == "errno: kept\n"


def test_without_debug_information_the_report_asks_for_it():
    result = faults("wild", program="faults-no-lines")
    assert result.error["site"]["function"] == "wild_pointer()"
    assert re.search(r"--> faults-no-lines\+0x[0-9a-f]+ in wild_pointer\n", result.stderr)
    assert "Compile it with -g" in result.stderr


def test_a_program_that_closes_all_descriptors_loses_no_byte(tmp_path):
    result = faults("descriptors", CUDAGUARD_LOG=tmp_path / "log")
    assert result.stdout == "".join(f"{number} before after\n" for number in range(3, 19))
    assert place(result.errors[1]["site"]) == guilty("descriptors")
