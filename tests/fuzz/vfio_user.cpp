// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Whatever can come over an HCA's socket: messages of any kind, in any pieces, with any descriptor.
#include "device/session.hpp"
#include "input.hpp"
#include "support/network.hpp"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

namespace weft::fuzz {
namespace {

using namespace device::vfio_user;

constexpr size_t ram_size = 64 << 10;

std::vector<std::byte> make_message(Command command, Input& input) {
    std::vector<std::byte> bytes(sizeof(Header));
    const auto put = [&bytes](const auto& part) {
        std::ranges::copy(as_bytes(std::span{&part, 1}), std::back_inserter(bytes));
    };
    const uint64_t page = uint64_t{4096} * input.below(17);
    switch (command) {
    case Command::dma_map:
        put(DmaMap{sizeof(DmaMap), VFIO_DMA_MAP_FLAG_WRITE, page, page, 4096});
        break;
    case Command::dma_unmap:
        put(DmaUnmap{sizeof(DmaUnmap), 0, page, 4096});
        break;
    case Command::set_irqs:
        put(SetIrqs{sizeof(SetIrqs), VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD,
                    VFIO_PCI_MSIX_IRQ_INDEX, 0, 1});
        break;
    case Command::region_read:
    case Command::region_write:
        put(RegionAccess{uint64_t{4} * input.below(64), input.below(VFIO_PCI_NUM_REGIONS), 4});
        if (command == Command::region_write) {
            put(input.any<uint32_t>());
        }
        break;
    default:
        bytes.resize(bytes.size() + input.below(64));
    }
    const Header header{.command = command, .size = static_cast<uint32_t>(bytes.size())};
    std::memcpy(bytes.data(), &header, sizeof header);
    input.status_for(bytes);
    return bytes;
}

} // namespace

void fuzz(Input& input) {
    const fabric::Fabric fabric{fabric::generate("back-to-back")};
    posix::Reactor reactor;
    auto [ours, theirs] = posix::socket_pair();
    device::Session session{reactor, std::move(theirs), fabric.adapter(0)};
    const posix::Fd ram{memfd_create("ram", 0)};
    const posix::Fd interrupt{eventfd(0, 0)};
    posix::check(ftruncate(ram.get(), ram_size), "ftruncate");
    const posix::Mapping memory{ram, ram_size, true};
    const std::array descriptors{-1, ram.get(), interrupt.get()};

    for (unsigned step = 0; step < 64 && input.has_more() && !session.connection().is_closed();
         ++step) {
        const std::vector message =
            make_message(static_cast<Command>(step == 0 ? 1 : input.below(15)), input);
        const size_t first = input.below(message.size());
        for (const auto piece :
             {std::span{message}.first(first), std::span{message}.subspan(first)}) {
            posix::send_with_fd(ours.get(), piece, input.among(descriptors), MSG_DONTWAIT);
            if (reactor.wait(link::Time{})) {
                reactor.dispatch();
            }
        }
        fabric.adapter(0).functions().front()->poll({});
        fabric.shards().run_turn({});
        session.connection().flush();
        std::array<std::byte, 2 * max_data> replies{};
        recv(ours.get(), replies.data(), replies.size(), MSG_DONTWAIT);
        input.status_for(memory.bytes().first(64)); // a command, if the queue is at 0
    }
}

} // namespace weft::fuzz
