// Allocates, frees and launches at random, from a seed. For each launch of add_three, which the
// simulator is told to fail, it prints what each argument is: "verdict size offset made freed".
#include <random>

#include "pointer_kernels.cuh"
#include "scenario.cuh"

enum kind { DEVICE, POOLED, MANAGED, PINNED };

struct block {
    char *start;
    size_t size;
    kind how;
    int made, freed; // lines
};

static std::mt19937 generator;
static std::vector<block> live, freed; // the latest last

static size_t below(size_t limit) {
    return generator() % limit;
}

#define AT_THIS_LINE(call) (call, __LINE__)

static void allocate() {
    block one = {nullptr, (below(4) + 1) * 4096 - below(2) * 100, (kind)below(4)};
    if (one.how == DEVICE)
        one.made = AT_THIS_LINE(cudaMalloc(&one.start, one.size));
    else if (one.how == POOLED)
        one.made = AT_THIS_LINE(cudaMallocAsync(&one.start, one.size, nullptr));
    else if (one.how == MANAGED)
        one.made = AT_THIS_LINE(cudaMallocManaged(&one.start, one.size));
    else
        one.made = AT_THIS_LINE(cudaMallocHost(&one.start, one.size));
    live.push_back(one);
}

static void retire(size_t index, int line) {
    live[index].freed = line;
    freed.push_back(live[index]);
    live.erase(live.begin() + index);
}

static void release(size_t index) {
    block one = live[index];
    if (one.how == POOLED)
        retire(index, AT_THIS_LINE(cudaFreeAsync(one.start, nullptr)));
    else if (one.how == PINNED)
        retire(index, AT_THIS_LINE(cudaFreeHost(one.start)));
    else
        retire(index, AT_THIS_LINE(cudaFree(one.start)));
}

static void reset() {
    cudaDeviceSynchronize();
    int line = AT_THIS_LINE(cudaDeviceReset());
    for (size_t i = live.size(); i-- > 0;)
        if (live[i].how != POOLED)
            retire(i, line);
}

// The host may take over any part of freed pinned memory, so only its start is picked.
static char *pick(char *on_host) {
    const std::vector<block> &from = below(2) ? live : freed;
    if (from.empty() || below(8) == 0)
        return below(2) ? on_host : nullptr;
    const block &one = from[below(from.size())];
    size_t offsets[] = {0, below(one.size), one.freed ? 0 : one.size};
    return one.start + (one.how == PINNED && one.freed ? 0 : offsets[below(3)]);
}

static const block *latest_at(const std::vector<block> &blocks, const char *address) {
    for (size_t i = blocks.size(); i-- > 0;)
        if (address >= blocks[i].start && address < blocks[i].start + blocks[i].size)
            return &blocks[i];
    return nullptr;
}

static void print_truth(const char *address, const char *on_host) {
    const block *now = latest_at(live, address), *once = latest_at(freed, address);
    const block *before = address ? latest_at(live, address - 1) : nullptr;
    if (once && once->start == address)
        before = nullptr;
    const block *one = now ? now : before ? before : once;
    if (!one)
        printf("%s 0 0 0 0\n", address == on_host ? "host" : "null");
    else
        printf("%s %zu %zd %d %d\n",
               now      ? "live"
               : before ? "past-end"
                        : "freed",
               one->size, address - one->start, one->made, one->freed);
}

int main(int, char **argv) {
    generator.seed(atoi(argv[1]));
    char on_host[16];
    for (int round = 0; round < 6; round++) {
        for (size_t steps = below(40); steps > 0; steps--) {
            size_t step = below(5);
            if (step < 2 || live.empty())
                allocate();
            else if (step < 4)
                release(below(live.size()));
            else
                blur<<<1, 1>>>((float *)pick(on_host), (float *)pick(on_host), 0);
        }
        char *given[] = {pick(on_host), pick(on_host), pick(on_host)};
        for (char *address : given)
            print_truth(address, on_host);
        add_three<<<1, 1>>>((float *)given[0], (float *)given[1], (float *)given[2]);
        reset();
    }
}
