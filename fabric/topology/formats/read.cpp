// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/read.hpp"

#include "topology/formats/port_lines.hpp"
#include "topology/formats/records.hpp"

namespace weft::fabric {
namespace {

class Reader {
  public:
    explicit Reader(const Includer& include) : include_(include) {}

    ParsedTopology read(const std::string& name, std::string_view text) try {
        open(name, std::string{}, text);
        while (!files_.empty()) {
            read_line();
        }
        records_.finish();
        return survey_.finish();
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
        const size_t end = std::min(file.rest.find('\n'), file.rest.size());
        Cursor line{file.rest.substr(0, end)};
        file.rest.remove_prefix(std::min(end + 1, file.rest.size()));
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

} // namespace

ParsedTopology read_topology(const std::string& name, std::string_view text,
                             const Includer& include) {
    return Reader{include}.read(name, text);
}

} // namespace weft::fabric
