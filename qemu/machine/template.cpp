// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "machine/template.hpp"

#include "base/failure.hpp"
#include "machine/qmp.hpp"

#include <algorithm>
#include <fcntl.h>
#include <libdeflate.h>
#include <map>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::qemu {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_templates = 8;

std::string identity_of(const Path& file) {
    struct stat status{};
    stat(file.c_str(), &status);
    return weft::format("{} {} {} {}.{}\n", file.string(), status.st_ino, status.st_size,
                        status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/// The file is as long as the guest's memory, but most of it is holes, which are skipped.
std::string checksum_of(const Path& path) {
    const posix::Fd file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    std::vector<std::byte> part(256 << 10);
    uint32_t crc = 0;
    for (off_t at = 0; (at = lseek(file.get(), at, SEEK_DATA)) >= 0;) {
        crc = libdeflate_crc32(crc, &at, sizeof at);
        for (const off_t end = lseek(file.get(), at, SEEK_HOLE); at < end;) {
            const ssize_t size =
                pread(file.get(), part.data(), std::min<size_t>(part.size(), end - at), at);
            if (size <= 0) {
                return "unreadable";
            }
            crc = libdeflate_crc32(crc, part.data(), size);
            at += size;
        }
    }
    return weft::format("{} {:08x}", lseek(file.get(), 0, SEEK_END), crc);
}

/// Keeps room for one more.
void remove_least_used(const Path& templates) {
    std::multimap<fs::file_time_type, Path> by_use;
    for (const fs::directory_entry& each : fs::directory_iterator{templates}) {
        by_use.emplace(each.last_write_time(), each.path());
    }
    for (; by_use.size() >= most_templates; by_use.erase(by_use.begin())) {
        fs::remove_all(by_use.begin()->second);
    }
}

/// The VM that becomes a template.
class Original {
  public:
    Original(const Arguments& command, Path folder)
        : folder_(std::move(folder)), console_(create("console")), log_(create("log")),
          state_(create("state")),
          qemu_(command,
                {.output = log_.get(),
                 .errors = log_.get(),
                 .more = {console_.get(), messages_.second.get(), qmp_.second.get(), state_.get()},
                 .own_session = true}) {
        messages_.second = {};
        qmp_.second = {};
    }

    void save() {
        send_qmp(qmp_.first, "qmp_capabilities");
        if (const std::string message = next_line(messages_.first); message != "waiting") {
            fail(message);
        }
        send_qmp(qmp_.first, "migrate", R"({"uri": "file:/proc/self/fd/6"})");
        for (QmpEvent event{}; event != QmpEvent::migrated;) {
            event = qmp_event_in(next_line(qmp_.first));
            if (event == QmpEvent::failed) {
                fail("its state could not be written");
            }
        }
        send_qmp(qmp_.first, "quit");
        qemu_.wait();
    }

  private:
    [[nodiscard]] posix::Fd create(const char* name) const {
        return posix::open(folder_ / name, O_RDWR | O_CREAT);
    }

    [[noreturn]] void fail(const std::string& cause) const {
        throw Failure(
            Status::lab, "{}{}", printable(cause),
            printable('\n' + std::string{last_lines(read_file(folder_ / "log"), 5)}, true));
    }

    /// Counts its turns and not the time, since the host may sleep.
    [[nodiscard]] std::string next_line(const posix::Fd& socket) const {
        constexpr unsigned most_seconds = 300;
        std::string line;
        for (unsigned seconds = 0; !line.ends_with('\n');) {
            pollfd ready{.fd = socket.get(), .events = POLLIN};
            if (poll(&ready, 1, 1000) == 1) {
                line += ' ';
                if (read(socket.get(), &line.back(), 1) != 1) {
                    fail("its QEMU has ended");
                }
            } else if (++seconds == most_seconds ||
                       read_file(folder_ / "console").find("Kernel panic") != std::string::npos) {
                fail("it did not boot");
            }
        }
        line.pop_back();
        return line;
    }

    Path folder_;
    posix::Fd console_;
    posix::Fd log_;
    posix::Fd state_;
    std::pair<posix::Fd, posix::Fd> messages_ = posix::socket_pair();
    std::pair<posix::Fd, posix::Fd> qmp_ = posix::socket_pair();
    Process qemu_;
};

} // namespace

bool Template::suits(const Hardware& hardware, const Guest& guest) {
    return !hardware.boots_cold && !hardware.has_iommu && hardware.qemu_arguments.empty() &&
           hardware.kernel_arguments.empty() && !guest.has_debugger &&
           !guest.kernel.starts_with('/');
}

Template::Template(const Hardware& hardware, const Guest& guest) {
    // A saved kernel keeps the TSC rate that it booted with, and under KVM the host's CPU.
    Hardware rounded = hardware;
    rounded.tsc_khz = (hardware.tsc_khz + 500) / 1000;
    key_ = shell_words(template_command(rounded, guest).second) + '\n';
    if (uses_kvm(hardware, guest)) {
        key_ += read_file("/proc/sys/kernel/random/boot_id");
    }
    const BootFiles& files = guest.boot_files;
    for (const Path& file :
         {guest.emulator.folder / "id", files.kernel, files.initramfs, files.system_disk}) {
        key_ += identity_of(file);
    }
    for (const Path& disk : files.layer_disks) {
        key_ += identity_of(disk);
    }
    folder_ = hardware.layer.image() / "templates" /
              weft::format("{:016x}", std::hash<std::string>{}(key_));
}

std::string Template::seal(const Path& folder) const {
    return weft::format("{}{}\n{}\n", key_, checksum_of(folder / "state"),
                        checksum_of(folder / "console"));
}

bool Template::is_intact() const { return read_file(folder_ / "seal") == seal(folder_); }

void Template::obtain(const Hardware& hardware, const Guest& guest,
                      void (*say)(const std::string&)) const {
    const Path templates = folder_.parent_path();
    fs::create_directories(templates);
    const posix::Fd lock = posix::open(templates, O_RDONLY);
    flock(lock.get(), LOCK_EX);
    if (is_intact()) {
        fs::last_write_time(folder_, fs::file_time_type::clock::now());
        return;
    }
    say(fs::exists(folder_) ? "a template of the guests is damaged; booting a new one"
                            : "booting a template for guests like these, once");
    const Path draft = templates / "unfinished";
    fs::remove_all(folder_);
    fs::remove_all(draft);
    remove_least_used(templates);
    fs::create_directory(draft);
    try {
        const auto [binds, command] = template_command(hardware, guest);
        Original{guest.emulator.enter(binds, command), draft}.save();
        write_file(draft / "seal", seal(draft));
    } catch (const std::exception&) {
        fs::remove_all(draft);
        throw;
    }
    fs::rename(draft, folder_);
}

} // namespace weft::qemu
