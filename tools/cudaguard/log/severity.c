#include "log/severity.h"

#include "log/pattern.h"

/* What comes before this in an alternative is passed over. */
#define SKIP "(*SKIP)(*FAIL)"

/* A failure's name in one of the APIs that reach a GPU. Some programs print nothing else. */
#define FAILED_STATUS                                                               \
    "\\b (NV(API|ML|JPEG|RTC)?_(\\w+_)?(ERR|ERROR|FAILED|NOT_FOUND) | OPTIX_ERROR_" \
    "| VK_ERROR_(DEVICE_LOST|OUT_OF_DEVICE) | DXGI_ERROR_DEVICE_"                   \
    "| CL_(OUT_OF_RESOURCES|MEM_OBJECT_ALLOC|BUILD_PROGRAM_FAILURE|DEVICE_NOT_))"   \
    "\\w* (?![\\w\"] | \\ *=)"

static cg_pattern gpu_words = {
    "(?<!\\S) \\S*[/\\\\] (\\w+\\.cuh?\\b | \\S*(cuda|cutlass)\\S*\\.(c|cc|cpp|h|hpp)\\b | "
    "lib(cu|nv|nccl) | nvcc | ptxas | "
    "nvidia[\\w-]*(?!\\S*/))"
    "| ((?<!\\S) (['\"(\\[]*[/~.] | \\S*[/\\\\]\\S*[/\\\\.]) \\S*"
    "  | torch\\.cuda\\.\\w+tensor | device\\ ?[=:(]\\ ?(type=)?['\"]?(cuda|gpu) | "
    "\\[(gpu|cuda)[:\\ ]?\\d+\\]"
    "  | (?<![\\w-]) (--[\\w-]+ | test_\\S+ | [\\w.]++=\\S* | \\w+\\.py\\b | "
    "(?-i:[a-z-]*gpu[a-z-]*\\d[\\w-]*))"
    ")" SKIP "| (?<![a-z]) (cuda(?!guard:\\ (?!error)) | nccl"
    "  | cu(blas|dnn|fft|sparse|solver|rand|tlass|pti|file|tensor|bin|vid)"
    "  | nv(idia|ml|rtc|cc|enc|dec|link|jpeg|rm|shmem|jitlink|switch|vm|infer)"
    "  | nv(api|cuda|cuvid|lddmkm|oglv)"
    "  | tensorrt | py(cuda|nvml) | lib(cuda|cudnn|cublas|nccl|nvidia) | geforce | fatbin | opencl"
    "  | (graphics|video)\\ (card|memory|driver) | sage_?att(n|ention) | tensor\\ cores?"
    "  | flash[-_\\ ]?(attn|attention|infer) | xformers | bitsandbytes | ptxas | optix | "
    "egl[a-z]+\\()"
    "| \\b (v?gpus?\\d? | vram | s?xid | trt | ptx | triton | cupy | cudf | cuml | sm_?\\d{2,3}a?"
    "  | [rg]tx\\ ?\\d{3,4} | (ampere|hopper|blackwell)\\ (or|and|arch\\w*)"
    "  | compute[\\ _]capability | device[\\ -](memory|kernel|side) | kernel\\ launch | "
    "\\w+\\.cuh?) \\b"
    "| (?-i: \\bcu[A-Z][a-z] | [a-z](Cuda|CUDA|Gpu|GPU) | \\bG(pu|PU)[A-Z_] | \\bgpu[A-Z]"
    "  | " FAILED_STATUS ")"};

static cg_pattern frame = {"^File\\ \\S | ^\\S+\\.py\\ in\\  | ^Cell\\ In | ^<ipython-input"};

static cg_pattern gpu_frame = {"[/\\\\] (torch[/\\\\]cuda | numba[/\\\\]cuda | "
                               "triton | flash_attn | flashinfer | xformers"
                               "| bitsandbytes | pycuda | cupy_backends | tensorrt\\w* | pynvml | "
                               "transformer_engine) [/\\\\.]"};

static cg_pattern gpu_call = {
    "\\b (\\w*_cuda | cuda | cudnn | pynvml) (?!\\.amp\\.) (\\.\\w+)+ \\("
    "| (_C\\._cuda_\\w+ | launch_kernel) \\( | ^assert\\ [^,]* \\.is_cuda"};

static cg_pattern gpu_binary = {
    "\\b (lib(cu(da|dart|dnn|blas|fft|solver|sparse)|nccl|nv(idia|infer|rtc))[\\w-]*\\.so"
    "| (nvcuda|cudnn|cublas)\\w*\\.dll)"};

static cg_pattern crash = {
    "^ (?! .* handler) .* (segmentation\\ (fault|violation) | \\bcore\\ dumped | access\\ violation"
    "  | \\b (received|caught|signal|by|with) \\W+ SIG(SEGV|ABRT|FPE)\\b | 0xc0000005)"
    "| ^aborted$ | fatal\\ python\\ error:\\ aborted"};

/* Their type does not say what went wrong, unlike that of a KeyError or a TypeError. */
static cg_pattern vague_error = {
    "(?-i: (?<![\\w.]) (RuntimeError|AssertionError|SystemError|OSError|Exception) (: | $))"};

static cg_pattern turns_to_cpu = {
    "^ (?! .* \\b(if|try)\\b) (?= .* \\b (failed | failure | error\\ "
    "(occurred|while|during|loading)"
    "  | unable\\ to\\ (init|use|load|create|start)\\w*"
    "  | (requested|specified|selected|(?<!not\\ )detected)\\b .{0,40} \\bbut) \\b)"
    ".* ((fall(s|ing)?\\ ?back|fell\\ back|(default|switch|revert)(ing|ed)) \\ (to|on) "
    "  | using | running\\ on) \\ (the\\ )? \\W?cpu\\b"
    "| \\bbut\\b .* gpu\\ (acceleration|support)\\ will\\ not\\ be"};

static cg_pattern host_error = {
    "(?-i: \\b "
    "(FileNotFound|FileExists|IsADirectory|Permission|Key|Name|Syntax|Indentation|ZeroDivision"
    "  | Unicode\\w+|JSONDecode|HTTP|URL|SSL|Connection\\w*) Error: (?! .* "
    "(/dev/nvidia|lib(cu|nv)|ptxas|\\.dll)))"
    "| has\\ no\\ attribute\\ '(cuda|gpu)' | unexpected\\ keyword\\ argument | unrecognized\\ "
    "arguments"
    "| no\\ space\\ left\\ on\\ device | disk\\ quota\\ exceeded | DefaultCPUAllocator"};

static cg_pattern launcher_error = {"Child(Failed|Process)Error | Process(Raised|Exited)Exception "
                                    "| SignalException | \\bsrun: | slurmstepd"
                                    "| exits\\ with\\ return\\ code | failed\\ \\(exitcode | "
                                    "Dist(Backend|Network|Store)Error:\\ (?!.*nccl)"
                                    "| ^(?! .* (nvcc|ptxas|nvidia-smi)) .* (returned\\ non-zero\\ "
                                    "exit | did\\ not\\ complete\\ successfully)"
                                    "| terminate\\ called"};

static cg_pattern exception = {
    "(?-i: (?<![\\w.'\"(]) (?! Error) [\\w.]*(Error(_[A-Z]\\w+)?|Exception) (\\ ?:(?!:) | $)"
    "  | \\[F\\  | ^F\\d{4}\\  | :\\ F\\  | \\bFATAL\\b)"
    "| what\\(\\): | panicked\\ at | ^panic: | check\\ failed:"
    "| \\bfatal (\\ error)?\\ *[:\\]] | level=fatal"};

static cg_pattern error_level = {"(?-i: \\b(ERROR|ERRO|CRITICAL|SEVERE|FAILED)\\b | \\[E[\\]\\ "
                                 ":\\d] | \\bE\\d{4}\\  | (^|:\\ )E\\ )"
                                 "| (?<![\\w-]) error (\\ ?[:\\]!(] | \\ "
                                 "(\\d|in|on|while|during|at|from|when|code|occurred|detected)\\b)"
                                 "| ^error\\b | level=error"};

static cg_pattern warning_level = {"(?-i: \\bWARN\\b | [a-z]Warning\\b | \\[W[\\]\\ :\\d] | "
                                   "\\bW\\d{4}\\  | (^|:\\ )W\\ ) | \\bwarning\\b"
                                   "| level=warn | \\[warn\\]"};

static cg_pattern info_level = {
    "(?-i: \\b(INFO|DEBUG|TRACE|NOTE)\\b | \\[[IDV][\\]\\ :] | \\bI\\d{4}\\  | (^|:\\ )I\\ )"
    "| \\[(info|debug)\\] | level=(info|debug) | ^(note|hint|tip):"};

static cg_pattern complaint = {"\\b (failed | failure | faulting | crashed | aborted | unable\\ to "
                               "| could\\ ?n[o']t | can\\ ?no?'?t"
                               "| stopped\\ responding | (?<!_)error) \\b | (?-i:" FAILED_STATUS
                               ")"};

static cg_pattern lack = {
    "\\b (not\\ (found|available|supported|detected|enabled|installed) | unavailable | unsupported"
    "| invalid | must\\ be | requires? | no\\ ([\\w-]+\\ ){0,2}(gpus?|devices?)) \\b"};

/* Source code, a measured error, a count of zero, and what says that it does not matter. */
static cg_pattern benign = {
    "^ (raise | except | class | def | if | elif | return | assert | case | File\\ \" | frame\\ "
    "\\#) [\\ (\"\\d]"
    "| ^ ([+$\\#]\\  | // | \\d+\\ +\\| | -*>\\ *\\d+\\  | [\\w.]+\\((?!\\):) | --\\  | "
    "checking\\ )"
    "| \\b errors?\\ *[:=]?\\ * (0\\b | -?\\d*\\.\\d | \\de- | none | no\\ error | n/a | "
    "(cuda_?)?success)"
    "| \\b (max\\w* | mean | abs\\w* | rel\\w* | squared | l[12] | top-?\\d | train\\w* | test | "
    "val\\w*) [\\ _] error \\ *[:=]?\\ *\\d"
    "| \\b (no | 0 | without) \\ (\\w+\\ ){0,2} (errors? | failures? | failed)\\b(?!:)"
    "| fail(ed|ures?) \\ *[:=]\\ * (0\\b | false) | -Werror | \\b (x?passed | skipped | xfail) \\b"
    "| \\b (ignor(ed|ing) | harmless | non-?fatal | as\\ expected | expected\\ (error|failure)) \\b"
    "| errors\\ might\\ be\\ asynchronously"};

static cg_pattern carries_on = {
    "\\b (fall(s|ing)?\\ ?back | using | use\\ (the\\ )?cpu | skip\\w* | disabl\\w+ | instead | "
    "continuing"
    "| will\\ (not\\ )?(use|be|run) | optional | without | if\\ you) \\b"};

bool cg_is_warning(const cg_line *line) {
    size_t at = cg_find_pattern(&warning_level, line);
    return at != CG_NOT_FOUND && at < cg_find_pattern(&error_level, line) &&
           at < cg_find_pattern(&exception, line);
}

cg_line_severity cg_severity_of(const cg_line *line) {
    if (cg_matches(&benign, line))
        return CG_LINE_ORDINARY;
    /* Whatever its level, the job was meant to use the GPU, and now does not. */
    if (cg_matches(&turns_to_cpu, line) && cg_mentions_gpu(line))
        return CG_LINE_EXCEPTION;
    if (cg_is_warning(line))
        return CG_LINE_WARNING;
    size_t info = cg_find_pattern(&info_level, line);
    size_t thrown = cg_find_pattern(&exception, line);
    /* A supervisor may pass its child's exception on at a level of its own. */
    if (thrown != CG_NOT_FOUND)
        return thrown < info ? CG_LINE_EXCEPTION : CG_LINE_ERROR;
    if (cg_find_pattern(&error_level, line) < info)
        return CG_LINE_ERROR;
    if (info != CG_NOT_FOUND || cg_matches(&carries_on, line))
        return CG_LINE_ORDINARY;
    return cg_matches(&complaint, line) ? CG_LINE_COMPLAINT
           : cg_matches(&lack, line)    ? CG_LINE_LACK
                                        : CG_LINE_ORDINARY;
}

bool cg_mentions_gpu(const cg_line *line) {
    return cg_matches(&gpu_words, line);
}

bool cg_is_frame(const cg_line *line) {
    return cg_matches(&frame, line);
}

bool cg_is_gpu_frame(const cg_line *line) {
    return cg_matches(&gpu_frame, line);
}

bool cg_is_gpu_call(const cg_line *line) {
    return cg_matches(&gpu_call, line);
}

bool cg_names_gpu_binary(const cg_line *line) {
    return cg_matches(&gpu_binary, line);
}

bool cg_is_crash(const cg_line *line) {
    return cg_matches(&crash, line) && !cg_matches(&benign, line);
}

bool cg_is_vague_error(const cg_line *line) {
    return cg_matches(&vague_error, line);
}

bool cg_is_host_error(const cg_line *line) {
    return cg_matches(&host_error, line);
}

bool cg_is_launcher_error(const cg_line *line) {
    return cg_matches(&launcher_error, line);
}
