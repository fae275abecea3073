/* The tables that generate.py writes. */
#pragma once

typedef struct {
    const char *name;
    int since;
    int per_thread;
    void *function;
} sim_entry_point;

extern const sim_entry_point sim_entry_points[];
extern const int sim_driver_version;
const char *sim_error_name(int code);
