// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a process has open of the kernel's: a device, or a file of events. Each is a pipe, so Linux
// itself follows it through dup(), fork() and exec(), and says when the last holder has closed it.
#pragma once

#include "base/reactor.hpp"
#include "native/call.hpp"

#include <map>

namespace weft::native {

using FileId = std::pair<dev_t, ino_t>;
FileId identity_of(const posix::Fd& fd);

class File {
  public:
    File() = default;
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    virtual ~File() = default;

    // Each returns the system call's result, or throws.
    virtual int64_t read(Call& /*call*/) { fail(EINVAL); }
    virtual int64_t write(Call& /*call*/) { fail(EINVAL); }
    virtual int64_t ioctl(Call& /*call*/) { fail(ENOTTY); }
    virtual int64_t mmap(Call& /*call*/) { fail(ENODEV); }

  protected:
    /// For a device. The caller of read() has taken the token, so call this after each read too.
    void set_readable(bool is_readable);

    // For a file of events, which programs read for themselves.
    /// Returns false if there is no room. has_room() is then called when there is.
    bool send(std::span<const std::byte> record);
    virtual void has_room() {}
    /// Takes back all that has been sent and not read.
    std::vector<std::byte> take_back();

  private:
    friend class Files;

    std::optional<posix::Reactor::Watch> pipe_; ///< its write end, until the file is closed
};

/// The open files of all native hosts.
class Files {
  public:
    explicit Files(posix::Reactor& reactor) : reactor_(reactor) {}

    /// Makes the call's descriptor lead to the file. Only a device has a `minor` number.
    void open(Call& call, const std::shared_ptr<File>& file, std::optional<unsigned> minor = {});

    /// Throws EBADF unless the caller's descriptor leads to a file of that type.
    template <class T = File>
    [[nodiscard]] std::shared_ptr<T> find(const Call& call, int64_t number) const {
        auto file = std::dynamic_pointer_cast<T>(find_any(call, number));
        require(file != nullptr, EBADF);
        return file;
    }

    /// Lets go of the files that have been closed. Call it after the reactor has dispatched.
    void collect();
    void close_all() { files_.clear(); }

  private:
    struct Entry {
        std::shared_ptr<File> file;
        std::shared_ptr<Process> opener;
    };

    [[nodiscard]] std::shared_ptr<File> find_any(const Call& call, int64_t number) const;

    posix::Reactor& reactor_;
    std::map<FileId, Entry> files_;
    std::vector<FileId> closed_;
};

} // namespace weft::native
