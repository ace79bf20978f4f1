// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Runs a range of seeds, or replays one and tells its story.
#include "base/format.hpp"
#include "model/simulation.hpp"

#include <csignal>
#include <iostream>
#include <malloc.h>
#include <unistd.h>

namespace {

/// Ready beforehand, so that a seed which crashes or hangs is named too.
std::string last_words;

void say_last_words(int signal) {
    std::ignore = write(STDOUT_FILENO, last_words.data(), last_words.size());
    (void)std::signal(signal, SIG_DFL);
    (void)std::raise(signal);
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 4) {
        throw std::invalid_argument("usage: simulation FIRST-SEED COUNT SHARDS");
    }
    const uint64_t first = std::stoull(argv[1]);
    const uint64_t count = std::stoull(argv[2]);
    const uint32_t shards = std::stoul(argv[3]);
    for (const int signal : {SIGSEGV, SIGABRT, SIGALRM}) {
        (void)std::signal(signal, say_last_words);
    }
    // The hosts' memory is then used again by the next seed, and not faulted in anew.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);

    std::ostream silence{nullptr};
    for (uint64_t seed = first; seed != first + count; ++seed) {
        last_words = weft::format(
            "seed {0} has failed; to replay it: make simulate SEED={0} SEEDS=1 SHARDS={1}\n", seed,
            shards);
        alarm(120);
        if (const auto violation =
                weft::sim::simulate(seed, shards, count == 1 ? std::cout : silence)) {
            std::cout << *violation << '\n' << last_words;
            return 1;
        }
    }
    std::cout << weft::format("{} seeds from {} have passed on {} shards\n", count, first, shards);
    return 0;
} catch (const std::exception& error) {
    std::cout << error.what() << '\n' << last_words;
    return 2;
}
