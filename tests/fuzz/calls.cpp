// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A process on a native host that makes whatever calls it likes: of uverbs, the RDMA CM, umad and
// netlink, and about its memory. When it has closed its files, the fabric must have let go of all.
#include "base/format.hpp"
#include "input.hpp"
#include "native/hosts.hpp"
#include "support/network.hpp"

#include <csignal>
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rdma_user_cm.h>
#include <rdma/rdma_user_ioctl.h>
#include <rdma/weft-abi.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace weft::fuzz {
namespace {

// The process's memory. It has the same place in ours.
constexpr uint64_t guard = 0x1000'0000;
constexpr uint64_t arguments = guard + 0x1000;
constexpr uint64_t results = guard + 0x3000;
constexpr uint64_t pages = guard + 0x10000;
constexpr size_t memory_size = 0x20000;
constexpr uint32_t own_ip = 0x0a4f'0001;

std::byte* at(uint64_t address) {
    return reinterpret_cast<std::byte*>(address); // NOLINT(performance-no-int-to-ptr)
}

/// It shares our descriptors, and does nothing. Whatever the fabric writes astray lands in it.
pid_t start_process() {
    insist(mmap(at(guard), memory_size, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == at(guard),
           "no room for the process's memory");
    const auto id = static_cast<pid_t>(syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0));
    if (id != 0) {
        return id;
    }
    for (prctl(PR_SET_PDEATHSIG, SIGKILL);;) {
        pause();
    }
}

/// Every address is this host's own, or else on its one interface.
struct Stack final : kernel::IpStack, kernel::NetDevice {
    std::optional<Route> route(Gid destination, unsigned /*interface*/) override {
        const Gid own = gid_of_ipv4(own_ip);
        return Route{destination == own ? Route::local : Route::unicast, 1, own, destination};
    }
    void receive(std::span<const std::byte> /*packet*/) override {}
    void resume() override {}
    void set_carrier(bool /*is_on*/) override {}
    void set_mtu(unsigned /*mtu*/) override {}
};

class Caller {
  public:
    Caller(Input& input, pid_t process, bool is_ethernet)
        : input_(input), process_(process),
          network_(is_ethernet ? "star:2,link=ethernet" : "star:2") {
        std::memset(at(guard), 0, memory_size);
        hosts_.add("node1", std::array{&network_.fabric.adapter(network_.index("node1"))}, socket_);
        host().kernel().ip_stack = &stack_;
        kernel::Interface& interface = host().kernel().hcas[0].ports[0].interface();
        interface.plug_into(&stack_, &stack_);
        interface.configure({1, true, 1500, {gid_of_ipv4(own_ip)}});
        network_.sweep();
        network_.run(std::chrono::milliseconds{1}, 50);
        for (const std::string name : {"uverbs0", "rdma_cm", "umad0", "issm0"}) {
            cursor_ = arguments;
            send({WEFT_CALL_OPEN, -1, 0, put_bytes(as_bytes(std::span{name})), name.size(),
                  O_NONBLOCK});
            files_.resize(++opened_);
        }
    }
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller() {
        files_.clear();
        insist(send({WEFT_CALL_SYNC}) == 0, "the fabric no longer answers");
        network_.run(std::chrono::seconds{1}, 100);
        insist(host().kernel().bindings.empty(), "a port of the RDMA CM's is still bound");
        insist(last_process_->open_files == 0 && last_process_.use_count() == 2,
               "an object is left");
        std::filesystem::remove(socket_);
    }

    /// Each returns the result of a call that would succeed, if they came in order and unspoiled.
    int64_t create(unsigned step);
    int64_t change(unsigned step);
    int64_t connect(unsigned step);
    int64_t manage(unsigned step);
    void disturb();

    bool spoils = false;

  private:
    enum File : uint8_t { verbs, cm, umad };
    /// As the steps of create() make them.
    enum Handle : uint8_t { pd, cq, mr, srq, qp, xrcd, mw, dm };

    native::Host& host() { return hosts_.by_name.at("node1"); }

    int64_t send(weft_call request) {
        request.guard = guard;
        request.waited_ms = UINT32_MAX;
        request.has_populated = 1;
        native::Call call{request};
        const int64_t result = hosts_.answer(host(), call, process_).result;
        last_process_ = call.process;
        if (call.descriptor) {
            files_.push_back(std::move(call.descriptor));
        }
        return result;
    }

    /// Spoils what has been put in the process's memory, and then the call.
    int64_t call(weft_call_kind kind, File file, uint64_t address, uint64_t size,
                 uint64_t argument = 0) {
        weft_call request{kind, files_[file].get(), 0, address, size, argument};
        if (const size_t used = std::exchange(cursor_, arguments) - arguments;
            spoils && used != 0) {
            input_.status_for({at(arguments), used});
        }
        if (spoils && input_.below(16) == 1) {
            request = input_.spoiled(request);
            request.fd = input_.among(files_).get();
            request.kind %= WEFT_CALL_JOIN;
        }
        return send(request);
    }

    uint64_t put_bytes(std::span<const std::byte> bytes) {
        std::ranges::copy(bytes, at(cursor_));
        return std::exchange(cursor_, cursor_ + ((bytes.size() + 7) & ~7));
    }
    template <class T> uint64_t put(const T& value) {
        return put_bytes({reinterpret_cast<const std::byte*>(&value), sizeof value});
    }

    template <class T> ib_uverbs_attr in(uint16_t id, const T& value) {
        ib_uverbs_attr attribute{id, sizeof value};
        if constexpr (sizeof value <= sizeof attribute.data) {
            std::memcpy(&attribute.data, &value, sizeof value);
        } else {
            attribute.data = put(value);
        }
        return attribute;
    }
    static ib_uverbs_attr out(uint16_t id) { return {.attr_id = id, .len = 512, .data = results}; }
    ib_uverbs_attr number(uint16_t id, uint64_t value) { return in(id, value); }

    int64_t method(uint16_t object, uint16_t id, const std::vector<ib_uverbs_attr>& attributes) {
        const std::span bytes = as_bytes(std::span{attributes});
        const uint64_t header = put(
            ib_uverbs_ioctl_hdr{static_cast<uint16_t>(sizeof(ib_uverbs_ioctl_hdr) + bytes.size()),
                                object, id, static_cast<uint16_t>(attributes.size())});
        put_bytes(bytes);
        return call(WEFT_CALL_IOCTL, verbs, header, 0, RDMA_VERBS_IOCTL);
    }

    template <class T>
    int64_t command(uint64_t id, const T& body, const weft_user_ring& ring = {}) {
        return method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE,
                      {in(UVERBS_ATTR_CORE_IN, body), out(UVERBS_ATTR_CORE_OUT),
                       in(UVERBS_ATTR_UHW_IN, ring), out(UVERBS_ATTR_UHW_OUT),
                       number(UVERBS_ATTR_WRITE_CMD, id)});
    }

    template <class T> int64_t tell_cm(uint32_t id, const T& body) {
        const uint64_t header = put(rdma_ucm_cmd_hdr{id, sizeof body, 512});
        put(body);
        return call(WEFT_CALL_WRITE, cm, header, cursor_ - header);
    }

    static weft_user_ring ring(unsigned place, uint8_t log_stride, uint8_t log_depth = 2) {
        return {pages + (place * 4096ULL), place, log_depth, log_stride};
    }

    Input& input_;
    pid_t process_;
    test::Network network_;
    Stack stack_;
    posix::Reactor reactor_;
    hosts::MadLayers layers_;
    native::Hosts hosts_{reactor_, network_.fabric.scheduler(), layers_};
    std::filesystem::path socket_ = weft::format("/tmp/fuzz-calls-{}", getpid());
    std::vector<posix::Fd> files_;
    size_t opened_ = 0;
    std::shared_ptr<native::Process> last_process_;
    uint64_t cursor_ = arguments;
};

constexpr unsigned creating_steps = 11;

int64_t Caller::create(unsigned step) {
    const uint8_t receives = weft_recv_log_stride(1);
    switch (step) {
    case 0:
        return method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, {out(0), out(1)});
    case 1:
        return method(UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, {number(0, 0)});
    case 2:
        return command(IB_USER_VERBS_CMD_ALLOC_PD, uint64_t{});
    case 3:
        return method(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE,
                      {number(0, 0), in(UVERBS_ATTR_CREATE_CQ_CQE, 4U),
                       number(UVERBS_ATTR_CREATE_CQ_USER_HANDLE, 1),
                       in(UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, 0U),
                       in(UVERBS_ATTR_UHW_IN,
                          weft_create_cq_req{ring(0, std::countr_zero(sizeof(weft_cqe)))})});
    case 4:
        return command(IB_USER_VERBS_CMD_REG_MR,
                       ib_uverbs_reg_mr{0, pages, 0x8000, pages, pd, 0x1f});
    case 5:
        return method(UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE,
                      {number(0, 0), number(UVERBS_ATTR_CREATE_SRQ_PD_HANDLE, pd),
                       number(UVERBS_ATTR_CREATE_SRQ_TYPE, 0),
                       number(UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE, xrcd),
                       number(UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE, cq),
                       number(UVERBS_ATTR_CREATE_SRQ_USER_HANDLE, 2),
                       in(UVERBS_ATTR_CREATE_SRQ_MAX_WR, 4U),
                       in(UVERBS_ATTR_CREATE_SRQ_MAX_SGE, 1U), in(UVERBS_ATTR_CREATE_SRQ_LIMIT, 0U),
                       in(UVERBS_ATTR_UHW_IN, weft_create_srq_req{ring(1, receives)})});
    case 6:
        return method(
            UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE,
            {number(0, 0), number(UVERBS_ATTR_CREATE_QP_PD_HANDLE, pd),
             number(UVERBS_ATTR_CREATE_QP_XRCD_HANDLE, xrcd),
             number(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, cq),
             number(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, cq),
             number(UVERBS_ATTR_CREATE_QP_USER_HANDLE, 3),
             number(UVERBS_ATTR_CREATE_QP_TYPE, IB_UVERBS_QPT_RC),
             in(UVERBS_ATTR_CREATE_QP_CAP, ib_uverbs_qp_cap{4, 4, 1, 1}),
             in(UVERBS_ATTR_UHW_IN,
                weft_create_qp_req{ring(2, weft_send_log_stride(0, 1, 0)), ring(3, receives)})});
    case 7:
        return command(IB_USER_VERBS_CMD_OPEN_XRCD, ib_uverbs_open_xrcd{0, UINT32_MAX, O_CREAT});
    case 8:
        return command(IB_USER_VERBS_CMD_ALLOC_MW, ib_uverbs_alloc_mw{0, pd, 1});
    case 9:
        return method(UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC,
                      {number(0, 0), number(UVERBS_ATTR_ALLOC_DM_LENGTH, 64),
                       in(UVERBS_ATTR_ALLOC_DM_ALIGNMENT, 0U)});
    default:
        return command(IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, uint64_t{});
    }
}

int64_t Caller::change(unsigned step) {
    const ib_uverbs_qp_dest path{
        .dlid = 1, .is_global = static_cast<uint8_t>(input_.below(2)), .port_num = 1};
    constexpr std::array<uint32_t, 4> masks{1, 0x39, 0x129181,
                                            0x12e01}; // to each state from RESET to RTS
    const auto state = static_cast<uint8_t>(input_.below(masks.size()));
    switch (step) {
    case 0:
        return command(IB_USER_VERBS_CMD_MODIFY_QP,
                       ib_uverbs_modify_qp{.dest = path,
                                           .qp_handle = qp,
                                           .attr_mask = masks.at(state),
                                           .dest_qp_num = 17,
                                           .qp_state = state,
                                           .path_mtu = 1,
                                           .port_num = 1});
    case 1:
        return command(IB_USER_VERBS_CMD_RESIZE_CQ, ib_uverbs_resize_cq{0, cq, 8},
                       ring(4, std::countr_zero(sizeof(weft_cqe)), 3));
    case 2:
        return command(IB_USER_VERBS_CMD_MODIFY_SRQ, ib_uverbs_modify_srq{srq, 1, 8},
                       ring(5, weft_recv_log_stride(1), 3));
    case 3:
        return command(IB_USER_VERBS_CMD_REREG_MR,
                       ib_uverbs_rereg_mr{0, mr, 7, pages + 8, 0x5000, 8, pd, 1});
    case 4:
        return command(IB_USER_VERBS_CMD_CREATE_AH,
                       ib_uverbs_create_ah{.pd_handle = pd, .attr = {.dlid = 1, .port_num = 1}});
    case 5:
        return command(IB_USER_VERBS_CMD_ATTACH_MCAST + input_.below(2),
                       ib_uverbs_attach_mcast{{0xff}, qp, 0xc000});
    case 6: // whichever it is, its handles are among the first words
        return command(
            input_.below(48) | (input_.below(2) << 7),
            std::array<uint32_t, 32>{input_.below(9), 0, input_.below(9), input_.below(9)});
    default:
        return method(
            input_.below(UVERBS_OBJECT_ASYNC_EVENT + 1), input_.below(8) | (input_.below(2) << 12),
            {number(0, input_.below(12)), number(1, input_.below(9)), number(2, input_.below(9)),
             out(input_.below(8)), in(input_.below(8), ib_uverbs_sge{pages, 8})});
    }
}

constexpr unsigned connecting_steps = 12;

/// The IDs are numbered from 1: the listener, the client, and the request that the listener gets.
int64_t Caller::connect(unsigned step) {
    rdma_ucm_resolve_addr address{.id = 2, .timeout_ms = 100, .dst_size = sizeof(sockaddr_in)};
    const sockaddr_in server{AF_INET, htons(7), {htonl(own_ip)}};
    std::memcpy(&address.dst_addr, &server, sizeof server);
    const rdma_ucm_conn_param offer{.qp_num = 17, .private_data_len = 8, .valid = 1};
    network_.run(std::chrono::milliseconds{1}, 20);
    switch (step) {
    case 0:
    case 1:
        return tell_cm(RDMA_USER_CM_CMD_CREATE_ID,
                       rdma_ucm_create_id{1, results, RDMA_PS_TCP, IB_UVERBS_QPT_RC});
    case 2:
        return tell_cm(RDMA_USER_CM_CMD_BIND, rdma_ucm_bind{1, sizeof server, 0, address.dst_addr});
    case 3:
        return tell_cm(RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{1, 4});
    case 4:
        return tell_cm(RDMA_USER_CM_CMD_RESOLVE_ADDR, address);
    case 5:
        return tell_cm(RDMA_USER_CM_CMD_RESOLVE_ROUTE, rdma_ucm_resolve_route{2, 100});
    case 6:
        return tell_cm(RDMA_USER_CM_CMD_CONNECT, rdma_ucm_connect{offer, 2});
    case 7:
        return tell_cm(RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{results});
    case 8:
        return tell_cm(RDMA_USER_CM_CMD_ACCEPT, rdma_ucm_accept{1, offer, 3});
    case 9:
        return tell_cm(RDMA_USER_CM_CMD_JOIN_MCAST,
                       rdma_ucm_join_mcast{results, 1, 2, sizeof server, 0, address.dst_addr});
    case 10: // most commands start with an ID, or with a response and then an ID
        return tell_cm(input_.below(24),
                       std::array<uint32_t, 80>{input_.below(5), input_.below(4)});
    default:
        return tell_cm(
            input_.below(24),
            std::array<uint32_t, 80>{results, 0, input_.below(5),
                                     input_.ConsumeBool() ? input_.below(4) : files_[cm].get()});
    }
}

/// The MADs go to this host's own connection manager and SA client, as from a hostile peer.
int64_t Caller::manage(unsigned step) {
    const auto kind = static_cast<wire::MadClass>(input_.ConsumeBool() ? 7 : input_.below(256));
    wire::Mad mad =
        wire::Mad::of(kind, 2, static_cast<wire::Method>(input_.ConsumeBool() ? 3 : 0x81));
    as_writable_bytes(std::span{&mad, 1})[17] = static_cast<std::byte>(0x10 + input_.below(11));
    switch (step) {
    case 0:
        return call(
            WEFT_CALL_IOCTL, umad,
            put(ib_user_mad_reg_req2{.qpn = 1, .mgmt_class = raw(kind), .mgmt_class_version = 2}),
            0, IB_USER_MAD_REGISTER_AGENT2);
    case 1:
        put(ib_user_mad_hdr{
            .qpn = htonl(1), .qkey = htonl(0x8001'0000), .lid = htons(raw(network_.lid("node1")))});
        put(mad);
        return call(WEFT_CALL_WRITE, umad, arguments, cursor_ - arguments);
    case 2:
        return call(WEFT_CALL_READ, umad, results, input_.below(1024));
    default:
        put(nlmsghdr{24, static_cast<uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, input_.below(16)))});
        put(std::pair{nlattr{8, RDMA_NLDEV_ATTR_DEV_INDEX}, 0U});
        return call(WEFT_CALL_NETLINK, umad, arguments, 4096, cursor_ - arguments);
    }
}

void Caller::disturb() {
    const auto kind = static_cast<weft_call_kind>(WEFT_CALL_UNMAP + input_.below(5));
    const auto some_pages = [this] { return 4096ULL * input_.below(12); };
    switch (input_.below(8)) {
    case 0:
        input_.among(files_) = {};
        break;
    case 1:
        host().kernel().hcas[0].device.function.fail();
        break;
    case 2:
        network_.run(std::chrono::milliseconds{input_.below(5000)}, 30);
        break;
    case 3:
        call(WEFT_CALL_MMAP, verbs, 0, 4096, some_pages());
        break;
    default:
        call(kind, verbs, pages + some_pages(), some_pages(),
             input_.ConsumeBool() ? pages + some_pages() : 0);
    }
}

} // namespace

void fuzz(Input& input) {
    static const pid_t process = start_process();
    const bool is_ethernet = input.ConsumeBool();
    Caller caller{input, process, is_ethernet};
    for (unsigned step = 0; step < creating_steps; ++step) {
        insist(caller.create(step) == 0, "a verb that is right has failed");
    }
    for (unsigned step = 0, last = input.below(8); step < last; ++step) {
        insist(caller.connect(step) > 0 || !is_ethernet,
               "a command of the RDMA CM's that is right has failed");
    }
    for (unsigned step = 0; step < 48 && input.has_more(); ++step) {
        caller.spoils = input.ConsumeBool();
        switch (input.below(5)) {
        case 0:
            caller.create(input.below(creating_steps));
            break;
        case 1:
            caller.change(input.below(9));
            break;
        case 2:
            caller.connect(input.below(connecting_steps));
            break;
        case 3:
            caller.manage(input.below(4));
            break;
        default:
            caller.disturb();
        }
    }
}

} // namespace weft::fuzz
