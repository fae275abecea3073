#include "core/pytorch/index_advice.h"

#include <inttypes.h>

#include "core/report/names.h"

#define IGNORED_LABEL (-100)
#define MAX_POSITION_OFFSET 2 /* RoBERTa and BART count positions from 2 */

void cg_explain_labels(const cg_facts *facts, cg_finding *finding) {
    const cg_values *labels = &facts->values;
    int64_t value = (int64_t)labels->value;
    int64_t largest = (int64_t)labels->largest;
    int64_t classes = labels->limit;
    cg_add_number(finding, "ignore_index", labels->ignored);
    cg_set_headline(finding, "label %" PRId64 " is out of range for %" PRId64 " class%s", value,
                    classes, classes == 1 ? "" : "es");
    cg_add_fix(finding, "Labels must lie in 0..%" PRId64 ", or equal ignore_index (%" PRId64 ").",
               classes - 1, labels->ignored);
    if (labels->all_bad_equal && (value == -1 || value == -100 || (value == 255 && classes < 255)))
        cg_add_fix(finding,
                   "If %" PRId64 " marks what should not count, pass ignore_index=%" PRId64
                   " to the loss.",
                   value, value);
    else if (classes == 1)
        cg_add_fix(
            finding,
            "The model has one output. For two classes, give it two, or use BCEWithLogitsLoss.");
    else if (labels->smallest >= 1 && largest == classes)
        cg_add_fix(finding,
                   "Yours run from %" PRId64 " to %" PRId64 ": if they count from 1, subtract 1.",
                   (int64_t)labels->smallest, largest);
    else if (largest >= classes && largest < INT32_MAX)
        cg_add_fix(finding,
                   "If label %" PRId64 " is a real class, the model's last layer needs %" PRId64
                   " outputs%s.",
                   largest, largest + 1,
                   facts->model.in_transformers
                       ? ": set num_labels, or for a language model call resize_token_embeddings"
                       : "");
    if (labels->all_bad_equal && value == 255 && classes <= 2)
        cg_add_fix(finding,
                   "If the labels are a black and white image, divide them by 255 instead.");
}

typedef enum { OF_UNKNOWN, OF_POSITIONS, OF_TOKEN_TYPES, OF_TOKENS } table_kind;

static table_kind kind_of_table(const cg_facts *facts) {
    static const char *const positions[] = {"wpe", "position", "pos_", "_pos", "posemb", NULL};
    static const char *const types[] = {"token_type", "segment", NULL};
    static const char *const tokens[] = {"wte", "word", "tok", "vocab", "shared", NULL};
    const char *path = facts->model.layer_name ? facts->model.layer_name : "";
    cg_name name;
    cg_normalize_text(strrchr(path, '.') ? strrchr(path, '.') + 1 : path, name.text,
                      sizeof name.text);
    const cg_values *values = &facts->values;
    bool counts_up = values->count >= 8 && values->successors * 10 >= values->count * 8 &&
                     values->smallest >= 0 && values->smallest <= MAX_POSITION_OFFSET;
    return cg_any(cg_contains, name.text, types)    ? OF_TOKEN_TYPES
           : cg_any(cg_contains, name.text, tokens) ? OF_TOKENS
           : cg_any(cg_contains, name.text, positions) &&
                   (counts_up || facts->model.in_transformers)
               ? OF_POSITIONS
               : OF_UNKNOWN;
}

static void advise_on_positions(const cg_facts *facts, cg_finding *finding) {
    const cg_values *positions = &facts->values;
    int64_t first = (int64_t)positions->smallest;
    if (first > MAX_POSITION_OFFSET) {
        cg_add_fix(finding,
                   "The text has outgrown this model's positions. The prompt and the new tokens "
                   "must fit together: shorten the prompt, or generate fewer (max_new_tokens).");
        return;
    }
    /* Padding may have a position of its own, below that of the first token. */
    first = first > 0 ? MAX_POSITION_OFFSET : 0;
    int64_t room = positions->limit - first;
    cg_add_fix(finding,
               "The input has %" PRId64 " tokens, and this model has positions for %" PRId64 ".",
               (int64_t)positions->largest + 1 - first, room);
    if (facts->model.in_transformers)
        cg_add_fix(finding, "Truncate it: tokenizer(text, truncation=True, max_length=%" PRId64 ")",
                   room);
    else
        cg_add_fix(finding, "Truncate it, or give the table of positions more rows.");
}

static void advise_on_table(const cg_facts *facts, table_kind kind, cg_finding *finding) {
    int64_t rows = (int64_t)facts->values.largest + 1;
    bool in_transformers = facts->model.in_transformers;
    if (kind == OF_POSITIONS)
        advise_on_positions(facts, finding);
    else if (kind == OF_TOKEN_TYPES)
        cg_add_fix(finding,
                   "This model knows %" PRId64
                   " token type%s. Leave out token_type_ids, or use the "
                   "tokenizer that belongs to this model.",
                   facts->values.limit, cg_plural((uint64_t)facts->values.limit));
    else if (kind == OF_TOKENS && in_transformers)
        cg_add_fix(finding,
                   "The tokenizer has more tokens than the model. If you added some, such as a "
                   "padding token, call model.resize_token_embeddings(len(tokenizer)). Otherwise "
                   "use the tokenizer that belongs to this model.");
    else
        cg_add_fix(finding,
                   "The embedding needs at least %" PRId64
                   " rows: the largest index plus 1, not the number of different ones.%s",
                   rows,
                   kind == OF_TOKENS
                       ? ""
                       : " If these are positions, the sequence is too long for the model.");
}

static void explain_embedding(const cg_facts *facts, cg_finding *finding) {
    static const char *const nouns[] = {"index", "position", "token type", "token"};
    const cg_values *indices = &facts->values;
    int64_t value = (int64_t)indices->value;
    table_kind kind = kind_of_table(facts);
    const char *layer = facts->model.layer_sizes ? facts->model.layer_name : NULL;
    if (layer)
        cg_set_headline(finding, "%s %" PRId64 " is %s the %" PRId64 " row%s of %s", nouns[kind],
                        value, value < 0 ? "outside" : "past", indices->limit,
                        cg_plural((uint64_t)indices->limit), layer);
    else
        cg_set_headline(finding,
                        "index %" PRId64 " is out of range for an embedding of %" PRId64 " rows",
                        value, indices->limit);
    if (indices->smallest == IGNORED_LABEL)
        cg_add_fix(finding,
                   "-100 marks labels to ignore, so labels have reached the model as its input. "
                   "Put -100 only into a copy: labels = input_ids.clone().");
    else if (indices->smallest < 0)
        cg_add_fix(finding,
                   "An embedding does not count from the end. If %" PRId64
                   " marks padding, pad with "
                   "an id from 0 to %" PRId64 " instead, and mask those places.",
                   (int64_t)indices->smallest, indices->limit - 1);
    if (indices->largest >= INT32_MAX)
        cg_add_fix(finding, "So large an index is no row's number. Look for a hash, a raw id, or a "
                            "NaN that was cast to an integer.");
    else if (indices->largest >= (cg_value)indices->limit)
        advise_on_table(facts, kind, finding);
}

void cg_explain_indices(const cg_facts *facts, cg_finding *finding) {
    const cg_values *indices = &facts->values;
    if (cg_is_embedding(facts)) {
        explain_embedding(facts, finding);
        return;
    }
    int64_t size = indices->limit;
    cg_set_headline(finding, "index %" PRId64 " is out of range for a dimension of size %" PRId64,
                    (int64_t)indices->value, size);
    cg_add_fix(finding, "Indices must lie in %" PRId64 "..%" PRId64 ".",
               indices->may_be_negative ? -size : 0, size - 1);
    if (indices->smallest < 0 && !indices->may_be_negative)
        cg_add_fix(finding,
                   "This op does not count from the end. If %" PRId64
                   " marks padding, replace it first.",
                   (int64_t)indices->smallest);
}
