// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/settings_file.hpp"

#include "fabric/words.hpp"
#include "lab/text.hpp"
#include "wire/refusal.hpp"

#include <boost/algorithm/string/join.hpp>

// Some text that is not TOML, such as "[[=", breaks what the library asserts or, with NDEBUG,
// assumes. Told to do neither, it reports the mistake.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.hpp>

namespace weft::lab {

struct SettingsFile::Table : toml::table {
    explicit Table(toml::table read) : toml::table(std::move(read)) {}
};

namespace {

constexpr size_t longest_settings_file = 8 << 20;

/// Refuses the two things that the TOML library does not survive. It recurses without limit, once
/// for each dot in a key; and where it looks for white space, most letters that are not ASCII lead
/// it into undefined behaviour.
class Screen {
  public:
    Screen(const std::string& name, std::string_view text) : name_(name), text_(text) {}

    void run() {
        constexpr size_t most_dots = 1000;
        for (size_t dots = 0; at_ < text_.size();) {
            check_is_ascii(at_);
            if (text_[at_] == '#' || text_[at_] == '"' || text_[at_] == '\'') {
                skip_text(text_[at_]);
            } else if (text_[at_++] == '.' && ++dots > most_dots) {
                refuse("{} has keys with more than {} dots, and they should have none", name_,
                       most_dots);
            }
        }
    }

  private:
    void check_is_ascii(size_t at) const {
        if (at < text_.size() && static_cast<unsigned char>(text_[at]) > 127) {
            refuse(
                R"({}:{}: this is not TOML: a character that is not ASCII must be within plain "quotes")",
                name_, 1 + std::ranges::count(text_.substr(0, at), '\n'));
        }
    }

    /// A string or a comment.
    void skip_text(char mark) {
        const std::string triple(3, mark);
        const bool is_long = mark != '#' && text_.substr(at_).starts_with(triple);
        const std::string end = is_long ? triple : std::string{mark == '#' ? '\n' : mark};
        for (at_ += end.size(); at_ < text_.size() && !text_.substr(at_).starts_with(end); ++at_) {
            if (mark == '"' && text_[at_] == '\\') {
                check_is_ascii(text_.find_first_not_of(" \t\r\n", ++at_));
            }
        }
        // A long string may have two of its quotes just before its end.
        at_ = is_long ? std::min(text_.find_first_not_of(mark, at_), at_ + 5) : at_ + 1;
    }

    const std::string& name_;
    std::string_view text_;
    size_t at_ = 0;
};

toml::table parse_toml(const std::string& name, std::string_view text, std::string_view kind) try {
    if (text.size() > longest_settings_file) {
        refuse("{} is more than {} MiB, the limit for a {}", name, longest_settings_file >> 20,
               kind);
    }
    Screen{name, text}.run();
    return toml::parse(text);
} catch (const toml::parse_error& error) {
    refuse("{}:{}: this is not TOML: {}", name, error.source().begin.line,
           printable(error.description()));
}

std::string text_of_value(const std::string& key, const toml::node& value) {
    if (!value.is_string() && !value.is_integer()) {
        refuse("{} takes text in quotes, or a whole number", key);
    }
    return value.is_string() ? value.value_or(std::string{})
                             : std::to_string(value.value_or(int64_t{}));
}

} // namespace

void SettingsFile::parse(const std::string& name, std::string_view text, std::string_view kind,
                         unsigned version, const std::function<void(SettingsFile&)>& read) {
    const Table table{parse_toml(name, text, kind)};
    SettingsFile file{name, table};
    try {
        file.check_version(kind, version);
        read(file);
        file.finish();
    } catch (const std::invalid_argument& error) {
        refuse("{}{}", file.place(), error.what());
    }
}

void SettingsFile::check_version(std::string_view kind, unsigned version) {
    if (!table_.contains("version")) {
        refuse("a {} starts with \"version = {}\"", kind, version);
    }
    with_one("version", [&](const std::string& given) {
        if (given != std::to_string(version)) {
            refuse("this weft reads {}s of version {}, not {}", kind, version,
                   fabric::quote(given));
        }
    });
}

void SettingsFile::with_one(const std::string& key, const Use& use) {
    known_.push_back(key);
    if (const toml::node* value = table_.get(key)) {
        line_ = value->source().begin.line;
        use(text_of_value(key, *value));
    }
}

void SettingsFile::with_each(const std::string& key, const Use& use) {
    if (!is_list(key)) {
        with_one(key, use);
        return;
    }
    known_.push_back(key);
    for (const toml::node& value : *table_[key].as_array()) {
        line_ = value.source().begin.line;
        use(text_of_value(key, value));
    }
}

bool SettingsFile::is_list(const std::string& key) const { return table_[key].is_array(); }

void SettingsFile::finish() {
    for (const auto& [key, value] : table_) {
        if (line_ = key.source().begin.line; std::ranges::count(known_, key.str()) == 0) {
            refuse("there is no setting {}, only {}", fabric::quote(key.str()),
                   boost::join(known_, ", "));
        }
    }
    line_ = 1;
}

std::string SettingsFile::place() const { return std::format("{}:{}: ", name_, line_); }

} // namespace weft::lab
