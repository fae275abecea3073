#include "core/pytorch/compiled.h"

#include "core/stack/python_source.h"

#define NODES_COMMENT "Source Nodes: ["
#define MAX_LINES_TO_COMMENT 50

static const char *const graph_files[] = {"torch/_inductor/", "torch/_functorch/",
                                          "torch/fx/graph_module.py", "<eval_with_key>", NULL};
/* Inductor's kernels check the indices of these ops. */
static const char *const indexing_ops[] = {"gather", "index", "embedding", "scatter", NULL};

static bool is_dynamo_wrapper(const cg_frame *frame) {
    return cg_ends_with(frame->file, "torch/_dynamo/eval_frame.py");
}

/* One wrapper enters the compiled function, and a second, inside it, enters the graph. With both
 * inside the user's frame, the compiled function is someone else's. */
bool cg_runs_compiled_graph(const cg_stack *stack, const cg_frame *user) {
    size_t index = 0;
    size_t wrappers = 0;
    bool has_graph = false;
    for (; index < stack->count && &stack->frames[index] != user; index++) {
        wrappers += is_dynamo_wrapper(&stack->frames[index]);
        has_graph |= cg_any(cg_contains, stack->frames[index].file, graph_files);
    }
    bool is_wrapped = false;
    for (; index < stack->count; index++)
        is_wrapped |= is_dynamo_wrapper(&stack->frames[index]);
    return has_graph && is_wrapped && wrappers < 2;
}

/* After a graph break, the rest of f runs as torch_dynamo_resume_in_f_at_LINE. */
static const char *original_name(cg_arena *arena, const char *function) {
    static const char prefix[] = "torch_dynamo_resume_in_";
    char *name = cg_arena_copy(arena, function);
    while (cg_starts_with(name, prefix)) {
        name += strlen(prefix);
        char *line = strrchr(name, '_');
        if (line && line - name >= 3 && cg_starts_with(line - 3, "_at_"))
            line[-3] = '\0';
    }
    return name;
}

/* Inductor writes the names of a kernel's nodes in a comment before its call. */
static char *read_node_names(cg_arena *arena, const cg_stack *stack, const cg_frame *user,
                             cg_source *generated) {
    for (const cg_frame *frame = stack->frames; frame + 1 < user; frame++) {
        if (!cg_is_generated_call(frame))
            continue;
        *generated = cg_read_source(arena, frame->file);
        for (int line = frame->line; line > frame->line - MAX_LINES_TO_COMMENT; line--) {
            const char *names = strstr(cg_line_of(generated, line), NODES_COMMENT);
            if (names) {
                names += strlen(NODES_COMMENT);
                return cg_arena_copy_part(arena, names, strcspn(names, "]"));
            }
        }
    }
    return NULL;
}

/* Other comments say what each node became: "#   loss => gather, neg". */
static bool is_indexing_node(cg_arena *arena, const cg_source *generated, const char *node) {
    const char *start = cg_arena_printf(arena, "#   %s => ", node);
    for (int i = 0; start && i < generated->count; i++)
        if (cg_starts_with(generated->lines[i], start) &&
            cg_any(cg_contains, generated->lines[i] + strlen(start), indexing_ops))
            return true;
    return false;
}

/* A node is named after the variable that it is assigned to, or else after the function that made
 * it. A name that is taken gets a number. */
static void add_lines_of_node(cg_arena *arena, const cg_python_body *body, const char *node,
                              cg_frame frame, cg_candidates *lines) {
    const char *number = strrchr(node, '_');
    bool is_numbered = number && number[1] && !number[1 + strspn(number + 1, "0123456789")];
    const char *stem =
        is_numbered ? cg_arena_copy_part(arena, node, (size_t)(number - node)) : node;
    for (size_t i = 0; stem && i < body->count; i++) {
        const char *code = body->statements[i].code;
        frame.line = body->statements[i].line;
        if (cg_assigns_or_calls(code, node) || cg_assigns_or_calls(code, stem))
            cg_add_candidate(lines, frame);
    }
}

static void add_lines_of_kernel(cg_arena *arena, const cg_stack *stack, const cg_frame *user,
                                const cg_python_body *body, cg_candidates *lines) {
    cg_source generated = {0};
    char *names = read_node_names(arena, stack, user, &generated);
    cg_candidates others = {0};
    for (const char *node; (node = strsep(&names, ", "));)
        if (*node)
            add_lines_of_node(arena, body, node, *user,
                              is_indexing_node(arena, &generated, node) ? lines : &others);
    for (size_t i = 0; i < others.count; i++)
        cg_add_candidate(lines, others.lines[i]);
}

bool cg_find_compiled_lines(const cg_stack *stack, const cg_frame *user, cg_candidates *lines) {
    cg_arena scratch = {0};
    cg_python_body body = cg_read_python_body(&scratch, user->file, user->line,
                                              original_name(&scratch, user->function));
    if (body.count == 1) {
        cg_frame only = *user;
        only.line = body.statements[0].line;
        cg_add_candidate(lines, only);
    } else if (body.count) {
        add_lines_of_kernel(&scratch, stack, user, &body, lines);
    }
    cg_arena_free(&scratch);
    return body.count == 1;
}
