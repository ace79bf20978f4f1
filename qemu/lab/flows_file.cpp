// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/flows_file.hpp"

#include "fabric/words.hpp"
#include "wire/refusal.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/tokenizer.hpp>
#include <map>
#include <sstream>

namespace weft::lab {
namespace {

using simulator::Demand;
using simulator::Outcome;

class FlowsReader {
  public:
    FlowsReader(const fabric::Topology& topology, uint8_t sl) : topology_(topology), sl_(sl) {}

    void read(const std::string& line) {
        if (line.find_first_not_of(" \t,;\"") == std::string::npos || line.starts_with('#') ||
            boost::istarts_with(line, "sep=")) {
            return;
        }
        if (columns_.empty()) {
            read_header(line);
        } else if (flows.size() == Demand::most_flows) {
            refuse("there are more than {} flows, the limit", Demand::most_flows);
        } else {
            read_flow(cells_of(line));
        }
    }

    std::vector<Outcome> flows;

  private:
    [[nodiscard]] std::vector<std::string> cells_of(const std::string& line) const {
        const boost::escaped_list_separator<char> dialect{"", separator_, "\""};
        std::vector<std::string> cells;
        for (const std::string& cell : boost::tokenizer{line, dialect}) {
            cells.push_back(boost::trim_copy(cell));
        }
        while (!cells.empty() && cells.back().empty()) {
            cells.pop_back();
        }
        return cells;
    }

    void read_header(const std::string& line) {
        const size_t first = line.find_first_of(",;\t");
        separator_ = first == std::string::npos ? "," : line.substr(first, 1);
        for (const std::string& cell : cells_of(line)) {
            const std::string name = boost::to_lower_copy(cell);
            if (!name.empty() && std::ranges::count(known, name) == 0) {
                refuse("the first line names the columns, which are from, to, bytes, and perhaps "
                       "start and sl; not {}",
                       fabric::quote(cell));
            }
            if (!name.empty() && !columns_.emplace(name, width_).second) {
                refuse("there are two columns named {}", name);
            }
            ++width_;
        }
        for (const std::string name : {"from", "to", "bytes"}) {
            if (!columns_.contains(name)) {
                refuse("the column \"{}\" is missing", name);
            }
        }
    }

    void read_flow(const std::vector<std::string>& cells) {
        if (cells.size() > width_) {
            refuse("it has {} cells, and there are {} columns", cells.size(), width_);
        }
        const auto cell = [&](const std::string& name, const std::string& otherwise = {}) {
            const size_t at = columns_.contains(name) ? columns_.at(name) : cells.size();
            std::string text = at < cells.size() && !cells[at].empty() ? cells[at] : otherwise;
            if (text.empty()) {
                refuse("\"{}\" is empty", name);
            }
            return text;
        };
        const uint32_t from = find_adapter(topology_, cell("from"));
        const uint32_t to = find_adapter(topology_, cell("to"));
        if (from == to) {
            refuse("a flow is between two HCAs");
        }
        flows.push_back({from, to, fabric::parse_size(cell("bytes"), "bytes", Demand::most_bytes),
                         static_cast<uint8_t>(
                             fabric::parse_count(cell("sl", std::to_string(sl_)), "sl", 15, 0)),
                         fabric::parse_time(cell("start", "0"), "start", true)});
    }

    static constexpr std::array known{"from", "to", "bytes", "start", "sl"};

    const fabric::Topology& topology_;
    uint8_t sl_;
    std::string separator_;
    std::map<std::string, size_t> columns_;
    size_t width_ = 0;
};

} // namespace

uint32_t find_adapter(const fabric::Topology& topology, const std::string& text) {
    const uint32_t node = topology.find(text).front();
    if (!topology.nodes()[node].is_adapter()) {
        refuse("{} is not a host", topology.name_of(node));
    }
    return node;
}

std::vector<Outcome> parse_flows(const std::string& name, std::string_view text,
                                 const fabric::Topology& topology, uint8_t sl) {
    FlowsReader reader{topology, sl};
    std::istringstream lines{std::string{text}};
    unsigned number = 0;
    for (std::string line; ++number, std::getline(lines, line);) {
        try {
            reader.read(line);
        } catch (const std::invalid_argument& mistake) {
            refuse("{}:{}: {}", name, number, mistake.what());
        }
    }
    if (reader.flows.empty()) {
        refuse("{} has no flows", name);
    }
    return std::move(reader.flows);
}

} // namespace weft::lab
