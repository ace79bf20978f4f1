// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The connection manager's messages. Each fills the 232 bytes that follow a MAD's common header.
//
//     connecting:     REQ ->  <- REP  RTU ->     with MRA to ask for more time, and REJ to refuse
//     disconnecting:  DREQ ->  <- DREP
//     finding a UD service's QP:  SIDR_REQ ->  <- SIDR_REP
//
// "Local" is always the sender's, and "remote" the receiver's.
#pragma once

#include "wire/mad.hpp"

namespace weft::wire::cm {

constexpr size_t message_offset = 24;
constexpr unsigned class_version = 2;

/// `PrivateData` is the offset, in bytes, of the data that the two programs exchange.
template <class Self, CmAttribute Attribute, size_t PrivateData>
struct Message : Layout<Self, 232> {
    template <class T, unsigned Offset, unsigned Width>
    using Field = Layout<Self, 232>::template Field<T, Offset, Width>;

    static constexpr CmAttribute attribute = Attribute;
    static constexpr size_t private_size = 232 - PrivateData;
    /// In a SIDR message, the request's ID.
    static constexpr Field<uint32_t, 0, 32> local_id{};
    /// Not in a REQ or a SIDR message.
    static constexpr Field<uint32_t, 32, 32> remote_id{};

    [[nodiscard]] auto private_data() { return this->bytes().template subspan<PrivateData>(); }
    [[nodiscard]] auto private_data() const {
        return this->bytes().template subspan<PrivateData>();
    }
};

/// What an MRA or a REJ is about.
enum class Subject : uint8_t { req, rep, other };

struct Req : Message<Req, CmAttribute::req, 140> {
    enum Transport : uint8_t { rc, uc };

    static constexpr Field<uint64_t, 64, 64> service_id{};
    static constexpr Field<Guid, 128, 64> ca_guid{};
    static constexpr Field<Qpn, 256, 24> qpn{};
    static constexpr Field<uint8_t, 280, 8> responder_resources{};
    static constexpr Field<uint8_t, 312, 8> initiator_depth{};
    static constexpr Field<uint8_t, 344, 5> remote_response_time{};
    static constexpr Field<Transport, 349, 2> transport{};
    static constexpr Field<bool, 351, 1> flow_control{};
    static constexpr Field<Psn, 352, 24> starting_psn{};
    static constexpr Field<uint8_t, 376, 5> local_response_time{};
    static constexpr Field<uint8_t, 381, 3> retry_count{};
    static constexpr Field<PKey, 384, 16> pkey{};
    static constexpr Field<Mtu, 400, 4> mtu{};
    static constexpr Field<uint8_t, 405, 3> rnr_retry_count{};
    static constexpr Field<uint8_t, 408, 4> cm_retries{};
    static constexpr Field<bool, 412, 1> srq{};
    static constexpr Field<bool, 415, 1> xrc{}; ///< the extended transport type's low bit

    // The primary path.
    static constexpr Field<Lid, 416, 16> local_lid{};
    static constexpr Field<Lid, 432, 16> remote_lid{};
    static constexpr GidField<448> local_gid{};
    static constexpr GidField<576> remote_gid{};
    static constexpr Field<uint32_t, 704, 20> flow_label{};
    static constexpr Field<uint8_t, 730, 6> rate{};
    static constexpr Field<uint8_t, 736, 8> traffic_class{};
    static constexpr Field<uint8_t, 744, 8> hop_limit{};
    static constexpr Field<uint8_t, 752, 4> sl{};
    static constexpr Field<bool, 756, 1> subnet_local{};
    static constexpr Field<uint8_t, 760, 5> ack_timeout{};
};

struct Mra : Message<Mra, CmAttribute::mra, 10> {
    static constexpr Field<Subject, 64, 2> subject{};
    static constexpr Field<uint8_t, 72, 5> service_time{};
};

struct Rej : Message<Rej, CmAttribute::rej, 84> {
    enum Reason : uint16_t {
        timeout = 4,
        invalid_service_id = 8,
        consumer = 28,
        vendor_option = 35,
    };

    static constexpr Field<Subject, 64, 2> subject{};
    static constexpr Field<unsigned, 72, 7> info_length{};
    static constexpr Field<Reason, 80, 16> reason{};
    /// With `timeout`, since the sender may not have learnt the receiver's ID.
    static constexpr Field<Guid, 96, 64> ca_guid{};
};

struct Rep : Message<Rep, CmAttribute::rep, 36> {
    static constexpr Field<Qpn, 96, 24> qpn{};
    static constexpr Field<Qpn, 128, 24> xrc_qpn{};
    static constexpr Field<Psn, 160, 24> starting_psn{};
    static constexpr Field<uint8_t, 192, 8> responder_resources{};
    static constexpr Field<uint8_t, 200, 8> initiator_depth{};
    static constexpr Field<uint8_t, 208, 5> ack_delay{};
    static constexpr Field<bool, 215, 1> flow_control{};
    static constexpr Field<uint8_t, 216, 3> rnr_retry_count{};
    static constexpr Field<bool, 219, 1> srq{};
    static constexpr Field<Guid, 224, 64> ca_guid{};
};

struct Rtu : Message<Rtu, CmAttribute::rtu, 8> {};

struct Dreq : Message<Dreq, CmAttribute::dreq, 12> {
    static constexpr Field<Qpn, 64, 24> remote_qpn{};
};

struct Drep : Message<Drep, CmAttribute::drep, 8> {};

struct SidrReq : Message<SidrReq, CmAttribute::sidr_req, 16> {
    static constexpr Field<PKey, 32, 16> pkey{};
    static constexpr Field<uint64_t, 64, 64> service_id{};
};

struct SidrRep : Message<SidrRep, CmAttribute::sidr_rep, 96> {
    enum Status : uint8_t { success, unsupported, rejected };

    static constexpr Field<Status, 32, 8> status{};
    static constexpr Field<Qpn, 64, 24> qpn{};
    static constexpr Field<uint64_t, 96, 64> service_id{};
    static constexpr Field<QKey, 160, 32> qkey{};
};

/// What the RDMA CM puts at the start of a request's private data, since the CM knows no IP. An
/// IPv4 address is in the last four bytes of its field.
struct IpHeader : Layout<IpHeader, 36> {
    static constexpr Field<unsigned, 0, 8> version{};
    static constexpr Field<unsigned, 8, 4> ip_version{};
    static constexpr Field<uint16_t, 16, 16> source_port{};
    static constexpr GidField<32> source{};
    static constexpr GidField<160> destination{};
};

} // namespace weft::wire::cm
