/* gcc marks the start of each statement in the line table. A call belongs to one line only if every
 * path to the call passes that line's mark. If a whole statement was merged with another, the marks
 * do not show that, so the source text is compared too. */
#include "core/stack/merged_calls.h"

#include "core/stack/call_text.h"
#include "core/stack/flow_graph.h"
#include "core/stack/removed_copies.h"

typedef struct {
    bool starts_known_line;
    bool is_reached_otherwise; /* by a path that passes no known line's start */
    bool is_visited;
} node_state;

typedef struct {
    cg_arena *arena;
    cg_debug_module module;
    const cg_frame *site;
    size_t depth; /* of the site, in inlined calls */
    cg_function function;
    cg_flow_graph graph;
    cg_line_row *rows;
    size_t row_count;
    cg_source source;
    cg_call_text call;

    node_state *states;
    cg_node **worklist;
    size_t worklist_count;
    cg_candidates known;
    bool starts_at_join; /* one of the known lines starts where paths join */
} analysis;

static node_state *state_of(const analysis *all, const cg_node *node) {
    return &all->states[node - all->graph.nodes];
}

static size_t frames_at(const analysis *all, uint64_t address, cg_frame frames[CG_MAX_INLINED]) {
    cg_frame place = {.module = all->site->module, .offset = address};
    size_t count = cg_dwarf_frames(all->module.dwarf, all->arena, &place, frames, CG_MAX_INLINED);
    if (count && all->depth == 0)
        frames[count - 1].function = all->site->function;
    return count;
}

/* Returns the source line of this address, at the same inlining depth as the site. */
static cg_frame line_at(const analysis *all, uint64_t address) {
    cg_frame frames[CG_MAX_INLINED];
    size_t count = frames_at(all, address, frames);
    return count ? frames[count > all->depth ? count - 1 - all->depth : 0] : (cg_frame){0};
}

static cg_frame line_in_file(const analysis *all, int line) {
    cg_frame frame = *all->site;
    frame.line = line;
    return frame;
}

static cg_node *node_of(const analysis *all, const cg_line_row *row) {
    return row->starts_statement ? cg_node_at(&all->graph, row->address) : NULL;
}

/* Returns the first line of the statement that contains this line. */
static int statement_of(const analysis *all, int line) {
    int start = 0;
    for (const cg_line_row *row = all->rows; row < all->rows + all->row_count; row++)
        if (row->line > start && row->line <= line && node_of(all, row))
            start = row->line;
    return start;
}

static bool is_new(const analysis *all, const cg_frame *frame) {
    if (!frame->file || frame->line == 0)
        return false;
    bool is_in_file = cg_equal(frame->file, all->site->file);
    int statement = statement_of(all, frame->line);
    for (const cg_frame *known = all->known.lines; known < all->known.lines + all->known.count;
         known++)
        if (cg_is_same_place(known, frame) || (is_in_file && cg_equal(known->file, frame->file) &&
                                               statement == statement_of(all, known->line)))
            return false;
    return true;
}

static bool makes_its_own_call(const analysis *all, int statement) {
    for (size_t i = 0; i < all->function.call_count; i++) {
        const cg_call_site *call = &all->function.calls[i];
        /* clang does not name the functions that start with two underscores. */
        if (all->call.is_launch && call->callee && !cg_configures_launch(call))
            continue;
        cg_frame frame = line_at(all, call->address);
        if (cg_equal(frame.file, all->site->file) && statement_of(all, frame.line) == statement)
            return true;
    }
    return false;
}

/* Adds a preceding line if it was merged with the call: its source makes the same call, but its
 * machine code makes none. Where no paths join, the line may be dead code instead, so there the
 * whole text of the call must match. */
static void add_if_merged(analysis *all, cg_frame frame, bool is_at_join) {
    if (!cg_equal(frame.file, all->site->file) || !is_new(all, &frame))
        return;
    int statement = statement_of(all, frame.line);
    cg_call_text call = cg_call_on_line(&all->source, statement);
    if ((is_at_join ? cg_has_same_callee : cg_is_same_call)(&all->call, &call) &&
        !makes_its_own_call(all, statement))
        cg_add_candidate(&all->known, line_in_file(all, statement));
}

static void add_merged_statements_at(analysis *all, const cg_node *node, bool is_at_join) {
    for (const cg_line_row *row = all->rows; row < all->rows + all->row_count; row++)
        if (row->starts_statement && row->address == node->instruction.address)
            add_if_merged(all, line_in_file(all, row->line), is_at_join);
}

static void add_merged_neighbours(analysis *all, const cg_node *start) {
    all->starts_at_join |= cg_is_join(start);
    add_merged_statements_at(all, start, cg_is_join(start));
    for (const cg_node *before = cg_first_predecessor(start); before;
         before = cg_next_predecessor(start, before)) {
        add_merged_statements_at(all, before, cg_is_join(start));
        add_if_merged(all, line_at(all, before->instruction.address), cg_is_join(start));
    }
}

/* The code after a call such as exit() is unrelated to it, and is reached only by jumps. */
static bool may_not_return(const analysis *all, const cg_node *node) {
    const cg_instruction *one = &node->instruction;
    return one->flow == CG_FLOW_CALL && node->next && node->next->jumps &&
           !cg_configures_launch(
               cg_call_in(&all->function, (cg_range){one->address, one->address + one->size}));
}

static void mark_known_lines(analysis *all) {
    memset(all->states, 0, all->graph.count * sizeof *all->states);
    for (const cg_frame *known = all->known.lines; known < all->known.lines + all->known.count;
         known++) {
        int start = cg_equal(known->file, all->site->file) ? statement_of(all, known->line) : -1;
        for (const cg_line_row *row = all->rows; row < all->rows + all->row_count; row++) {
            const cg_node *node = row->line == start ? node_of(all, row) : NULL;
            if (node)
                state_of(all, node)->starts_known_line = true;
        }
    }
}

static void reach(analysis *all, cg_node *node) {
    if (!node || state_of(all, node)->starts_known_line ||
        state_of(all, node)->is_reached_otherwise)
        return;
    state_of(all, node)->is_reached_otherwise = true;
    all->worklist[all->worklist_count++] = node;
}

static void mark_other_paths(analysis *all) {
    for (cg_node *node = all->graph.nodes; node < all->graph.nodes + all->graph.count; node++)
        if (!cg_first_predecessor(node))
            reach(all, node);
    while (all->worklist_count) {
        const cg_node *node = all->worklist[--all->worklist_count];
        reach(all, node->target);
        if (!may_not_return(all, node))
            reach(all, node->next);
    }
}

/* Whether a path from a known line also enters this node. If none does, a statement's mark was lost
 * and nothing was merged. */
static bool joins_known_line(const analysis *all, const cg_node *node) {
    for (const cg_node *before = cg_first_predecessor(node); before;
         before = cg_next_predecessor(node, before))
        if (!state_of(all, before)->is_reached_otherwise)
            return true;
    return all->known.count == 0 && cg_is_join(node);
}

static void visit(analysis *all, cg_node *node) {
    if (!state_of(all, node)->is_visited)
        all->worklist[all->worklist_count++] = node;
    state_of(all, node)->is_visited = true;
}

static void visit_predecessors(analysis *all, const cg_node *node) {
    bool is_merge = joins_known_line(all, node);
    for (cg_node *before = cg_first_predecessor(node); before;
         before = cg_next_predecessor(node, before)) {
        if (may_not_return(all, before)) {
            add_if_merged(all, line_at(all, before->instruction.address), true);
            continue;
        }
        cg_frame frame = is_merge && state_of(all, before)->is_reached_otherwise
                             ? line_at(all, before->instruction.address)
                             : (cg_frame){0};
        if (is_new(all, &frame))
            cg_add_candidate(&all->known, frame);
        else if (!frame.line || cg_is_same_place(&frame, all->site))
            visit(all, before);
    }
}

/* Walks back from the call to the known lines' starts, and adds the lines that join on the way. */
static void follow_paths(analysis *all, cg_node *call) {
    mark_known_lines(all);
    mark_other_paths(all);
    visit(all, call);
    while (all->worklist_count) {
        const cg_node *node = all->worklist[--all->worklist_count];
        if (state_of(all, node)->starts_known_line)
            add_merged_neighbours(all, node);
        else
            visit_predecessors(all, node);
    }
}

static void find_depth(analysis *all) {
    cg_frame frames[CG_MAX_INLINED];
    size_t count = frames_at(all, all->site->offset, frames);
    for (size_t i = 0; i < count; i++)
        if (cg_is_same_place(&frames[count - 1 - i], all->site))
            all->depth = i;
}

static void analyse(analysis *all) {
    const cg_frame *site = all->site;
    all->function = cg_dwarf_function(all->module.dwarf, all->arena, site->offset);
    all->graph = cg_build_flow_graph(all->arena, &all->module.elf, &all->function);
    cg_node *call = cg_node_at(&all->graph, site->offset);
    if (!call)
        return;
    all->states = cg_arena_alloc(all->arena, all->graph.count * sizeof *all->states);
    all->worklist = (cg_node **)cg_arena_alloc(all->arena, all->graph.count * sizeof(cg_node *));
    all->rows =
        cg_dwarf_rows(all->module.dwarf, all->arena, site->offset, site->file, &all->row_count);
    if (!all->states || !all->worklist || !all->rows)
        return;
    find_depth(all);
    all->source = cg_read_source(all->arena, site->file);
    cg_blank_comments(&all->source);
    all->call = cg_call_on_line(&all->source, statement_of(all, site->line));

    /* A line that was added may itself have been merged with others, so this repeats. */
    size_t known;
    do {
        known = all->known.count;
        follow_paths(all, call);
    } while (all->known.count > known);
    const cg_compiled_source file = {all->source, all->rows, all->row_count};
    for (size_t i = 0; i < known; i++) {
        cg_frame line = all->known.lines[i];
        line.line = statement_of(all, line.line);
        if (cg_equal(line.file, site->file))
            cg_add_removed_copies(&file, line, all->starts_at_join, &all->known);
    }
}

void cg_add_merged_lines(cg_arena *arena, const cg_frame *site, cg_candidates *lines) {
    cg_arena scratch = {0};
    analysis all = {.arena = &scratch, .site = site};
    if (site->line)
        cg_add_candidate(&all.known, *site);
    if (cg_open_debug_module(site->module, &all.module))
        analyse(&all);
    for (size_t i = 0; i < all.known.count; i++) {
        cg_frame line = all.known.lines[i];
        line.file = cg_arena_copy(arena, line.file);
        line.function = cg_arena_copy(arena, line.function);
        cg_add_candidate(lines, line);
    }
    cg_close_debug_module(&all.module);
    cg_arena_free(&scratch);
}
