#include "core/stack/user_frame.h"

#include "core/base/settings.h"
#include "core/pytorch/autograd.h"
#include "core/pytorch/compiled.h"
#include "core/report/names.h"
#include "core/stack/dwarf.h"
#include "core/stack/merged_calls.h"
#include "core/stack/origin.h"
#include "core/stack/python.h"
#include "core/stack/symbols.h"
#include "core/stack/tail_calls.h"

#define FRAMEWORK_ROWS 3

typedef struct {
    const cg_frame *user;      /* the innermost of the user's frames */
    const cg_frame *library;   /* the innermost library frame that it called */
    const cg_frame *framework; /* the innermost framework frame */
} picks;

static bool wants_lines(const char *module) {
    return cg_module_origin(module, cg_get_settings()->frameworks) != CG_RUNTIME_CODE;
}

static cg_stack copy_stack(cg_arena *arena, const cg_stack *stack) {
    cg_stack copy = {cg_arena_alloc(arena, stack->count * sizeof(cg_frame)), 0};
    for (; copy.frames && copy.count < stack->count; copy.count++) {
        const cg_frame *frame = &stack->frames[copy.count];
        copy.frames[copy.count] = (cg_frame){.function = cg_arena_copy(arena, frame->function),
                                             .file = cg_arena_copy(arena, frame->file),
                                             .line = frame->line};
    }
    return copy;
}

/* "<string>" is generated code, unless nothing else called it, as under `python -c`. */
static bool is_command_line_program(const cg_stack *stack, size_t index) {
    for (size_t i = index; i < stack->count; i++)
        if (!cg_equal(stack->frames[i].file, "<string>"))
            return false;
    return true;
}

static picks pick_python(cg_stack *stack) {
    picks found = {0};
    for (size_t i = 0; i < stack->count; i++) {
        cg_frame *frame = &stack->frames[i];
        cg_origin origin = cg_python_origin(frame->file, cg_get_settings()->frameworks);
        if (is_command_line_program(stack, i))
            origin = CG_USER_CODE;
        if (origin == CG_USER_CODE && !found.user)
            found.user = frame;
        if (origin == CG_LIBRARY_CODE && !found.user && !found.library)
            found.library = frame;
        if (origin == CG_FRAMEWORK_CODE && !found.framework)
            found.framework = frame;
        frame->folded = i > 0 && origin != CG_USER_CODE && frame != found.library;
    }
    return found;
}

/* nvcc gives each kernel a host function of the same name, on the line of its definition. */
static bool is_kernel_stub(const cg_stack *stack, size_t index, const char *kernel) {
    const char *function = stack->frames[index].function;
    if (kernel && cg_equal(function, kernel))
        return true;
    /* An inlined stub may be known by its plain name only, which the stub that it calls contains.
     */
    const char *callee = index > 0 ? stack->frames[index - 1].function : NULL;
    cg_name name = cg_plain_name(function);
    bool callee_is_kernel = index > 0 && kernel && cg_equal(callee, kernel);
    return !callee_is_kernel && cg_is_launch_stub(callee) && name.text[0] &&
           (kernel ? cg_equal(name.text, cg_plain_name(kernel).text)
                   : cg_contains(cg_plain_name(callee).text, name.text));
}

/* Prefers a frame with a line: an unnamed one may belong to a static runtime. */
static const cg_frame *pick_native(cg_stack *stack, const char *kernel) {
    const cg_frame *with_line = NULL;
    const cg_frame *with_name = NULL;
    const cg_frame *any = NULL;
    size_t framework_rows = 0;
    bool in_interpreter = false;
    cg_name last_shown = {""};
    for (size_t i = 0; i < stack->count; i++) {
        cg_frame *frame = &stack->frames[i];
        in_interpreter |= cg_starts_with(frame->function, "_PyEval_EvalFrame");
        cg_origin origin = in_interpreter || is_kernel_stub(stack, i, kernel)
                               ? CG_RUNTIME_CODE
                               : cg_native_origin(frame, cg_get_settings()->frameworks);
        cg_name name = cg_qualified_name(frame->function);
        if (origin == CG_USER_CODE) {
            with_line = !with_line && frame->file ? frame : with_line;
            with_name = !with_name && frame->function ? frame : with_name;
            any = any ? any : frame;
        } else {
            frame->folded = origin == CG_RUNTIME_CODE || framework_rows == FRAMEWORK_ROWS ||
                            !name.text[0] || cg_equal(name.text, last_shown.text) ||
                            cg_ends_with(name.text, "operator()") ||
                            cg_is_dispatcher_function(name.text);
            framework_rows += !frame->folded;
        }
        last_shown = frame->folded ? last_shown : name;
    }
    return with_line ? with_line : with_name ? with_name : any;
}

/* Where frames may be missing: after the outermost launch stub, or else before the first frame. */
static size_t place_of_tail_call(const cg_finding *finding, const cg_frame *user) {
    const cg_stack *stack = &finding->native;
    size_t place = 0;
    for (size_t i = 0; i + 1 < stack->count && &stack->frames[i] != user; i++)
        if (cg_is_launch_stub(stack->frames[i].function) ||
            is_kernel_stub(stack, i, finding->kernel))
            place = i + 1;
    return place;
}

static cg_tail_calls find_tail_calls(cg_finding *finding, const cg_frame *user, size_t place) {
    const cg_frame *caller = &finding->native.frames[place];
    if (place == 0)
        return user ? (cg_tail_calls){0}
                    : cg_find_jumps_to_api(&finding->arena, finding->api, caller);
    const cg_frame *stub = caller - 1;
    bool is_inlined = stub->offset == caller->offset && stub->module == caller->module;
    return is_inlined || !stub->file
               ? (cg_tail_calls){0}
               : cg_find_jumps_to_stub(&finding->arena, stub, caller, finding->kernel);
}

static cg_stack insert_frames(cg_arena *arena, cg_stack stack, size_t place, cg_stack frames) {
    cg_frame *all = cg_arena_alloc(arena, (stack.count + frames.count) * sizeof *all);
    if (!all)
        return (cg_stack){0};
    memcpy(all, stack.frames, place * sizeof *all);
    memcpy(all + place, frames.frames, frames.count * sizeof *all);
    memcpy(all + place + frames.count, stack.frames + place, (stack.count - place) * sizeof *all);
    return (cg_stack){all, stack.count + frames.count};
}

/* Puts the best of the functions that may have jumped into the stack, and gives the line of each.
 * Returns whether there can be no others. */
static bool restore_tail_call(cg_finding *finding, const cg_frame **user, cg_candidates *lines) {
    const cg_stack seen = finding->native;
    size_t place = place_of_tail_call(finding, *user);
    cg_tail_calls jumps = seen.count ? find_tail_calls(finding, *user, place) : (cg_tail_calls){0};
    for (size_t i = 0; i < jumps.count; i++) {
        cg_stack whole = insert_frames(&finding->arena, seen, place, jumps.callers[i]);
        const cg_frame *line = pick_native(&whole, finding->kernel);
        if (!line || !line->file)
            continue;
        if (lines->count == 0) {
            finding->native = whole;
            *user = line;
        }
        cg_add_candidate(lines, *line);
    }
    return lines->count == 0 || jumps.is_complete;
}

/* `jumps` has the lines of the tail calls, if the site is one. */
static void check_optimised_line(cg_finding *finding, const cg_candidates *jumps,
                                 bool is_complete) {
    cg_candidates lines = {0};
    cg_add_merged_lines(&finding->arena, &finding->site, &lines);
    bool is_merged = lines.count > 1 || finding->site.line == 0;
    for (size_t i = 1; i < jumps->count; i++)
        cg_add_merged_lines(&finding->arena, &jumps->lines[i], &lines);
    if (!is_merged && lines.count == 1 && is_complete)
        return;
    cg_name_candidates(finding, &lines);
    cg_add_note(finding, "%s To see the exact line, compile the host code with -O0.",
                is_merged
                    ? "The compiler gave several lines one call, so any may have made it."
                    : "The compiler made this call a jump, which leaves no frame on the stack.");
}

static void name_compiled_line(cg_finding *finding, const cg_frame *user) {
    cg_candidates lines = {0};
    if (cg_find_compiled_lines(&finding->python, user, &lines)) {
        finding->site = cg_as_site(&finding->arena, &lines.lines[0]);
        return;
    }
    cg_name_candidates(finding, &lines);
    cg_add_note(finding, "torch.compile keeps no lines, so this may be any line of the function.");
}

/* None of the user's code ran on this thread, so the best that there is waits for it. */
static void name_waiting_line(cg_finding *finding) {
    enum { MAX_THREADS = 64 };
    cg_stack *stacks = cg_arena_alloc(&finding->arena, MAX_THREADS * sizeof *stacks);
    cg_candidates lines = {0};
    for (size_t i = stacks ? cg_python_stacks_in_wait(&finding->arena, stacks, MAX_THREADS) : 0;
         i-- > 0;) {
        const cg_frame *user = pick_python(&stacks[i]).user;
        if (user && lines.count == 0)
            finding->waiting = stacks[i];
        if (user)
            cg_add_candidate(&lines, *user);
    }
    cg_add_note(finding,
                "A worker thread made this call, and none of your code was on its stack. %s",
                lines.count ? "The line is where another thread was waiting."
                            : "Look for where that thread is given its work.");
    if (lines.count == 0)
        return;
    finding->library_site = finding->site;
    cg_name_candidates(finding, &lines);
}

static bool is_worker_thread(const cg_stack *python) {
    return python->count && cg_ends_with(python->frames[python->count - 1].file, "/threading.py");
}

static void note_missing_lines(cg_finding *finding, const cg_frame *native) {
    if (cg_dwarf_is_missing())
        cg_add_note(finding, "Install libdw (libdw1 on Debian and Ubuntu) to see C++ lines.");
    else
        cg_add_note(finding, "%s has no line information. Compile it with -g to see the C++ line.",
                    cg_base_name(native->module));
}

void cg_locate(cg_finding *finding, const cg_backtrace *backtrace, bool with_native_lines) {
    if (!backtrace)
        return;
    cg_arena *arena = &finding->arena;
    finding->python = copy_stack(arena, &backtrace->python);
    finding->native = cg_symbolize(arena, backtrace->calls, backtrace->call_count,
                                   with_native_lines ? wants_lines : NULL);
    const cg_frame *native = pick_native(&finding->native, finding->kernel);
    cg_candidates jumps = {0};
    bool knows_all_jumps = !with_native_lines || restore_tail_call(finding, &native, &jumps);
    picks python = pick_python(&finding->python);

    if (cg_is_in_backward(&finding->native)) {
        finding->waiting = copy_stack(arena, &backtrace->waiting);
        picks waiting = pick_python(&finding->waiting);
        cg_name_backward_op(finding);
        if (!python.user && waiting.user) {
            python = waiting;
            cg_note_backward_site(finding);
        }
    }
    if (native && (native->file || !python.user)) {
        finding->site = cg_as_site(arena, native);
        finding->python_site = cg_as_site(arena, python.user);
    } else {
        finding->site = cg_as_site(arena, python.user      ? python.user
                                          : python.library ? python.library
                                                           : python.framework);
    }
    if (python.user)
        finding->library_site = cg_as_site(arena, python.library);
    if (native && !native->file && with_native_lines)
        note_missing_lines(finding, native);

    if (finding->certainty == CG_CERTAINTY_UNKNOWN)
        return;
    if (native && native->file)
        check_optimised_line(finding, &jumps, knows_all_jumps);
    else if (cg_runs_compiled_graph(&finding->python, python.user))
        name_compiled_line(finding, python.user);
    else if (!python.user && is_worker_thread(&finding->python))
        name_waiting_line(finding);
}

static cg_frame python_site_of(cg_arena *arena, const cg_backtrace *backtrace,
                               bool looks_into_graph) {
    cg_arena scratch = {0};
    cg_stack copy =
        copy_stack(&scratch, backtrace->python.count ? &backtrace->python : &backtrace->waiting);
    const cg_frame *user = pick_python(&copy).user;
    cg_candidates lines = {0};
    if (looks_into_graph && cg_runs_compiled_graph(&copy, user))
        cg_find_compiled_lines(&copy, user, &lines);
    cg_frame site = cg_as_site(arena, lines.count ? &lines.lines[0] : user);
    site.function = cg_arena_copy(arena, site.function);
    site.file = cg_arena_copy(arena, site.file);
    cg_arena_free(&scratch);
    return site;
}

static const cg_code_place *find_users_call(const cg_backtrace *backtrace) {
    for (const cg_code_place *call = backtrace->calls;
         call < backtrace->calls + backtrace->call_count; call++)
        if ((call == backtrace->calls || call->identity != call[-1].identity) &&
            cg_module_origin(call->module, cg_get_settings()->frameworks) == CG_USER_CODE)
            return call;
    return NULL;
}

cg_frame cg_rough_site_of(cg_arena *arena, const cg_backtrace *backtrace) {
    if (!backtrace)
        return (cg_frame){0};
    cg_frame site = python_site_of(arena, backtrace, false);
    const cg_code_place *call = site.file ? NULL : find_users_call(backtrace);
    return call ? (cg_frame){.module = cg_arena_copy(arena, call->module), .offset = call->offset}
                : site;
}

/* Where the user has no native code on the stack, naming it would change nothing. */
static bool is_decided_by_python(const cg_backtrace *backtrace) {
    bool is_in_autograd = false;
    for (size_t i = 0; i < backtrace->call_count && backtrace->waiting.count; i++)
        is_in_autograd |= cg_module_runs_autograd(backtrace->calls[i].module);
    return (backtrace->python.count || is_in_autograd) && !find_users_call(backtrace);
}

cg_frame cg_site_of(cg_arena *arena, const cg_backtrace *backtrace, const char *kernel,
                    bool with_native_lines) {
    cg_frame rough = backtrace && is_decided_by_python(backtrace)
                         ? python_site_of(arena, backtrace, true)
                         : (cg_frame){0};
    if (rough.file)
        return rough;
    cg_finding *scratch = cg_finding_new();
    if (!scratch)
        return (cg_frame){0};
    scratch->kernel = kernel;
    cg_locate(scratch, backtrace, with_native_lines);
    cg_frame site = scratch->site;
    site.function = cg_arena_copy(arena, site.function);
    site.file = cg_arena_copy(arena, site.file);
    site.module = cg_arena_copy(arena, site.module);
    site.source = cg_arena_copy(arena, site.source);
    cg_finding_free(scratch);
    return site;
}
