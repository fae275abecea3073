/* Stands for hand-written or generated code. It is compiled with a frame pointer and no unwind
 * table. */
int call_through(int (*function)(void)) {
    return function() + 1;
}
