// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One port's client of the subnet administrator (SA): it asks for paths, and joins multicast
// groups.
#pragma once

#include "hosts/agent.hpp"
#include "kernel/device.hpp"
#include "wire/member_record.hpp"

namespace weft::kernel {

class SaClient : public Client {
  public:
    /// A request that awaits its answer. Destroying it cancels it.
    class Query {
      public:
        /// `error` is 0, ETIMEDOUT, EAGAIN if there is no SA yet, or EINVAL if the SA refuses.
        /// It is never called before the constructor returns, and it may destroy the query.
        using Done = std::function<void(int error, const wire::Mad& reply)>;

        Query(SaClient& client, wire::Mad request, link::Time timeout, Done done);
        Query(const Query&) = delete;
        Query& operator=(const Query&) = delete;
        ~Query() { client_.queries_.erase(id_); }

      private:
        friend SaClient;

        SaClient& client_;
        uint32_t id_ = ++client_.last_query_;
        Done done_;
        int error_ = EAGAIN;
        wire::Mad reply_;
        link::Task finisher_{[this] { std::exchange(done_, {})(error_, wire::Mad{reply_}); }};
    };

    /// One user's membership of a group. The port leaves when its last such user has gone.
    class Membership : public link::ListHook {
      public:
        /// `changed` gets the join's result, and ENETRESET if the SA may since have forgotten it.
        /// It may destroy the membership.
        Membership(SaClient& client, wire::MemberRecord wanted, uint32_t components,
                   link::Time timeout, std::function<void(int error)> changed);
        Membership(const Membership&) = delete;
        Membership& operator=(const Membership&) = delete;
        ~Membership();

        [[nodiscard]] bool has_joined() const { return is_known_ && !query_; }
        /// After the join, it has the group's parameters.
        [[nodiscard]] const wire::MemberRecord& record() const { return record_; }

      private:
        friend SaClient;

        void finish(int error);

        SaClient& client_;
        wire::MemberRecord record_;
        std::function<void(int)> changed_;
        std::optional<Query> query_;
        bool is_known_ = true; ///< whether the SA may have it
    };

    SaClient(Device& device, unsigned port, hosts::MadLayer& layer);

    /// The request for one reversible path. `wanted` has the GIDs, the P_Key and those `more`.
    static wire::Mad path_request(wire::PathRecord wanted, uint64_t more = 0);

    void device_removed() override { lose_memberships(); }
    void port_changed(unsigned port, weft_event_type event) override;

  private:
    /// Returns false if the port knows of no SA.
    bool send(wire::Mad request, uint32_t id, hosts::RetryPolicy policy);
    void receive(const hosts::Delivery& delivery);
    void lose_memberships();

    Device& device_;
    unsigned port_;
    hosts::Agent agent_;
    uint32_t last_query_ = 0;
    std::map<uint32_t, Query*> queries_;
    link::List<Membership> memberships_;
};

} // namespace weft::kernel
