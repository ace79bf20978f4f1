// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The host's own limit on bandwidth: prints how many bytes a second memcpy moves, between two
// buffers of the size given.
#include <chrono>
#include <cstring>
#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
    using Clock = std::chrono::steady_clock;
    const size_t size = std::stoul(argc > 1 ? argv[1] : "");
    const std::vector<char> from(size, 1);
    std::vector<char> to(size, 2);

    const Clock::time_point start = Clock::now();
    std::chrono::duration<double> elapsed{};
    double bytes = 0;
    while (elapsed < std::chrono::seconds{1}) {
        std::memcpy(to.data(), from.data(), size);
        asm volatile("" : : "r"(to.data()) : "memory"); // or the copy could be left out
        bytes += static_cast<double>(size);
        elapsed = Clock::now() - start;
    }
    std::cout << std::fixed << bytes / elapsed.count() << '\n';
    return 0;
} catch (const std::exception&) {
    std::cerr << "usage: limits BYTES\n";
    return 2;
}
