/* When a core dump is written, and where. SIMGPU_DUMP chooses among the ways that it can go. */
#include "driver/dump.h"

#include <time.h>
#include <unistd.h>

#define SLOW_DUMP_NANOSECONDS 300000000

bool sim_dumps_core(void) {
    return sim_setting_is("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1") &&
           !sim_setting_is("SIMGPU_DUMP", "disabled");
}

static char *dump_path(void) {
    const char *pattern = getenv("CUDA_COREDUMP_FILE");
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    char *path;
    size_t size;
    FILE *out = open_memstream(&path, &size);
    for (const char *at = pattern ? pattern : "core_%t_%h_%p.nvcudmp"; *at; at++) {
        if (*at != '%' || !at[1] || !strchr("hpt", at[1]))
            fputc(*at, out);
        else if (*++at == 'h')
            fputs(host, out);
        else
            fprintf(out, "%ld", *at == 'p' ? (long)getpid() : (long)time(NULL));
    }
    fclose(out);
    return path;
}

static void write_dump(const work *launch, CUresult fault) {
    size_t size;
    char *bytes =
        sim_build_dump(&(dump_contents){launch, fault, sim_find_places(launch->function)}, &size);
    char *path = dump_path();
    FILE *file = sim_setting_is("SIMGPU_DUMP", "unwritten") ? NULL : fopen(path, "wb");
    if (file) {
        fwrite(bytes, 1, sim_setting_is("SIMGPU_DUMP", "cut-off") ? size / 2 : size, file);
        fclose(file);
    }
    free(path);
    free(bytes);
}

int sim_dump_on_fault(work *item, int state) {
    if (state <= WORK_DONE || !item->function || !sim_dumps_core())
        return state;
    static uint64_t started_at;
    started_at = started_at ? started_at : sim_now();
    if (sim_setting_is("SIMGPU_DUMP", "slow") && sim_now() - started_at < SLOW_DUMP_NANOSECONDS)
        return WORK_PENDING;
    write_dump(item, (CUresult)state);
    /* The real driver has been seen to lose the fault with this flag. */
    const char *flags = getenv("CUDA_COREDUMP_GENERATION_FLAGS");
    if ((flags && strstr(flags, "skip_abort")) ||
        sim_setting_is("CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION", "0"))
        return WORK_DONE;
    if (!sim_setting_is("SIMGPU_DUMP", "late-abort") || atexit(abort) != 0)
        abort();
    return state;
}
