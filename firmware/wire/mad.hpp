// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Management datagrams: 256 bytes that get or set one attribute of a node.
#pragma once

#include "wire/layout.hpp"
#include "wire/types.hpp"

#include <algorithm>

#include <boost/endian/conversion.hpp>

namespace weft::wire {

enum class MadClass : uint8_t {
    subnet = 0x01,
    administration = 0x03,
    performance = 0x04,
    connection = 0x07,
    congestion_control = 0x21,
    subnet_directed = 0x81,
};

/// Whether the class is in the vendor range 0x30 to 0x4f, whose MADs carry the vendor's OUI.
constexpr bool has_vendor(MadClass mad_class) {
    return raw(mad_class) >= 0x30 && raw(mad_class) <= 0x4f;
}

enum class Method : uint8_t {
    get = 0x01,
    set = 0x02,
    send = 0x03,
    trap = 0x05,
    trap_repress = 0x07,
    get_table = 0x12,
    remove = 0x15,
    response = 0x81
};

enum class MadStatus : uint16_t {
    ok = 0,
    bad_version = 1 << 2,
    unsupported = 3 << 2, ///< this method on this attribute
    invalid_field = 7 << 2,
};

/// The attributes of the two subnet management classes.
enum class SmAttribute : uint16_t {
    notice = 0x02,
    node_description = 0x10,
    node_info = 0x11,
    switch_info = 0x12,
    guid_info = 0x14,
    port_info = 0x15,
    pkey_table = 0x16,
    sl_to_vl_table = 0x17,
    vl_arbitration_table = 0x18,
    linear_forwarding_table = 0x19,
    multicast_forwarding_table = 0x1b,
    sm_info = 0x20,
    reachability = 0xff30, ///< weft's own, between switches that route adaptively
    fdr10_port_info = 0xff90,
};

enum class SaAttribute : uint16_t { path_record = 0x35, member_record = 0x38 };

/// The connection manager's messages.
enum class CmAttribute : uint16_t {
    req = 0x10,
    mra,
    rej,
    rep,
    rtu,
    dreq,
    drep,
    sidr_req,
    sidr_rep
};

enum class PmAttribute : uint16_t {
    class_port_info = 0x01,
    port_counters = 0x12,
    receive_error_details = 0x15,
    transmit_discard_details = 0x16,
    port_counters_extended = 0x1d,
};

enum class CcAttribute : uint16_t {
    class_port_info = 0x01,
    congestion_info = 0x11,
    key_info = 0x12,
    log = 0x13,
    switch_setting = 0x14,
    switch_port_setting = 0x15,
    adapter_setting = 0x16,
    control_table = 0x17,
    timestamp = 0x18,
};

enum class RmppType : uint8_t { data = 1, ack = 2, stop = 3, abort = 4 };

struct Mad : Layout<Mad, 256> {
    static constexpr Field<unsigned, 0, 8> base_version{};
    static constexpr Field<MadClass, 8, 8> mad_class{};
    static constexpr Field<unsigned, 16, 8> class_version{};
    static constexpr Field<Method, 24, 8> method{};
    static constexpr Field<bool, 24, 1> responds{}; ///< the method's top bit
    static constexpr Field<MadStatus, 33, 15> status{};
    static constexpr Field<uint64_t, 64, 64> transaction{};
    static constexpr Field<uint32_t, 64, 32> agent{}; ///< the TID's upper half, by convention
    static constexpr Field<SmAttribute, 128, 16> sm_attribute{};
    static constexpr Field<PmAttribute, 128, 16> pm_attribute{};
    static constexpr Field<CcAttribute, 128, 16> cc_attribute{};
    static constexpr Field<SaAttribute, 128, 16> sa_attribute{};
    static constexpr Field<CmAttribute, 128, 16> cm_attribute{};
    static constexpr Field<uint32_t, 160, 32> modifier{};
    static constexpr Field<uint64_t, 192, 64> mkey{};
    static constexpr Field<uint64_t, 192, 64> cc_key{};

    // A directed-route SMP carries its own route, so that it can travel before any LID exists.
    static constexpr Field<bool, 32, 1> returning{};
    static constexpr Field<unsigned, 48, 8> hop_pointer{};
    static constexpr Field<unsigned, 56, 8> hop_count{};
    static constexpr Field<Lid, 256, 16> directed_slid{};
    static constexpr Field<Lid, 272, 16> directed_dlid{};

    // In a class that has the reliable multi-packet protocol (RMPP), this follows the common
    // header.
    static constexpr Field<unsigned, 192, 8> rmpp_version{};
    static constexpr Field<RmppType, 200, 8> rmpp_type{};
    static constexpr Field<unsigned, 208, 5> rmpp_time{};
    static constexpr Field<bool, 213, 1> rmpp_last{};
    static constexpr Field<bool, 214, 1> rmpp_first{};
    static constexpr Field<bool, 215, 1> rmpp_active{};
    static constexpr Field<unsigned, 216, 8> rmpp_status{};
    static constexpr Field<uint32_t, 224, 32> segment{};
    static constexpr Field<uint32_t, 256, 32> rmpp_length{}; ///< in a data segment
    static constexpr Field<uint32_t, 256, 32> window_end{};  ///< in an ACK
    static constexpr Field<uint32_t, 296, 24> vendor{};

    // An SA query's component mask, which says which fields of the record must match.
    static constexpr Field<uint64_t, 384, 64> components{};
    static constexpr size_t record_offset = 56;

    static Mad of(MadClass its_class, unsigned version, Method its_method) {
        Mad mad;
        mad.set(base_version, 1);
        mad.set(mad_class, its_class);
        mad.set(class_version, version);
        mad.set(method, its_method);
        return mad;
    }

    static constexpr unsigned sa_version = 2;

    /// `matching` says which of the record's fields count.
    template <class Record>
    static Mad sa_request(Method its_method, SaAttribute its_attribute, const Record& record,
                          uint64_t matching) {
        Mad mad = of(MadClass::administration, sa_version, its_method);
        mad.set(sa_attribute, its_attribute);
        mad.set(components, matching);
        mad.set_attribute(record, record_offset);
        return mad;
    }

    [[nodiscard]] bool is_response() const {
        return get(responds) || get(method) == Method::trap_repress;
    }

    static constexpr unsigned max_hops = 63;
    [[nodiscard]] auto initial_path() { return bytes().subspan<128, 64>(); }
    [[nodiscard]] auto return_path() { return bytes().subspan<192, 64>(); }

    [[nodiscard]] bool is_directed() const { return get(mad_class) == MadClass::subnet_directed; }
    [[nodiscard]] bool is_smp() const {
        return is_directed() || get(mad_class) == MadClass::subnet;
    }

    /// The attribute's offset in the MAD, in every class that the firmware has an agent for.
    static constexpr size_t data_offset = 64;
    [[nodiscard]] auto smp_data() { return bytes().subspan<data_offset, 64>(); }

    template <class Attribute> [[nodiscard]] Attribute attribute(size_t at = data_offset) const {
        Attribute value;
        std::ranges::copy(bytes().subspan(at, Attribute::size), value.bytes().begin());
        return value;
    }

    template <class Attribute> void set_attribute(const Attribute& value, size_t at = data_offset) {
        std::ranges::copy(value.bytes(), bytes().subspan(at, Attribute::size).begin());
    }

    /// For an SMP whose attribute is a block of a table: entry `index` of that block.
    template <class T> [[nodiscard]] T entry(size_t index) const {
        const auto* at =
            reinterpret_cast<const unsigned char*>(&bytes()[data_offset + (index * sizeof(T))]);
        return boost::endian::endian_load<T, sizeof(T), boost::endian::order::big>(at);
    }

    template <class T> void set_entry(size_t index, T value) {
        auto* at = reinterpret_cast<unsigned char*>(&bytes()[data_offset + (index * sizeof(T))]);
        boost::endian::endian_store<T, sizeof(T), boost::endian::order::big>(at, value);
    }

    template <class T> static constexpr size_t entries = 64 / sizeof(T);
};

} // namespace weft::wire
