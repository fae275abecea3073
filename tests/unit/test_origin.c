#include "unit.h"

#include "core/stack/origin.h"

#define PACKAGES "/env/lib/python3.12/site-packages/"

TEST(python_files) {
    static const struct {
        const char *file;
        cg_origin origin;
    } cases[] = {
        {"train.py", CG_USER_CODE},
        {"/home/me/torch/train.py", CG_USER_CODE},
        {PACKAGES "my_model/net.py", CG_USER_CODE},
        {PACKAGES "torch_geometric/nn.py", CG_USER_CODE},
        {"<ipython-input-3-ab>", CG_USER_CODE},
        {"/tmp/ipykernel_12/34.py", CG_USER_CODE},
        {PACKAGES "torch/nn/functional.py", CG_FRAMEWORK_CODE},
        {PACKAGES "transformers/trainer.py", CG_LIBRARY_CODE},
        {"/env/lib/python3.12/contextlib.py", CG_RUNTIME_CODE},
        {"/tmp/torchinductor_me/ab/cab.py", CG_RUNTIME_CODE},
        {"<eval_with_key>.3", CG_RUNTIME_CODE},
    };
    for (size_t i = 0; i < CG_COUNT(cases); i++)
        assert_int_equal(cg_python_origin(cases[i].file, NULL), cases[i].origin);
}

TEST(the_setting_extends_the_list) {
    assert_int_equal(cg_python_origin(PACKAGES "ours/a.py", "x, ours"), CG_LIBRARY_CODE);
    assert_int_equal(cg_python_origin("/src/lib/a.py", "/src/lib/"), CG_LIBRARY_CODE);
    assert_int_equal(cg_python_origin(PACKAGES "ours2/a.py", "ours,,"), CG_USER_CODE);
}

static cg_origin native(const char *function, const char *file, const char *module) {
    return cg_native_origin(&(cg_frame){.function = function, .file = file, .module = module},
                            NULL);
}

TEST(native_frames) {
    assert_int_equal(native("forward(at::Tensor)", "/x/op.cu", PACKAGES "ext/_C.so"), CG_USER_CODE);
    assert_int_equal(native("cudaMemoryTest()", "/x/a.cu", "/x/a.out"), CG_USER_CODE);
    assert_int_equal(native("cudaMemcpy", NULL, "/x/a.out"), CG_RUNTIME_CODE);
    assert_int_equal(native("f", "/cuda/include/cuda_runtime.h", "/x/a.out"), CG_RUNTIME_CODE);
    assert_int_equal(native("at::add", NULL, "/opt/libtorch/lib/libtorch_cuda.so"),
                     CG_FRAMEWORK_CODE);
    assert_int_equal(native("at::empty", "/t/include/ATen/ops/empty.h", "/x/e.so"),
                     CG_FRAMEWORK_CODE);
}

RUN_TESTS(T(python_files), T(the_setting_extends_the_list), T(native_frames))
