// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "web/peer_user.hpp"

#include "base/posix.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>

namespace weft::web {

std::optional<uid_t> peer_user(int connection) {
    sockaddr_in client{};
    sockaddr_in server{};
    socklen_t size = sizeof client;
    if (getpeername(connection, reinterpret_cast<sockaddr*>(&client), &size) != 0 ||
        getsockname(connection, reinterpret_cast<sockaddr*>(&server), &size) != 0) {
        return std::nullopt;
    }
    const struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } question{{.nlmsg_len = sizeof question,
                .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                .nlmsg_flags = NLM_F_REQUEST},
               {.sdiag_family = AF_INET,
                .sdiag_protocol = IPPROTO_TCP,
                .id = {.idiag_sport = client.sin_port,
                       .idiag_dport = server.sin_port,
                       .idiag_src = {client.sin_addr.s_addr},
                       .idiag_dst = {server.sin_addr.s_addr},
                       .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    struct {
        nlmsghdr header;
        inet_diag_msg body;
    } answer{};
    const posix::Fd kernel{socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)};
    const bool has_answered =
        send(kernel.get(), &question, sizeof question, 0) == sizeof question &&
        recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
        answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    // A socket that is closed has no inode and seems root's. If it has gone, the kernel may answer
    // for a listener on its port, which has no peer.
    if (!has_answered || answer.body.idiag_inode == 0 ||
        answer.body.id.idiag_dport != server.sin_port) {
        return std::nullopt;
    }
    return answer.body.idiag_uid;
}

} // namespace weft::web
