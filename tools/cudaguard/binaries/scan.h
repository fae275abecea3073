/* Walks files, folders and archives, and reads the GPU code in them. */
#pragma once

#include "core/probe/fatbin.h"

typedef struct {
    /* Called for each file that has GPU code, and for each that the caller named. */
    void (*found)(void *context, const char *path, const cg_code *code);
    void (*failed)(void *context, const char *path, const char *problem);
    void *context;
    /* Called with each binary's bytes, if it is not NULL. */
    void (*opened)(void *context, const char *path, cg_bytes bytes);
    bool skips_archives; /* in folders, where only what can be loaded matters */
    void *seen;          /* private: a file or folder that has several names is read once */
} cg_binary_scan;

/* The path "-" is standard input. */
void cg_scan_path(cg_binary_scan *scan, const char *path);
void cg_end_binary_scan(cg_binary_scan *scan);
