// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/text.hpp"

#include "lab/failure.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <sstream>

namespace weft::lab {

std::string read_file(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream{path, std::ios::binary}.rdbuf();
    return text.str();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
    const std::filesystem::path draft = path.string() + ".new";
    if (!(std::ofstream{draft, std::ios::binary} << text << std::flush)) {
        throw Failure(Status::lab, "cannot write {}: {}", path.string(),
                      std::generic_category().message(errno));
    }
    std::filesystem::rename(draft, path);
}

std::string_view last_lines(std::string_view text, size_t count) {
    text = text.substr(0, text.find_last_not_of("\r\n") + 1);
    size_t start = text.size();
    for (; count != 0 && start != std::string_view::npos; --count) {
        start = start == 0 ? std::string_view::npos : text.rfind('\n', start - 1);
    }
    return text.substr(start + 1);
}

std::string shell_words(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        line += (line.empty() ? "'" : " '") + boost::replace_all_copy(word, "'", R"('\'')") + "'";
    }
    return line;
}

std::string printable(std::string_view text, bool multiline) {
    std::string result;
    unsigned char previous = 0;
    for (const char character : text) {
        const auto byte = static_cast<unsigned char>(character);
        const bool is_c1 = previous == 0xc2 && byte >= 0x80 && byte < 0xa0; // in UTF-8
        previous = byte;
        if (is_c1) {
            result.back() = '?';
        } else if ((byte >= ' ' && byte != 0x7f) || (multiline && (byte == '\n' || byte == '\t'))) {
            result += character;
        } else if (!multiline || byte != '\r') {
            result += '?';
        }
    }
    return result;
}

} // namespace weft::lab
