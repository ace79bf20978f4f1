// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The records of ibnetdiscover's default output: settings, a node, then a line for each cable.
//
//     caguid=0x2c90300005678
//     Ca  2 "H-0002c90300005678"  # "node1 HCA-1"
//     [1](2c90300005679)  "S-0002c90200001234"[10]  # lid 7 lmc 0 "leaf1" lid 2 4xEDR
//
// An ibsim net file is the same with less in it, and with some settings of its own.
#pragma once

#include "topology/formats/cursor.hpp"
#include "topology/formats/survey.hpp"

namespace weft::fabric {

class Records {
  public:
    explicit Records(Survey& survey) : survey_(survey) {}

    /// Returns false if the line is not in this format.
    bool read(Cursor line);
    /// Joins the cables that go to an ibsim alias, which may be defined after them.
    void finish();

    std::string module; ///< ibsim puts this before the names in one file, to keep them apart

  private:
    struct Mention {
        Survey::End near;
        std::string alias;
        Survey::LinkFacts facts;
        Place place;
    };

    bool read_setting(Cursor line);
    bool read_node(Cursor line);
    void read_cable(Cursor& line);
    void read_alias(Cursor& line);
    Survey::End read_own_port(Cursor& line);
    void read_remarks(Cursor& line, Survey::End near, std::optional<Survey::End> far,
                      Survey::LinkFacts& facts);
    Guid next_guid(wire::NodeType type, const std::string& id, unsigned ports);
    Survey::Node& mention(std::string_view name);
    [[nodiscard]] std::string alias_of(std::string_view name) const;

    Survey& survey_;
    Survey::Node* current_ = nullptr;
    management::Identity coming_; ///< what the settings so far say about the next node
    Guid coming_port_guid_{};
    // Indexed by node type. ibsim numbers nodes upwards from the last GUID that it was given.
    std::array<uint64_t, 4> guid_bases_{0, 0x100000, 0x200000, 0x300000};
    std::array<uint64_t, 4> next_guids_ = guid_bases_;
    bool guid_is_given_ = false;
    link::Rates enabled_{link::x1 | link::x4, link::sdr}; ///< ibsim's default rates
    std::map<std::string, Survey::End> aliases_;
    std::vector<Mention> to_aliases_;
};

} // namespace weft::fabric
