// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/containers.hpp"

#include "config/native_hosts.hpp"
#include "host/plan.hpp"
#include "native/tree.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace weft::cli {
namespace {

/// Each source and its place in the container, outer places first.
std::vector<std::pair<Path, Path>> container_mounts(const lab::LabFolder& lab,
                                                    const std::string& name) {
    const Path own = lab.path() / daemon::host_folder(name);
    return {{own, host::own_folder},
            {lab.path() / lab::unpacked_overlay, host::overlay_folder},
            {qemu::installation() / "lib/weft/weft-host", host::join_file},
            {"/sys", native::real_sysfs},
            {own / "sys", "/sys"},
            {own / "dev/infiniband", "/dev/infiniband"},
            {own / "etc/hosts", "/etc/hosts"},
            {own / "etc/ld.so.preload", "/etc/ld.so.preload"}};
}

Json fresh_mount(const char* type, const char* place, const Arguments& options = {}) {
    return {{"destination", place}, {"type", type}, {"source", type}, {"options", options}};
}

Json bound_mount(const Path& source, const Path& place, const char* access) {
    return {{"destination", place},
            {"type", "bind"},
            {"source", source},
            {"options", {"rbind", access}}};
}

/// It runs a shell in the bundle's folder "rootfs". Anyone but root is root in a user namespace.
Json oci_config(const lab::LabFolder& lab, const std::string& name) {
    const Arguments rights{"CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_NET_BIND_SERVICE", "CAP_SETUID",
                           "CAP_SETGID"};
    Json config{
        {"ociVersion", "1.0.0"},
        {"hostname", name},
        {"root", {{"path", "rootfs"}}},
        {"process",
         {{"args", {host::join_file, "sh"}},
          {"cwd", "/"},
          {"env", {weft::format("PATH={}", host::usual_path)}},
          {"capabilities", {{"bounding", rights}, {"effective", rights}, {"permitted", rights}}}}},
        {"mounts",
         {fresh_mount("proc", "/proc"), fresh_mount("tmpfs", "/dev", {"mode=755"}),
          fresh_mount("devpts", "/dev/pts", {"newinstance", "ptmxmode=0666"}),
          fresh_mount("tmpfs", "/dev/shm"), fresh_mount("tmpfs", "/run"),
          bound_mount("/dev/net/tun", "/dev/net/tun", "rw")}}};
    for (const auto& [source, place] : container_mounts(lab, name)) {
        config["mounts"].push_back(bound_mount(source, place, "ro"));
    }
    Json& isolation = config["linux"];
    for (const char* type : {"pid", "network", "ipc", "uts", "mount"}) {
        isolation["namespaces"].push_back({{"type", type}});
    }
    isolation["resources"]["devices"].push_back(
        {{"allow", true}, {"type", "c"}, {"major", 10}, {"minor", 200}, {"access", "rw"}});
    if (getuid() != 0) {
        isolation.erase("resources");
        isolation["namespaces"].push_back({{"type", "user"}});
        isolation["uidMappings"].push_back({{"containerID", 0}, {"hostID", getuid()}, {"size", 1}});
        isolation["gidMappings"].push_back({{"containerID", 0}, {"hostID", getgid()}, {"size", 1}});
    }
    return config;
}

} // namespace

Container describe_container(const lab::LabFolder& lab, const std::string& host) {
    Arguments options{
        "--hostname=" + host,           "--network=none",
        "--cap-add=NET_ADMIN",          "--device=/dev/net/tun",
        "--security-opt=label=disable", weft::format("--entrypoint={}", host::join_file)};
    for (const auto& [source, place] : container_mounts(lab, host)) {
        // The option is a line of CSV.
        options.push_back(weft::format(R"(--mount=type=bind,"source={}",target={},readonly)",
                                       boost::replace_all_copy(source.string(), "\"", "\"\""),
                                       place.string()));
    }
    return {options, oci_config(lab, host)};
}

} // namespace weft::cli
