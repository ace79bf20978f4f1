// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/nldev.hpp"

#include "management/port_info.hpp"
#include "native/host_files.hpp"
#include "native/netlink.hpp"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <rdma/weft-abi.h>
#include <verbs/protocol.h>

namespace weft::native {
namespace {

using kernel::fail;
using kernel::require;

class Nldev {
  public:
    Nldev(kernel::Host& host, const nlmsghdr& header, std::span<const std::byte> attributes)
        : host_(host), request_(header), given_(attributes_in(attributes)) {}

    std::vector<std::byte> answer() {
        int error = 0;
        try {
            serve();
        } catch (const std::system_error& failure) {
            error = -failure.code().value();
        }
        if (error != 0 || (!is_dump() && (request_.nlmsg_flags & NLM_F_ACK) != 0)) {
            begin(NLMSG_ERROR, 0);
            append(as_bytes(std::span<const nlmsgerr>{{{error, request_}}}));
        } else if (is_dump()) {
            begin(NLMSG_DONE, NLM_F_MULTI);
            append(as_bytes(std::span{&error, 1}));
        }
        return std::move(bytes_);
    }

  private:
    [[nodiscard]] bool is_dump() const { return (request_.nlmsg_flags & NLM_F_DUMP) != 0; }

    void serve() {
        require(RDMA_NL_GET_CLIENT(request_.nlmsg_type) == RDMA_NL_NLDEV);
        switch (RDMA_NL_GET_OP(request_.nlmsg_type)) {
        case RDMA_NLDEV_CMD_GET:
            for (uint32_t index = 0; index < host_.hcas.size(); ++index) {
                if (is_dump() ? host_.hcas[index].device.is_present() : index == chosen_device()) {
                    describe_device(index);
                }
            }
            break;
        case RDMA_NLDEV_CMD_PORT_GET:
            for (const kernel::Port& port : host_.hcas[chosen_device()].ports) {
                if (is_dump() || port.number == number(RDMA_NLDEV_ATTR_PORT_INDEX)) {
                    describe_port(chosen_device(), port);
                }
            }
            require(!bytes_.empty());
            break;
        case RDMA_NLDEV_CMD_GET_CHARDEV:
            describe_verbs_device();
            break;
        case RDMA_NLDEV_CMD_SYS_GET: // a region stays with the parent's addresses after a fork
            begin(request_.nlmsg_type, is_dump() ? NLM_F_MULTI : 0);
            put(RDMA_NLDEV_SYS_ATTR_NETNS_MODE, uint8_t{0});
            put(RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, uint8_t{1});
            break;
        default:
            fail(EOPNOTSUPP);
        }
    }

    void describe_device(uint32_t index) {
        const kernel::Host::Hca& hca = host_.hcas[index];
        const bool is_ethernet = hca.ports.front().ethernet != nullptr;
        begin_about(index);
        put(RDMA_NLDEV_ATTR_PORT_INDEX, static_cast<uint32_t>(hca.ports.size()));
        put_text(RDMA_NLDEV_ATTR_FW_VERSION, firmware_version());
        put(RDMA_NLDEV_ATTR_NODE_GUID, uint64_t{hca.device.info.node_guid});
        put(RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, uint64_t{hca.device.info.system_guid});
        put(RDMA_NLDEV_ATTR_DEV_NODE_TYPE, static_cast<uint8_t>(hca.device.adapter.type()));
        put_text(RDMA_NLDEV_ATTR_DEV_PROTOCOL, is_ethernet ? "roce" : "ib");
    }

    void describe_port(uint32_t index, const kernel::Port& port) {
        const wire::PortInfo info = management::describe_port(port.device.adapter, port.number);
        begin_about(index);
        put(RDMA_NLDEV_ATTR_PORT_INDEX, uint32_t{port.number});
        if (port.ipoib) {
            put(RDMA_NLDEV_ATTR_CAP_FLAGS, uint64_t{port.end().capabilities});
            put(RDMA_NLDEV_ATTR_SUBNET_PREFIX, port.gid(0).prefix);
            put(RDMA_NLDEV_ATTR_LID, uint32_t{raw(port.end().lid)});
            put(RDMA_NLDEV_ATTR_SM_LID, uint32_t{raw(port.end().sm_lid)});
            put(RDMA_NLDEV_ATTR_LMC, static_cast<uint8_t>(port.end().lmc));
        }
        put(RDMA_NLDEV_ATTR_PORT_STATE, static_cast<uint8_t>(info.get(wire::PortInfo::state)));
        put(RDMA_NLDEV_ATTR_PORT_PHYS_STATE,
            static_cast<uint8_t>(info.get(wire::PortInfo::physical_state)));
        put(RDMA_NLDEV_ATTR_NDEV_INDEX, uint32_t{port.interface().settings().index});
        put_text(RDMA_NLDEV_ATTR_NDEV_NAME, interface_name(host_, port));
    }

    /// librdmacm asks for its own device too, and looks in /sys when it is refused.
    void describe_verbs_device() {
        const std::span type = given_[RDMA_NLDEV_ATTR_CHARDEV_TYPE];
        require(std::ranges::equal(type, std::span{"uverbs"}), EOPNOTSUPP);
        const uint32_t index = chosen_device();
        begin(request_.nlmsg_type, 0);
        put(RDMA_NLDEV_ATTR_CHARDEV, uint64_t{WEFT_DEVICE_MAJOR << 8} | (first_uverbs + index));
        put(RDMA_NLDEV_ATTR_CHARDEV_ABI, uint64_t{WEFT_UVERBS_ABI_VERSION});
        put_text(RDMA_NLDEV_ATTR_CHARDEV_NAME, weft::format("uverbs{}", index));
    }

    uint32_t number(unsigned attribute) {
        require(given_[attribute].size() == sizeof(uint32_t));
        return boost::endian::load_little_u32(given_[attribute].data());
    }

    uint32_t chosen_device() {
        const uint32_t index = number(RDMA_NLDEV_ATTR_DEV_INDEX);
        require(index < host_.hcas.size() && host_.hcas[index].device.is_present());
        return index;
    }

    void begin(uint16_t type, uint16_t flags) {
        start_ = bytes_.size();
        const nlmsghdr header{0, type, flags, request_.nlmsg_seq};
        append(as_bytes(std::span{&header, 1}));
    }

    void begin_about(uint32_t index) {
        begin(request_.nlmsg_type, is_dump() ? NLM_F_MULTI : 0);
        put(RDMA_NLDEV_ATTR_DEV_INDEX, index);
        put_text(RDMA_NLDEV_ATTR_DEV_NAME, weft::format("weft{}", index));
    }

    void append(std::span<const std::byte> more) {
        bytes_.insert(bytes_.end(), more.begin(), more.end());
        bytes_.resize(NLMSG_ALIGN(bytes_.size()));
        reinterpret_cast<nlmsghdr*>(&bytes_[start_])->nlmsg_len = bytes_.size() - start_;
    }

    void put_bytes(uint16_t type, std::span<const std::byte> value) {
        const nlattr header{static_cast<uint16_t>(NLA_HDRLEN + value.size()), type};
        append(as_bytes(std::span{&header, 1}));
        append(value);
    }

    void put(uint16_t type, std::unsigned_integral auto value) {
        put_bytes(type, as_bytes(std::span{&value, 1}));
    }

    void put_text(uint16_t type, const std::string& text) {
        put_bytes(type, as_bytes(std::span{text.c_str(), text.size() + 1}));
    }

    kernel::Host& host_;
    nlmsghdr request_;
    NetlinkAttributes given_;
    std::vector<std::byte> bytes_;
    size_t start_ = 0; ///< of the last message
};

} // namespace

std::vector<std::byte> answer_nldev(kernel::Host& host, std::span<const std::byte> request) {
    nlmsghdr header{};
    require(request.size() >= sizeof header);
    std::memcpy(&header, request.data(), sizeof header);
    return Nldev{host, header, request.subspan(sizeof header)}.answer();
}

} // namespace weft::native
