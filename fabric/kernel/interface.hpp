// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port's IP interface, of either link layer, and its table of neighbours.
#pragma once

#include "kernel/datagram_qp.hpp"
#include "kernel/discovery.hpp"

namespace weft::kernel {

class Port;

class Interface : public Client {
  public:
    /// A wait for a neighbour's link address. Destroying it cancels it.
    struct Resolution : link::ListHook {
        /// It gets null if the neighbour does not answer.
        std::function<void(const LinkAddress*)> done;
    };

    explicit Interface(Port& own);

    /// Both are null while the host is not running.
    void plug_into(IpStack* stack, NetDevice* net);
    void configure(NetDevice::Settings wanted);
    [[nodiscard]] const NetDevice::Settings& settings() const { return settings_; }
    [[nodiscard]] bool has_address(Gid address) const {
        return std::ranges::count(settings_.addresses, address) != 0;
    }

    [[nodiscard]] virtual LinkAddress link_address() const = 0;
    [[nodiscard]] bool has_carrier() const { return has_carrier_; }
    [[nodiscard]] bool has_room() const { return !qp_ || qp_->has_room(); }
    /// Takes an IP packet for IPoIB, or a frame for Ethernet.
    virtual void send(std::span<const std::byte> packet) = 0;

    /// Null if it is not known yet. Asks the neighbour unless it has been heard from lately.
    const LinkAddress* find(Gid neighbor);
    /// For when find() has just returned null.
    void await(Gid neighbor, Resolution& resolution);

    void device_added() override { update(); }

    Port& port;

  protected:
    /// Brings the interface into line with its settings, and with the state of its port.
    virtual void update() = 0;
    virtual void solicit(const Discovery& request) = 0;

    void learn(const Discovery& message);
    void set_carrier(bool is_on);
    /// Leaves qp_ empty if programs have taken every QP.
    void make_qp(weft_qp_type type, uint32_t longest,
                 std::function<void(const DatagramQp::Arrival&)> receive);

    IpStack* stack_ = nullptr;
    NetDevice* net_ = nullptr;
    std::unique_ptr<DatagramQp> qp_;

  private:
    struct Neighbor {
        Neighbor(Interface& owner, Gid ip) : timer([&owner, ip] { owner.probe(ip); }) {}

        LinkAddress address;
        link::Time heard{};
        unsigned probes = 0; ///< since it was last heard from
        link::Timer timer;
        link::List<Resolution> waiting;
    };

    void probe(Gid ip);

    NetDevice::Settings settings_;
    std::map<Gid, Neighbor> neighbors_;
    bool has_carrier_ = false;
};

} // namespace weft::kernel
