// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/session.hpp"

#include <fcntl.h>
#include <iostream>
#include <nlohmann/json.hpp>

namespace weft::device {

using namespace vfio_user;

struct Session::Request {
    std::span<const std::byte> body;
    std::vector<posix::Fd> fds;
    std::vector<std::byte>& reply;
    int reply_fd = -1;

    /// Removes a struct from the start of the body, if it is long enough.
    template <class T> bool take(T& value) {
        if (body.size() < sizeof value) {
            return false;
        }
        std::memcpy(&value, body.data(), sizeof value);
        body = body.subspan(sizeof value);
        return true;
    }

    std::span<std::byte> extend_reply(size_t size) {
        reply.resize(reply.size() + size);
        return std::span{reply}.last(size);
    }

    template <class T> void put(const T& value) {
        std::memcpy(extend_reply(sizeof value).data(), &value, sizeof value);
    }
};

Session::Session(posix::Reactor& reactor, posix::Fd socket, hca::Adapter& adapter, hca::Seat seat)
    : function_(adapter, seat),
      connection_(reactor, std::move(socket), [this] { read_requests(); }) {}

void Session::read_requests() {
    while (connection_.input().size() >= sizeof(Header)) {
        const auto input = connection_.input();
        Header header{};
        std::memcpy(&header, input.data(), sizeof header);
        if (header.size < sizeof header || header.size > max_message) {
            std::cerr << "closing a vfio-user connection: a message claims " << header.size
                      << " bytes\n";
            connection_.close();
            return;
        }
        if (input.size() < header.size) {
            return;
        }
        Request request{input.first(header.size).subspan(sizeof header),
                        connection_.consume(header.size), reply_};
        answer(header, request);
    }
}

void Session::answer(const Header& header, Request& request) {
    reply_.assign(sizeof header, std::byte{});
    const int failure =
        (header.flags & type_mask) == 0 ? dispatch(header.command, request) : EINVAL;
    if ((header.flags & no_reply) != 0) {
        return;
    }
    if (failure != 0) {
        reply_.resize(sizeof header);
    }
    const Header response{.id = header.id,
                          .command = header.command,
                          .size = static_cast<uint32_t>(reply_.size()),
                          .flags = failure == 0 ? uint32_t{reply} : reply | error,
                          .error = static_cast<uint32_t>(failure)};
    std::memcpy(reply_.data(), &response, sizeof response);
    connection_.write(reply_, request.reply_fd);
}

int Session::dispatch(Command command, Request& request) {
    if (negotiated_ == (command == Command::version)) {
        return EINVAL; // the version command must come first, and only once
    }
    switch (command) {
    case Command::version:
        return negotiate(request);
    case Command::dma_map:
        return map(request);
    case Command::dma_unmap:
        return unmap(request);
    case Command::get_info:
        return describe_device(request);
    case Command::get_region_info:
        return describe_region(request);
    case Command::get_irq_info:
        return describe_irq(request);
    case Command::set_irqs:
        return set_irqs(request);
    case Command::region_read:
    case Command::region_write:
        return access_region(request, command == Command::region_write);
    case Command::reset:
        function_.reset_with_machine();
        return 0;
    }
    return ENOTSUP;
}

int Session::negotiate(Request& request) {
    Version version{};
    if (!request.take(version) || version.major != 0) {
        return ENOTSUP;
    }
    const nlohmann::json capabilities{{"capabilities",
                                       {{"max_msg_fds", hca::limits::event_queues},
                                        {"max_data_xfer_size", max_data},
                                        {"pgsizes", hca::HostMemory::page_size}}}};
    const std::string text = capabilities.dump();
    request.put(Version{0, 0});
    std::memcpy(request.extend_reply(text.size() + 1).data(), text.c_str(), text.size() + 1);
    negotiated_ = true;
    return 0;
}

int Session::map(Request& request) {
    DmaMap range{};
    if (!request.take(range) || request.fds.size() > 1) {
        return EINVAL;
    }
    // ROM ranges have no file descriptor. They stay unmapped, so DMA to them fails.
    if (request.fds.empty()) {
        return 0;
    }
    return function_.dma().map(request.fds[0], range.offset, range.address, range.size,
                               (range.flags & VFIO_DMA_MAP_FLAG_WRITE) != 0);
}

int Session::unmap(Request& request) {
    DmaUnmap range{};
    if (!request.take(range) || (range.flags & ~VFIO_DMA_UNMAP_FLAG_ALL) != 0 ||
        (range.flags == 0 && range.size == 0)) {
        return EINVAL;
    }
    request.put(range);
    return range.flags != 0 ? function_.dma().unmap(0, UINT64_MAX)
                            : function_.dma().unmap(range.address, range.address + range.size - 1);
}

int Session::describe_device(Request& request) {
    request.put(DeviceInfo{sizeof(DeviceInfo), VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
                           VFIO_PCI_NUM_REGIONS, VFIO_PCI_NUM_IRQS});
    return 0;
}

int Session::describe_region(Request& request) {
    vfio_region_info info{};
    if (!request.take(info) || info.index >= VFIO_PCI_NUM_REGIONS) {
        return EINVAL;
    }
    info = {
        .argsz = sizeof info, .index = info.index, .size = PciFunction::region_size(info.index)};
    if (info.size != 0) {
        info.flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
    }
    if (info.index == WEFT_BAR_DOORBELLS) {
        info.flags |= VFIO_REGION_INFO_FLAG_MMAP;
        request.reply_fd = function_.doorbell_file().get();
    }
    request.put(info);
    return 0;
}

int Session::describe_irq(Request& request) {
    vfio_irq_info info{};
    if (!request.take(info) || info.index >= VFIO_PCI_NUM_IRQS) {
        return EINVAL;
    }
    // QEMU warns unless it is offered the interrupt for PCIe errors, which this device never has.
    uint32_t count = info.index == VFIO_PCI_ERR_IRQ_INDEX ? 1 : 0;
    if (info.index == VFIO_PCI_MSIX_IRQ_INDEX) {
        count = static_cast<uint32_t>(function_.vectors().size());
    }
    request.put(vfio_irq_info{
        .argsz = sizeof info, .flags = VFIO_IRQ_INFO_EVENTFD, .index = info.index, .count = count});
    return 0;
}

int Session::set_irqs(Request& request) {
    SetIrqs set{};
    std::span<posix::Fd> vectors = function_.vectors();
    if (!request.take(set) || set.index >= VFIO_PCI_NUM_IRQS ||
        (set.flags & VFIO_IRQ_SET_ACTION_TRIGGER) == 0) {
        return EINVAL;
    }
    if (set.index != VFIO_PCI_MSIX_IRQ_INDEX) {
        return set.count == 0 || set.index == VFIO_PCI_ERR_IRQ_INDEX ? 0 : EINVAL;
    }
    if (set.count != 0) { // a count of 0 disables all vectors
        if ((set.flags & VFIO_IRQ_SET_DATA_EVENTFD) == 0 || set.start >= vectors.size() ||
            set.count > vectors.size() - set.start) {
            return EINVAL;
        }
        vectors = vectors.subspan(set.start, set.count);
    }
    if (!request.fds.empty() && request.fds.size() != set.count) {
        return EINVAL;
    }
    request.fds.resize(vectors.size());
    for (const posix::Fd& fd : request.fds) {
        if (fd) {
            fcntl(fd.get(), F_SETFL, O_NONBLOCK);
        }
    }
    std::ranges::move(request.fds, vectors.begin());
    return 0;
}

int Session::access_region(Request& request, bool writing) {
    RegionAccess access{};
    if (!request.take(access) || access.count > max_data ||
        request.body.size() != (writing ? access.count : 0)) {
        return EINVAL;
    }
    request.put(access);
    const bool done =
        writing ? function_.write(access.region, access.offset, request.body)
                : function_.read(access.region, access.offset, request.extend_reply(access.count));
    return done ? 0 : EINVAL;
}

} // namespace weft::device
