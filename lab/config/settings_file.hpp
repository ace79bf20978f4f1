// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What lab files and scenarios share: they are TOML with a version, flat, and every mistake in one
// is reported with its line.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace weft::lab {

/// In bytes. That of the largest subnet, saved, takes about a third of this.
constexpr size_t longest_settings_file = 128 << 20;

/// Any text as a TOML string. Bytes that are not UTF-8 are left out.
std::string as_toml_string(const std::string& text);

class SettingsFile {
  public:
    using Use = std::function<void(const std::string&)>;

    /// Calls `read` twice. The first pass supplies no values, and rejects any key that `read` does
    /// not ask for, since a mistyped key would cause other errors. `kind` is such as "lab file".
    /// Throws std::invalid_argument; one that a `Use` throws gets the file and line as a prefix.
    static void parse(const std::string& name, std::string_view text, std::string_view kind,
                      unsigned version, const std::function<void(SettingsFile&)>& read);

    /// A value is text, a whole number, true or false. Nothing is called if the setting is missing.
    void with_one(const std::string& key, const Use& use);
    /// A list, or one value by itself.
    void with_each(const std::string& key, const Use& use);
    /// A table, whose keys are the user's own.
    void
    with_table(const std::string& key,
               const std::function<void(const std::string& name, const std::string& value)>& use);
    [[nodiscard]] bool is_list(const std::string& key) const;
    /// Runs a check that needs the values read so far. Its errors are reported at line 1.
    void finally(const std::function<void()>& check);

    /// "FILE:LINE: " for the value that is being read.
    [[nodiscard]] std::string place() const;

  private:
    struct Table;

    SettingsFile(const std::string& name, const Table& table) : name_(name), table_(table) {}
    void check_version(std::string_view kind, unsigned version);
    void refuse_unknown_keys();

    const std::string& name_;
    const Table& table_;
    std::vector<std::string> known_;
    bool gives_values_ = true;
    unsigned line_ = 1;
};

} // namespace weft::lab
