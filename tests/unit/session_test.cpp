// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The vfio-user server, from the other end of its socket; and when the fabric polls.
#include "daemon/poll_policy.hpp"
#include "device/session.hpp"
#include "network/fabric.hpp"
#include "topology/generators.hpp"

#include <gmock/gmock.h>
#include <linux/pci_regs.h>
#include <random>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

namespace weft::device {
namespace {

using namespace std::chrono_literals;
using namespace vfio_user;
using daemon::PollPolicy;
using posix::Connection;

constexpr uint32_t config = VFIO_PCI_CONFIG_REGION_INDEX;

struct Access {
    RegionAccess where;
    uint32_t value;
} __attribute__((packed));

class Client : public testing::Test {
  public:
    Client() {
        std::array<int, 2> ends{};
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
        session = std::make_unique<Session>(reactor, posix::Fd{ends[0]}, fabric.adapter(1));
        client = std::make_unique<Connection>(reactor, posix::Fd{ends[1]}, [] {});
        EXPECT_EQ(call(Command::get_info, DeviceInfo{}), EINVAL);
        EXPECT_EQ(call(Command::version, Version{0, 1}), 0);
    }

    void exchange() {
        client->flush();
        while (!session->connection().is_closed() && reactor.wait(0s)) {
            reactor.dispatch();
            fabric.shards().run_turn({});
            session->connection().flush();
        }
    }

    /// Returns the reply's error, and keeps its body.
    uint32_t call(Command command, std::span<const std::byte> body, int fd = -1) {
        Header header{.id = 7,
                      .command = command,
                      .size = static_cast<uint32_t>(sizeof header + body.size())};
        client->write(as_bytes(std::span{&header, 1}), fd);
        client->write(body);
        exchange();
        const auto input = client->input();
        if (input.size() < sizeof header) {
            return ETIMEDOUT;
        }
        std::memcpy(&header, input.data(), sizeof header);
        EXPECT_EQ(std::tuple(header.id, header.command, header.size),
                  std::tuple(7, command, input.size()));
        answer.assign(input.begin() + sizeof header, input.end());
        fds = client->consume(input.size());
        return header.error;
    }

    template <class Body> uint32_t call(Command command, const Body& body, int fd = -1) {
        return call(command, std::span<const std::byte>{as_bytes(std::span{&body, 1})}, fd);
    }

    uint32_t read(uint32_t region, uint64_t offset) {
        Access result{};
        EXPECT_EQ(call(Command::region_read, RegionAccess{offset, region, 4}), 0);
        std::memcpy(&result, answer.data(), std::min(answer.size(), sizeof result));
        return result.value;
    }

    void write(uint32_t region, uint64_t offset, uint32_t value) {
        EXPECT_EQ(call(Command::region_write, Access{{offset, region, 4}, value}), 0);
    }

    /// Shares 64 KiB at bus address 0, with the command queue at its start, and enables the HCA.
    std::span<std::byte> enable() {
        EXPECT_EQ(ftruncate(ram.get(), 65536), 0);
        EXPECT_EQ(call(Command::dma_map, DmaMap{.flags = 3, .size = 65536}, ram.get()), 0);
        write(config, PCI_COMMAND, PCI_COMMAND_MASTER);
        write(0, WEFT_REG_CONTROL, WEFT_CONTROL_ENABLE);
        return mapping.emplace(ram, 65536, true).bytes();
    }

    fabric::Fabric fabric{fabric::generate("star:1")};
    posix::Reactor reactor;
    posix::Fd ram{memfd_create("ram", 0)};
    std::optional<posix::Mapping> mapping;
    std::unique_ptr<Session> session;
    std::unique_ptr<Connection> client;
    std::vector<std::byte> answer;
    std::vector<posix::Fd> fds;
};

TEST_F(Client, SeesAnInfiniBandFunctionWithSizedBars) {
    EXPECT_EQ(read(config, PCI_VENDOR_ID), 0x10f71af4);
    EXPECT_EQ(read(config, PCI_CLASS_REVISION) >> 16, 0x0207);
    write(config, PCI_VENDOR_ID, 0);
    EXPECT_EQ(read(config, PCI_VENDOR_ID), 0x10f71af4);
    write(config, PCI_BASE_ADDRESS_0, UINT32_MAX);
    EXPECT_EQ(read(config, PCI_BASE_ADDRESS_0), 0xffffc004);
    EXPECT_EQ(read(0, WEFT_REG_VERSION), 0x10003);
}

TEST_F(Client, GetsAFileForTheDoorbellsOnly) {
    EXPECT_EQ(call(Command::get_region_info, vfio_region_info{.index = WEFT_BAR_WAKE}), 0);
    EXPECT_TRUE(fds.empty());
    EXPECT_EQ(call(Command::get_region_info, vfio_region_info{.index = WEFT_BAR_DOORBELLS}), 0);
    ASSERT_EQ(fds.size(), 1);
    EXPECT_NE(ftruncate(fds[0].get(), 0), 0);
}

TEST_F(Client, RunsCommandsAndGetsAnInterrupt) {
    const std::span<std::byte> memory = enable();
    const posix::Fd vector{eventfd(0, 0)};
    EXPECT_EQ(call(Command::set_irqs,
                   SetIrqs{0, VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
                           VFIO_PCI_MSIX_IRQ_INDEX, 0, 1},
                   vector.get()),
              0);
    auto& command = *reinterpret_cast<weft_cmd*>(memory.data());
    command = {.phase = 1, .opcode = WEFT_CMD_CREATE_EQ};
    *reinterpret_cast<weft_ring*>(command.body) = {
        .pages = {.root = 4096, .page_shift = 12}, .log_depth = 3, .log_stride = 3};
    reinterpret_cast<weft_queue_record*>(&memory[4096 + 64])->armed = 1;
    write(0, WEFT_REG_CMDQ_DOORBELL, 1);
    EXPECT_EQ(command.status, WEFT_CMD_OK);

    fabric.adapter(1).changed(1, management::Change::lid);
    fabric.shards().run_turn({});
    eventfd_t count = 0;
    eventfd_read(vector.get(), &count);
    EXPECT_EQ(count, 1);
}

TEST_F(Client, EveryKindOfResetDisablesTheHca) {
    enable();
    EXPECT_EQ(read(0, WEFT_REG_STATUS), WEFT_STATUS_ENABLED);
    write(config, 0x40 + PCI_EXP_DEVCTL, PCI_EXP_DEVCTL_BCR_FLR);
    EXPECT_EQ(read(0, WEFT_REG_STATUS), 0);
    write(0, WEFT_REG_CONTROL, WEFT_CONTROL_ENABLE);
    EXPECT_EQ(call(Command::reset, std::span<const std::byte>{}), 0);
    EXPECT_EQ(read(0, WEFT_REG_STATUS), 0);
    write(0, WEFT_REG_CONTROL, WEFT_CONTROL_ENABLE);
    session.reset();
    EXPECT_EQ(fabric.adapter(1).resources().size(), 0);
}

TEST_F(Client, BadRequestsAreRefusedAndTheNextIsAnswered) {
    enable();
    EXPECT_EQ(call(Command{99}, 0), ENOTSUP);
    EXPECT_EQ(call(Command::version, Version{}), EINVAL);
    EXPECT_EQ(call(Command::region_read, uint8_t{}), EINVAL);
    EXPECT_EQ(call(Command::region_read, RegionAccess{4094, config, 4}), EINVAL);
    EXPECT_EQ(call(Command::region_read, RegionAccess{UINT64_MAX, 0, 4}), EINVAL);
    EXPECT_EQ(call(Command::region_read, RegionAccess{0, 1, 4}), EINVAL);
    EXPECT_EQ(call(Command::region_read, RegionAccess{0, WEFT_BAR_DOORBELLS, UINT32_MAX}), EINVAL);
    EXPECT_EQ(call(Command::region_write, RegionAccess{0, 0, 4}), EINVAL);
    EXPECT_EQ(
        call(Command::set_irqs, SetIrqs{0, VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
                                        VFIO_PCI_MSIX_IRQ_INDEX, 8, 2}),
        EINVAL);
    EXPECT_EQ(
        call(Command::dma_map, DmaMap{.flags = 3, .address = 1 << 20, .size = 1 << 20}, ram.get()),
        EINVAL); // past the file
    EXPECT_EQ(call(Command::dma_map, DmaMap{.flags = 3, .address = 4096, .size = 4096}, ram.get()),
              EINVAL); // overlaps
    EXPECT_EQ(call(Command::dma_unmap, DmaUnmap{.address = 4096, .size = 4096}), EINVAL); // splits
    EXPECT_EQ(read(0, WEFT_REG_STATUS), WEFT_STATUS_ENABLED);
    EXPECT_EQ(call(Command::dma_unmap, DmaUnmap{.size = 65536}), 0);
    write(0, WEFT_REG_CMDQ_DOORBELL, 1);
    EXPECT_EQ(read(0, WEFT_REG_STATUS), WEFT_STATUS_FATAL);
}

TEST_F(Client, RandomRequestsAreAllAnswered) {
    std::mt19937 random{1};
    for (int round = 0; round < 5000; ++round) {
        std::vector<std::byte> body(random() % 40);
        std::ranges::generate(
            body, [&] { return static_cast<std::byte>(random() % 4 == 0 ? random() % 10 : 0); });
        ASSERT_NE(call(static_cast<Command>(random() % 15), std::span<const std::byte>{body},
                       random() % 4 == 0 ? ram.get() : -1),
                  ETIMEDOUT);
    }
}

TEST_F(Client, ARequestMayArriveInPieces) {
    const Header header{.command = Command::reset, .size = sizeof header};
    for (const std::byte& byte : as_bytes(std::span{&header, 1})) {
        EXPECT_TRUE(client->input().empty());
        client->write({&byte, 1});
        exchange();
    }
    EXPECT_EQ(client->input().size(), sizeof header);
}

TEST_F(Client, ASenselessLengthEndsTheConnection) {
    const Header header{.command = Command::region_write, .size = UINT32_MAX};
    client->write(as_bytes(std::span{&header, 1}));
    exchange();
    EXPECT_TRUE(session->connection().is_closed());
}

TEST(PollPolicy, PollsOnlyAfterRecentWorkAndWithACoreToSpare) {
    const auto polls = [](unsigned cores, unsigned runnable, unsigned blocked,
                          PollPolicy::Time since_work) {
        PollPolicy policy{cores, [=] { return runnable; }};
        policy.note_work(1s);
        return policy.should_poll(1s + since_work, blocked);
    };
    EXPECT_TRUE(polls(2, 1, 1, 0us));  // one guest at work
    EXPECT_FALSE(polls(2, 2, 1, 0us)); // two, on two cores
    EXPECT_TRUE(polls(3, 2, 1, 0us));
    EXPECT_FALSE(polls(1, 1, 1, 0us));
    EXPECT_FALSE(polls(64, 1, 0, 1ms));
}

TEST(PollPolicy, StopsWhenTheHostBecomesBusy) {
    unsigned runnable = 2;
    PollPolicy policy{2, [&] { return runnable; }};
    policy.note_work(1s);
    EXPECT_TRUE(policy.should_poll(1s, 0));
    runnable = 3;
    const auto polls_at = [&](PollPolicy::Time now) {
        policy.note_work(now);
        return policy.should_poll(now, 0);
    };
    EXPECT_TRUE(polls_at(1001ms)); // it may pass
    EXPECT_FALSE(polls_at(1004ms));
    runnable = 2;
    EXPECT_TRUE(polls_at(1005ms));
    runnable = 3;
    EXPECT_FALSE(policy.should_poll(1006ms, 0)); // the work has dried up
    EXPECT_FALSE(polls_at(1007ms));
}

} // namespace
} // namespace weft::device
