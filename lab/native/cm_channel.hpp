// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An open /dev/infiniband/rdma_cm: one event channel of librdmacm's, and its IDs. It does what
// Linux's rdma_ucm does.
#pragma once

#include "native/card.hpp"

#include <cstring>

namespace weft::native {

class CmChannel final : public File {
  public:
    /// Handles are unique in a host, since an ID keeps its own when it moves to another channel.
    CmChannel(Commons& commons, kernel::Host& host, uint32_t& last_handle)
        : commons_(commons), host_(host), last_handle_(last_handle) {}

    int64_t write(Call& call) override;

  private:
    struct Command;

    struct Group {
        std::unique_ptr<kernel::CmId::Group> membership;
        uint32_t events_read = 0;
    };

    struct Id final : kernel::CmId::User {
        void report(const kernel::CmEvent& event) override;
        [[nodiscard]] bool has_room() const override { return backlog != 0; }
        void take_request(std::unique_ptr<kernel::CmId> id, const kernel::CmEvent& event) override;

        CmChannel* channel = nullptr;
        uint32_t handle = 0;
        uint64_t context = 0; ///< librdmacm's, which it gives a new connection only on accepting it
        uint32_t backlog = 0; ///< how many more requests may wait
        uint32_t events_read = 0;
        std::unique_ptr<kernel::CmId> core;
        std::map<uint32_t, Group> groups; ///< by handle
    };

    struct Event {
        uint32_t owner; ///< the handle of the ID that it counts for
        rdma_ucm_event_resp body;
    };

    Id& add(std::unique_ptr<kernel::CmId> core);
    [[nodiscard]] Id& find(uint32_t handle) const;
    void push(const Id& owner, uint32_t handle, uint64_t context, const kernel::CmEvent& event);
    /// Removes the unread events that `is_chosen` holds for, and returns them.
    std::deque<Event> withdraw(const std::function<bool(const Event&)>& is_chosen);

    void get_event(const Command& command);
    void create_id(const Command& command);
    void destroy_id(const Command& command);
    void migrate_id(const Command& command);
    void join(const Command& command);
    void leave(const Command& command);

    // In cm_commands.cpp: the commands that concern one ID alone.
    void serve_id(uint32_t opcode, const Command& command) const;
    void query(const Command& command) const;
    void set_option(const Command& command) const;
    void give_qp_attributes(const Command& command) const;

    Commons& commons_;
    kernel::Host& host_;
    uint32_t& last_handle_;
    std::deque<Event> events_;
    std::map<uint32_t, std::unique_ptr<Id>> ids_;
};

/// A command's struct. One from an older librdmacm is shorter, and the rest reads as zeros.
struct CmChannel::Command {
    template <class T> [[nodiscard]] T as() const {
        T result{};
        std::memcpy(&result, body.data(), std::min(sizeof result, body.size()));
        return result;
    }

    template <class T> void respond(uint64_t address, const T& response) const {
        require(room >= sizeof(uint32_t), ENOSPC);
        call.process->copy_out(
            address, as_bytes(std::span{&response, 1}).first(std::min(room, sizeof response)));
    }

    Call& call;
    std::vector<std::byte> body;
    size_t room; ///< for the response
};

/// Throws unless `size` is right for the address's family.
kernel::SocketAddress address_in(const __kernel_sockaddr_storage& storage, size_t size);

} // namespace weft::native
