// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft-rank: the program that mpirun or srun starts on each machine of a split lab. It runs "weft
// part" or "weft sim", using the weft binary in its own folder, and relays the parts' messages over
// MPI. It is the only program built with the host's MPI, so nothing else in weft needs one.
#include "cables.hpp"
#include "liveness.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <iostream>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace {

using namespace std::chrono_literals;
using namespace weft::rank;
using weft::daemon::RankMessage;
using Clock = RankLiveness::Clock;

enum Tag : uint8_t { talk_tag, cables_tag, liveness_tag };
constexpr int lab_failed = 125;
constexpr auto longest_silence = 30s;
/// A launcher that has lost a rank signals the others, and kills them a second later.
constexpr auto time_for_last_words = 400ms;

int status_of(int ended) { return WIFSIGNALED(ended) ? 128 + WTERMSIG(ended) : WEXITSTATUS(ended); }

/// Returns a socket pair: this process's end, then the end for "weft part".
std::array<int, 2> make_sockets() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::system_error(errno, std::generic_category(), "socketpair");
    }
    return ends;
}

/// Starts "weft part" in its own session, so it can clean up after the launcher's SIGKILL.
pid_t start_part(const RankLiveness& liveness, std::span<char*> arguments, int talk, int cables) {
    std::string program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "weft";
    const bool simulates = !arguments.empty() && std::string_view{arguments.front()} == "sim";
    std::string part = simulates ? "sim" : "part";
    std::string place =
        "--rank=" + std::to_string(liveness.own()) + "/" + std::to_string(liveness.size());
    std::vector<char*> line{program.data(), part.data(), place.data()};
    line.insert(line.end(), arguments.begin() + (simulates ? 1 : 0), arguments.end());
    line.push_back(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        sigset_t none;
        sigemptyset(&none);
        pthread_sigmask(SIG_SETMASK, &none, nullptr);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        setsid();
        const int spare = fcntl(cables, F_DUPFD, RankMessage::cables_fd + 1);
        dup2(fcntl(talk, F_DUPFD, RankMessage::cables_fd + 1), RankMessage::talk_fd);
        dup2(spare, RankMessage::cables_fd);
        close_range(RankMessage::cables_fd + 1, ~0U, 0);
        execv(program.c_str(), line.data());
        perror(program.c_str());
        _exit(lab_failed);
    }
    if (child < 0) {
        throw std::system_error(errno, std::generic_category(), "fork");
    }
    close(talk);
    close(cables);
    return child;
}

class Relay {
  public:
    Relay(std::span<char*> arguments, const sigset_t& signals) : signals_(signals) {
        part_ = start_part(liveness_, arguments, talk_ends_[1], cables_ends_[1]);
        prctl(PR_SET_TIMERSLACK, 1000); // by default, each nap would be 50 µs longer
    }

    /// Returns the exit status.
    int run() {
        while (!liveness_.has_any_left() && loss_.empty()) {
            step();
        }
        leave({RankLiveness::Word::stopped, 0});
        while (loss_.empty() &&
               (!liveness_.have_all_left() || sends_.advance() || cables_.is_sending())) {
            step();
        }
        const std::optional<RankLiveness::Failure> failure =
            status_ ? std::nullopt : liveness_.find_failed();
        loss_ = loss_.empty() && failure ? failure->words : loss_;
        if (!loss_.empty()) {
            std::cerr << "weft: the lab has lost a rank: " + loss_ + '\n';
        }
        if (int ended = 0; !status_ && waitpid(part_, &ended, 0) == part_) {
            status_ = liveness_.own() == 0 ? status_of(ended) : 0; // the command was cut short
        }
        if (liveness_.have_all_left()) {
            MPI_Finalize();
        }
        if (failure && failure->status < lab_failed) {
            return failure
                ->status; // a user error, panic or timeout, whichever rank reports it first
        }
        return !loss_.empty() ? lab_failed : status_.value_or(0);
    }

  private:
    void leave(RankLiveness::Message last) {
        if (!status_ && !std::exchange(has_stopped_part_, true)) {
            kill(part_, SIGTERM);
        }
        talk_.close();
        cables_.close();
        liveness_.leave(last);
    }

    /// MPI has no descriptor to poll. So this spins while there is traffic, and otherwise sleeps
    /// for a quarter of the idle time so far, from 20 us to 2 ms.
    void step() {
        const bool is_busy = cables_.advance();
        const bool is_sending = sends_.advance() || cables_.is_sending();
        const Clock::time_point now = Clock::now();
        last_work_ = is_busy ? now : last_work_;
        if (now >= next_look_) {
            next_look_ = now + 1ms;
            while (talk_.advance() || receive()) {
            }
            look_around(now);
        }
        if (!is_busy && cables_.may_sleep()) {
            const auto nap = std::clamp<std::chrono::nanoseconds>((now - last_work_) / 4, 20us,
                                                                  is_sending ? 100us : 2ms);
            pollfd wish = cables_.wish();
            const timespec limit{0, nap.count()};
            ppoll(&wish, 1, &limit, nullptr);
            if (wish.revents != 0) {
                cables_.read_socket();
            }
        }
    }

    /// Returns whether the part has had a message.
    bool receive() {
        int is_there = 0;
        MPI_Status found;
        MPI_Iprobe(MPI_ANY_SOURCE, liveness_tag, MPI_COMM_WORLD, &is_there, &found);
        if (is_there != 0) {
            liveness_.take(found);
        }
        MPI_Iprobe(MPI_ANY_SOURCE, talk_tag, MPI_COMM_WORLD, &is_there, &found);
        if (is_there != 0) {
            talk_.take(found);
        }
        return is_there != 0;
    }

    void look_around(Clock::time_point now) {
        liveness_.beat();
        if (int status = 0;
            !status_ && !liveness_.has_any_left() && waitpid(part_, &status, WNOHANG) == part_) {
            status_ = status_of(status);
            leave({RankLiveness::Word::finished, *status_});
        }
        if (const timespec none{}; sigtimedwait(&signals_, nullptr, &none) > 0 && !signalled_at_) {
            signalled_at_ = now;
            leave({RankLiveness::Word::stopped, 0});
        }
        const bool is_late = signalled_at_ && now - *signalled_at_ > time_for_last_words;
        loss_ = liveness_.find_silent(is_late ? 0s : longest_silence);
    }

    sigset_t signals_;
    Sends sends_;
    RankLiveness liveness_{liveness_tag, sends_};
    std::array<int, 2> talk_ends_ = make_sockets();
    std::array<int, 2> cables_ends_ = make_sockets();
    Channel talk_{talk_ends_[0], talk_tag, sends_};
    Cables cables_{cables_ends_[0], cables_tag};
    pid_t part_ = 0;
    std::optional<int> status_; ///< the part's exit status, if it has ended by itself
    std::string loss_;
    bool has_stopped_part_ = false;
    std::optional<Clock::time_point> signalled_at_;
    Clock::time_point last_work_;
    Clock::time_point next_look_;
};

} // namespace

int main(int argc, char** argv) try {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        sigaddset(&signals, number);
    }
    pthread_sigmask(SIG_BLOCK, &signals, nullptr); // before MPI makes its threads
    MPI_Init(&argc, &argv);
    return Relay{{argv + 1, static_cast<size_t>(argc - 1)}, signals}.run();
} catch (const std::exception& error) {
    std::cerr << "weft-rank: " << error.what() << '\n';
    return lab_failed;
}
