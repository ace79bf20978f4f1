// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One native host, at the fabric's end: the kernel's part, and the socket on which the host's
// processes call it.
#pragma once

#include "native/card.hpp"
#include "native/host_files.hpp"
#include "native/network.hpp"

namespace weft::native {

class Hosts;

class Host {
  public:
    Host(Hosts& all, std::span<hca::Adapter* const> adapters, const std::filesystem::path& socket);

    /// Returns the call's result, or throws.
    int64_t serve(Call& call);
    /// Takes the host's network away if the process that started the host has exited.
    void collect();

    /// The host's files, if they may have changed since this last returned them.
    std::optional<Tree> take_files();

    [[nodiscard]] kernel::Host& kernel() { return kernel_; }
    [[nodiscard]] bool is_running() const { return network_.has_value(); }

  private:
    void open(Call& call);
    void open_management(Call& call, const std::string& kind, unsigned number);
    int64_t read_file(const Call& call);
    void join(const Call& call);

    Hosts& all_;
    std::deque<Card> cards_;
    kernel::Host kernel_;
    uint32_t last_cm_handle_ = 0;
    std::optional<size_t> signature_;
    /// libibumad reads fifty files to describe a port, so they are kept for as long as they hold.
    std::optional<std::pair<size_t, Tree>> cached_files_;
    std::optional<Network> network_;
    std::optional<posix::Reactor::Watch> starter_;
    bool has_ended_ = false;
    /// Every user of the host's may call it. The lab's folder keeps others out.
    posix::Reactor::Watch socket_;
};

} // namespace weft::native
