// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/read.hpp"

#include "topology/formats/link_info.hpp"
#include "topology/formats/link_list.hpp"
#include "topology/formats/net_dump.hpp"
#include "topology/formats/port_lines.hpp"
#include "topology/formats/records.hpp"

namespace weft::fabric {
namespace {

/// For ibnetdiscover's formats and ibsim's, in which one file may include another.
class Reader {
  public:
    explicit Reader(const Includer& include) : include_(include) {}

    ParsedTopology read(const std::string& name, std::string_view text,
                        const ReadOptions& options) try {
        open(name, std::string{}, text);
        while (!files_.empty()) {
            read_line();
        }
        records_.finish();
        return survey_.finish(options);
    } catch (const std::invalid_argument& error) {
        refuse("{}: {}", survey_.here.text(), error.what());
    }

  private:
    struct File {
        Place place;
        std::string owned_text;
        std::string_view rest;
        std::string outer_module;
    };

    void open(const std::string& name, std::string owned_text, std::string_view text = {}) {
        constexpr size_t deepest = 16;
        constexpr size_t most = 4096;
        if (files_.size() == deepest || names_.size() == most) {
            refuse("files include each other more than {} deep or {} times", deepest, most);
        }
        survey_.here = {&names_.emplace_back(name)};
        File& file =
            files_.emplace_back(File{survey_.here, std::move(owned_text), text, records_.module});
        file.rest = text.empty() ? file.owned_text : text;
    }

    void read_line() {
        File& file = files_.back();
        if (file.rest.empty()) {
            records_.module = file.outer_module;
            files_.pop_back();
            return;
        }
        Cursor line = take_line(file.rest);
        ++file.place.line;
        survey_.here = file.place;
        if (!records_.read(line) && !port_lines_.read(line) && line.skip("include") &&
            line.rest().starts_with('"')) {
            const std::string name{line.quoted("a file's name")};
            open(name, include_(name));
        }
    }

    const Includer& include_;
    std::deque<std::string> names_;
    std::deque<File> files_; ///< the one that is being read is last
    Survey survey_;
    Records records_{survey_};
    PortLines port_lines_{survey_};
};

template <class Format>
ParsedTopology read_lines_as(const std::string& name, std::string_view text,
                             const ReadOptions& options) {
    Survey survey;
    try {
        Format format{survey};
        for (unsigned number = 1; !text.empty(); ++number) {
            survey.here = {&name, number};
            format.read(take_line(text));
        }
        format.finish();
        return survey.finish(options);
    } catch (const std::invalid_argument& error) {
        refuse("{}: {}", survey.here.text(), error.what());
    }
}

} // namespace

/// A terminal's log may hold several tools' output. The format that says most is then read.
ParsedTopology read_topology(const std::string& name, std::string_view text,
                             const Includer& include, const ReadOptions& options) {
    const auto has = [=](std::string_view mark) { return text.find(mark) != std::string::npos; };
    if (!has("switchguid=") && !has("caguid=") && !has("' - '")) {
        if (has("NodeGUID:") && has("PHY=")) {
            return read_lines_as<LinkList>(name, text, options);
        }
        if (has("==(") && has(")==>")) {
            return read_lines_as<LinkInfo>(name, text, options);
        }
        if (has("IB#") && has("NLID")) {
            return read_lines_as<NetDump>(name, text, options);
        }
    }
    return Reader{include}.read(name, text, options);
}

} // namespace weft::fabric
