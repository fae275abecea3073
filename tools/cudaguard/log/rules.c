#include "log/rules.h"

#include "core/diagnose/errors.h"

#define MAX_RULES 768

/* Source code that is quoted in a traceback or by a compiler. */
#define IN_SOURCE_CODE "(==|!=|case|return|except) (cudaerror|cuda_error|cu[a-z]+_status)"

static const cg_rule written[] = {
#include "log/rules.def"
};

bool cg_is_always_failure(int code) {
    return cg_error_of(code)->kind != CG_KIND_HARMLESS && code != CUDA_ERROR_NOT_FOUND;
}

static cg_weight weight_of(int code) {
    const cg_error *error = cg_error_of(code);
    bool follows_others =
        code == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        (error->cause == CG_CAUSE_API_OTHER && code != CUDA_ERROR_NOT_INITIALIZED);
    return follows_others ? CG_SYMPTOM : CG_SPECIFIC;
}

const cg_rule *cg_log_rules(size_t *count) {
    static cg_rule rules[MAX_RULES];
    static size_t total;
    if (total == 0) {
        memcpy(rules, written, sizeof written);
        total = CG_COUNT(written);
        for (const cg_error_message *message = cg_error_messages; message->words; message++)
            rules[total++] = (cg_rule){CG_NO_CAUSE, weight_of(message->code), message->words,
                                       .code = message->code};
        for (int code = 1; code <= CUDA_ERROR_UNKNOWN && total + 2 <= MAX_RULES; code++)
            for (int layer = 0; layer < 2; layer++)
                if (cg_error_name(code, layer) && cg_is_always_failure(code))
                    rules[total++] =
                        (cg_rule){CG_NO_CAUSE, weight_of(code), cg_error_name(code, layer),
                                  .code = code, .unless = IN_SOURCE_CODE};
    }
    *count = total;
    return rules;
}
