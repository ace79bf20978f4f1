// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/mad_device.hpp"

#include <cstring>

namespace weft::native {

MadDevice::MadDevice(hosts::MadLayer& layer, bool has_smi)
    : has_smi_(has_smi),
      agents_(layer, [this](const ib_user_mad_hdr& header, std::span<const std::byte> message) {
          if (unread_bytes_ < MadAgents::longest_backlog) {
              std::vector<std::byte>& frame = unread_.emplace_back(sizeof header);
              std::memcpy(frame.data(), &header, sizeof header);
              frame.insert(frame.end(), message.begin(), message.end());
              unread_bytes_ += frame.size();
              set_readable(true);
          }
      }) {}

/// A message that does not fit stays, and its header tells the caller how much room it needs.
int64_t MadDevice::read(Call& call) {
    set_readable(!unread_.empty());
    require(!unread_.empty(), EAGAIN);
    const std::span<const std::byte> frame = unread_.front();
    const size_t first = std::min(frame.size(), sizeof(ib_user_mad_hdr) + wire::Mad::size);
    const bool fits = frame.size() <= call.request.size;
    require(call.request.size >= first);
    call.process->copy_out(call.request.address, fits ? frame : frame.first(first));
    require(fits, ENOSPC);
    unread_bytes_ -= frame.size();
    unread_.pop_front();
    set_readable(!unread_.empty());
    return static_cast<int64_t>(frame.size());
}

int64_t MadDevice::write(Call& call) {
    constexpr size_t shortest = sizeof(ib_user_mad_hdr) + 24;
    constexpr size_t longest = 64 << 20;
    require(call.request.size >= shortest && call.request.size <= longest);
    const auto header = call.process->get<ib_user_mad_hdr>(call.request.address);
    std::vector<std::byte> message(call.request.size - sizeof header);
    call.process->copy_in(call.request.address + sizeof header, message);
    require((has_smi_ || !hosts::first_mad(message).is_smp()) && agents_.send(header, message));
    return static_cast<int64_t>(call.request.size);
}

uint32_t MadDevice::add_agent(const ib_user_mad_reg_req2& request) {
    uint32_t id = 0;
    while (agents_.has(id)) {
        ++id;
    }
    require(id < MadAgents::most, ENOMEM);
    require(has_smi_ || request.qpn != 0, EPROTONOSUPPORT);
    require(agents_.add(id, request));
    return id;
}

int64_t MadDevice::ioctl(Call& call) {
    const Process& process = *call.process;
    const uint64_t address = call.request.address;
    switch (static_cast<uint32_t>(call.request.argument)) {
    case IB_USER_MAD_ENABLE_PKEY: // headers always have a P_Key index
        break;
    case IB_USER_MAD_REGISTER_AGENT:
        process.put(address, add_agent(umad::modernize(process.get<ib_user_mad_reg_req>(address))));
        break;
    case IB_USER_MAD_REGISTER_AGENT2: {
        const auto request = process.get<ib_user_mad_reg_req2>(address);
        if ((request.flags & ~IB_USER_MAD_REG_FLAGS_CAP) != 0) { // it learns which flags there are
            process.put(address + offsetof(ib_user_mad_reg_req2, flags),
                        uint32_t{IB_USER_MAD_REG_FLAGS_CAP});
            fail(EINVAL);
        }
        process.put(address, add_agent(request));
        break;
    }
    case IB_USER_MAD_UNREGISTER_AGENT:
        require(agents_.remove(process.get<uint32_t>(address)));
        break;
    default:
        fail(ENOTTY);
    }
    return 0;
}

} // namespace weft::native
