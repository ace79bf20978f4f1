// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/metrics.hpp"

#include "api/json.hpp"
#include "base/format.hpp"
#include "diagnosis/diagnosis.hpp"
#include "telemetry/counter_names.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace weft::lab {
namespace {

using telemetry::PortCounter;
using telemetry::PortReading;
using telemetry::Reading;

/// Prometheus refuses a whole scrape for one byte that is not UTF-8.
std::string as_label(const std::string& text) {
    std::string label = api::parse(api::dump(text));
    boost::replace_all(label, "\\", R"(\\)");
    boost::replace_all(label, "\"", R"(\")");
    boost::replace_all(label, "\n", R"(\n)");
    return label;
}

class Exposition {
  public:
    explicit Exposition(const Reading& reading) : reading_(reading) {
        for (const PortReading& port : reading.ports) { // a name needs no escapes
            labels_.push_back(weft::format(R"(node="{}",port="{}")", reading.name_of(port.end.node),
                                           port.end.port));
        }
    }

    void begin(const std::string& name, std::string_view help) {
        name_ = "weft_" + name;
        text += weft::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                             name.ends_with("_total") ? "counter" : "gauge");
    }

    void add(std::string_view labels, std::string_view value) {
        text.append(name_).append("{").append(labels).append("} ").append(value).append("\n");
    }

    void add_ports(const std::string& name, std::string_view help,
                   const std::function<std::string(const PortReading&)>& value) {
        begin("port_" + name, help);
        for (size_t index = 0; index < labels_.size(); ++index) {
            add(labels_[index], value(reading_.ports[index]));
        }
    }

    void add_identities() {
        begin("node_info", "What each switch and HCA is.");
        for (const fabric::NodeInfo& node : reading_.nodes) {
            add(weft::format(R"(node="{}",type="{}",guid="{}",description="{}")", node.name,
                             api::name_of(node.type), fabric::to_string(node.guid),
                             as_label(node.description)),
                "1");
        }
        begin("port_info", "Each cabled port's LID, and the other end of its cable.");
        for (size_t index = 0; const PortReading& port : reading_.ports) {
            add(weft::format(R"({},lid="{}",peer_node="{}",peer_port="{}")", labels_[index++],
                             raw(port.lid), reading_.name_of(port.peer.node), port.peer.port),
                "1");
        }
    }

    std::string text;

  private:
    const Reading& reading_;
    std::vector<std::string> labels_;
    std::string name_;
};

void add_counter(Exposition& out, const PortCounter& counter) {
    constexpr std::array units{"", ", times four", ", from nanoseconds"};
    const bool is_time = counter.unit == PortCounter::nanoseconds;
    out.add_ports(weft::format("{}{}_total", counter.key, is_time ? "_seconds" : ""),
                  weft::format("The port's {}{}.", counter.name, units.at(counter.unit)),
                  [&](const PortReading& port) {
                      const uint64_t count = counter.value_in(port.counters);
                      return is_time ? weft::format("{}.{:09}", count / std::nano::den,
                                                    count % std::nano::den)
                                     : std::to_string(count);
                  });
}

} // namespace

std::string write_metrics(const Reading& reading) {
    Exposition out{reading};
    out.begin("subnet_managers", "The ports that a subnet manager runs on, master or not.");
    out.add("", std::to_string(manager_ports(reading).size()));
    out.add_identities();
    out.add_ports("state", "1 is Down, 2 Init, 3 Armed and 4 Active.",
                  [](const PortReading& port) { return std::to_string(raw(port.state)); });
    out.add_ports("rate_bytes_per_second", "What its link's width and speed give; 0 if it is down.",
                  [](const PortReading& port) {
                      return std::to_string(port.is_up() ? port.active.bits_per_second() / 8 : 0);
                  });
    out.add_ports("supported_rate_bytes_per_second", "The best that both ends of its link can do.",
                  [&](const PortReading& port) {
                      const PortReading* peer = reading.find(port.peer);
                      const link::Rates both =
                          peer != nullptr ? port.supported & peer->supported : port.supported;
                      return std::to_string(both.bits_per_second() / 8);
                  });
    out.add_ports("queued_packets", "The packets that wait to leave by it.",
                  [](const PortReading& port) { return std::to_string(port.queued); });
    for (const PortCounter& counter : telemetry::port_counters) {
        if (!counter.key.empty()) {
            add_counter(out, counter);
        }
    }
    return std::move(out.text);
}

} // namespace weft::lab
