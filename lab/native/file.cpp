// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/file.hpp"

#include "base/format.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::native {
namespace {

constexpr unsigned most_files_of_a_process = 4096;
/// So that no process can leave the fabric without descriptors of its own.
constexpr rlim_t spare_descriptors = 256;

size_t unread_bytes(int pipe) {
    int count = 0;
    ioctl(pipe, FIONREAD, &count);
    return count;
}

} // namespace

FileId identity_of(const posix::Fd& fd) {
    struct stat status{};
    posix::check(fstat(fd.get(), &status), "fstat");
    return {status.st_dev, status.st_ino};
}

void File::set_readable(bool is_readable) {
    static constexpr std::byte token{WEFT_READY_TOKEN};
    if (!is_readable) {
        take_back();
    } else if (pipe_ && unread_bytes(pipe_->fd()) == 0) {
        send({&token, 1});
    }
}

bool File::send(std::span<const std::byte> record) {
    if (!pipe_ || ::write(pipe_->fd(), record.data(), record.size()) >= 0 || errno != EAGAIN) {
        return true;
    }
    pipe_->wait_for(EPOLLOUT);
    return false;
}

/// It opens a read end only for the moment, since one that stayed would hide the file's closing.
std::vector<std::byte> File::take_back() {
    std::vector<std::byte> bytes(pipe_ ? unread_bytes(pipe_->fd()) : 0);
    if (pipe_ && !bytes.empty()) {
        const std::string path = weft::format("/proc/self/fd/{}", pipe_->fd());
        const posix::Fd reader{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
        bytes.resize(std::max<ssize_t>(::read(reader.get(), bytes.data(), bytes.size()), 0));
    }
    return bytes;
}

void Files::open(Call& call, const std::shared_ptr<File>& file, std::optional<unsigned> minor) {
    require(call.process->open_files < most_files_of_a_process, EMFILE);
    auto [reader, writer] = posix::pipe();
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    require(writer.get() + spare_descriptors < limit.rlim_cur, ENFILE);
    fcntl(writer.get(), F_SETFL, O_NONBLOCK);
    if (minor) {
        fchmod(writer.get(), WEFT_DEVICE_MODE | *minor);
    }
    const std::pair identity = identity_of(writer);
    auto& pipe = file->pipe_;
    pipe.emplace(reactor_, std::move(writer), [this, identity, &own = *file] {
        posix::Reactor::Watch& watch = own.pipe_.value();
        pollfd state{.fd = watch.fd()};
        if (poll(&state, 1, 0) != 0) {
            closed_.push_back(identity);
        } else {
            watch.wait_for(0);
            own.has_room();
        }
    });
    pipe->wait_for(0);
    files_[identity] = {file, call.process};
    ++call.process->open_files;
    call.descriptor = std::move(reader);
}

std::shared_ptr<File> Files::find_any(const Call& call, int64_t number) const {
    const auto found = files_.find(identity_of(call.process->descriptor(number)));
    return found != files_.end() ? found->second.file : nullptr;
}

void Files::collect() {
    for (const auto& identity : std::exchange(closed_, {})) {
        if (const auto closed = files_.extract(identity)) {
            closed.mapped().file->pipe_.reset();
            --closed.mapped().opener->open_files;
        }
    }
}

} // namespace weft::native
