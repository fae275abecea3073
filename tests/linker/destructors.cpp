// A second unwinder in the process makes pthread_exit skip C++ destructors, without a word.
#include <cstdio>
#include <pthread.h>
#include <stdexcept>

namespace {
struct noisy {
    ~noisy() {
        puts("destructor ran");
    }
};

void *leave(void *) {
    noisy guard;
    pthread_exit(nullptr);
}
} // namespace

extern "C" int unwind() {
    pthread_t thread;
    pthread_create(&thread, nullptr, leave, nullptr);
    pthread_join(thread, nullptr);
    try {
        throw std::runtime_error("exception caught");
    } catch (const std::exception &error) {
        puts(error.what());
    }
    return fflush(stdout);
}
