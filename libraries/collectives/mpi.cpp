// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// libweft-mpi: preloaded into an MPI program, it offloads the collectives that the switches
// support, and passes the rest to PMPI. Whether to offload depends only on arguments that MPI
// requires to be equal in all ranks, so all ranks decide alike.
#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <infiniband/verbs.h>
#include <mpi.h>
#include <optional>
#include <random>
#include <utility>
#include <vector>
#include <weft/collectives.h>

namespace {

bool is_finalizing = false;

std::string setting(const char* name, const char* otherwise) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != 0 ? value : otherwise;
}

void complain(const char* what, int error) {
    (void)std::fprintf(stderr, "weft-mpi: %s: %s\n", what, std::strerror(error));
}

/// Finds the first Active port that is a full member of the partition, on the device that
/// WEFT_MPI_DEVICE names or else on any weft device. The result's context is null if there is none.
weft_group_attr find_port() {
    const std::string wanted = setting("WEFT_MPI_DEVICE", "");
    const auto number = [](const char* name, const char* otherwise) {
        return std::strtoul(setting(name, otherwise).c_str(), nullptr, 0);
    };
    const __be16 pkey = htobe16(0x8000 | number("WEFT_MPI_PKEY", "0x7fff"));
    weft_group_attr found{.sl = static_cast<uint8_t>(number("WEFT_MPI_SL", "0"))};
    int count = 0;
    ibv_device** devices = ibv_get_device_list(&count);
    for (int index = 0; index < count && found.context == nullptr; ++index) {
        const std::string_view name = ibv_get_device_name(devices[index]);
        const bool fits = wanted.empty() ? name.starts_with("weft") : name == wanted;
        ibv_context* context = fits ? ibv_open_device(devices[index]) : nullptr;
        ibv_port_attr port{};
        for (found.port = 1; context != nullptr && ibv_query_port(context, found.port, &port) == 0;
             ++found.port) {
            if (const int place = ibv_get_pkey_index(context, found.port, pkey);
                port.state == IBV_PORT_ACTIVE && place >= 0) {
                found.context = std::exchange(context, nullptr);
                found.pkey_index = place;
                break;
            }
        }
        if (context != nullptr) {
            ibv_close_device(context);
        }
    }
    if (devices != nullptr) {
        ibv_free_device_list(devices);
    }
    return found;
}

/// Returns the highest `error` of any rank, so that all ranks see the same one.
int agree(int error, MPI_Comm comm) {
    PMPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_INT, MPI_MAX, comm);
    return error;
}

/// Drives MPI's progress while this rank waits for the switches, since another rank may be waiting
/// for one of its sends. MPI_Iprobe makes progress only if it finds no message, so it probes a
/// communicator on which nobody sends.
void make_progress(void* /*argument*/) {
    static MPI_Comm silent = [] {
        MPI_Comm made = MPI_COMM_NULL;
        PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &made);
        return made;
    }();
    int found = 0;
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, silent, &found, MPI_STATUS_IGNORE);
}

weft_group* join(MPI_Comm comm) {
    int is_inter = 0;
    int size = 0;
    int rank = 0;
    PMPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_size(comm, &size);
    PMPI_Comm_rank(comm, &rank);
    if (is_inter != 0 || size < 2) {
        return nullptr;
    }
    static const weft_group_attr port = find_port();
    weft_group_attr attr = port;
    attr.members = size;
    attr.rank = rank;
    attr.timeout_ms = 20'000;
    attr.idle = make_progress;
    std::random_device random;
    attr.job = std::uniform_int_distribution<uint64_t>{}(random);
    PMPI_Bcast(&attr.job, 1, MPI_UINT64_T, 0, comm);

    weft_group* group = nullptr;
    int error = agree(attr.context == nullptr ? ENODEV : 0, comm);
    error = error != 0 ? error : agree(weft_group_join(&attr, &group), comm);
    if (error != 0) {
        weft_group_leave(std::exchange(group, nullptr));
        if (rank == 0) {
            complain("a communicator goes without the switches", error);
        }
    }
    return group;
}

int leave(MPI_Comm /*comm*/, int /*key*/, void* group, void* /*state*/) {
    if (!is_finalizing) {
        weft_group_leave(static_cast<weft_group*>(group));
    }
    return MPI_SUCCESS;
}

/// Returns the communicator's group, joining on first use. Null if it cannot use the switches.
weft_group* group_of(MPI_Comm comm) {
    static const int key = [] {
        int made = MPI_KEYVAL_INVALID;
        PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &made, nullptr);
        return made;
    }();
    weft_group* group = nullptr;
    int is_known = 0;
    if (comm != MPI_COMM_NULL &&
        PMPI_Comm_get_attr(comm, key, static_cast<void*>(&group), &is_known) == MPI_SUCCESS &&
        is_known == 0) {
        group = join(comm);
        PMPI_Comm_set_attr(comm, key, group);
    }
    return group;
}

/// Reports an error to MPI. Some ranks may have their results, so falling back is not possible.
int conclude(int error, MPI_Comm comm) {
    if (error == 0) {
        return MPI_SUCCESS;
    }
    complain("a collective operation has failed", error);
    const int code = error == EINVAL ? MPI_ERR_ARG : MPI_ERR_OTHER;
    PMPI_Comm_call_errhandler(comm, code);
    return code;
}

struct Reduction {
    weft_group* group;
    weft_number type;
    weft_reduction op;
};

std::optional<Reduction> in_switches(int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    static_assert(sizeof(int) == 4 && sizeof(long) == 8);
    static const std::vector<std::pair<MPI_Datatype, weft_number>> types{
        {MPI_INT, WEFT_INT32},       {MPI_INT32_T, WEFT_INT32},
        {MPI_UNSIGNED, WEFT_UINT32}, {MPI_UINT32_T, WEFT_UINT32},
        {MPI_LONG, WEFT_INT64},      {MPI_LONG_LONG, WEFT_INT64},
        {MPI_INT64_T, WEFT_INT64},   {MPI_UNSIGNED_LONG, WEFT_UINT64},
        {MPI_UINT64_T, WEFT_UINT64}, {MPI_UNSIGNED_LONG_LONG, WEFT_UINT64},
        {MPI_FLOAT, WEFT_FLOAT32},   {MPI_DOUBLE, WEFT_FLOAT64}};
    const std::array<MPI_Op, 3> ops{MPI_SUM, MPI_MIN, MPI_MAX};
    const auto number =
        std::ranges::find(types, type, &std::pair<MPI_Datatype, weft_number>::first);
    const auto* found = std::ranges::find(ops, op);
    weft_group* group =
        count > 0 && number != types.end() && found != ops.end() ? group_of(comm) : nullptr;
    if (group == nullptr) {
        return std::nullopt;
    }
    return Reduction{group, number->second, static_cast<weft_reduction>(found - ops.begin())};
}

} // namespace

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
    const std::optional<Reduction> way = in_switches(count, datatype, op, comm);
    if (!way) {
        return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
    }
    const void* in = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
    return conclude(weft_allreduce(way->group, in, recvbuf, count, way->type, way->op), comm);
}

int MPI_Reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               int root, MPI_Comm comm) {
    const std::optional<Reduction> way = in_switches(count, datatype, op, comm);
    if (!way) {
        return PMPI_Reduce(sendbuf, recvbuf, count, datatype, op, root, comm);
    }
    const void* in = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
    return conclude(weft_reduce(way->group, in, recvbuf, count, way->type, way->op, root), comm);
}

/// Ranks may use different datatype layouts for the same data, so it is sent packed.
int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
    MPI_Count size = 0;
    const bool fits = count > 0 && PMPI_Type_size_x(datatype, &size) == MPI_SUCCESS && size > 0 &&
                      size <= INT_MAX / count;
    weft_group* group = fits ? group_of(comm) : nullptr;
    if (group == nullptr) {
        return PMPI_Bcast(buffer, count, datatype, root, comm);
    }
    const int bytes = static_cast<int>(size) * count;
    std::vector<std::byte> packed(bytes);
    int rank = 0;
    int position = 0;
    PMPI_Comm_rank(comm, &rank);
    if (rank == root) {
        PMPI_Pack(buffer, count, datatype, packed.data(), bytes, &position, comm);
    }
    const int code = conclude(weft_broadcast(group, packed.data(), packed.size(), root), comm);
    return code != MPI_SUCCESS || rank == root
               ? code
               : PMPI_Unpack(packed.data(), bytes, &position, buffer, count, datatype, comm);
}

int MPI_Barrier(MPI_Comm comm) {
    weft_group* group = group_of(comm);
    return group == nullptr ? PMPI_Barrier(comm) : conclude(weft_barrier(group), comm);
}

/// Skips leaving the groups: remaining trees are freed once their members' QPs are destroyed.
int MPI_Finalize() {
    is_finalizing = true;
    return PMPI_Finalize();
}
