// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Domains, memory regions and windows, and device memory.
#include "base/format.hpp"
#include "native/verbs/verbs.hpp"

#include <fcntl.h>

namespace weft::native {
namespace {

constexpr uint64_t all_addresses = uint64_t{1} << 57;

bool is_writable(uint32_t access) {
    return (access & (WEFT_ACCESS_LOCAL_WRITE | WEFT_ACCESS_BIND)) != 0;
}

/// The HCA checks that the flags go together. The optional ones are hints.
void check_access(uint32_t access, uint32_t also_allowed = 0) {
    constexpr uint32_t known = uint32_t{WEFT_ACCESS_ALL} | IB_UVERBS_ACCESS_HUGETLB |
                               IB_UVERBS_ACCESS_ON_DEMAND | IB_UVERBS_ACCESS_OPTIONAL_RANGE;
    constexpr uint32_t remote_changes = WEFT_ACCESS_REMOTE_WRITE | WEFT_ACCESS_REMOTE_ATOMIC;
    require((access & ~known) == 0 &&
            ((access & remote_changes) == 0 || (access & WEFT_ACCESS_LOCAL_WRITE) != 0));
    require((access & (uint32_t{IB_UVERBS_ACCESS_ON_DEMAND} | WEFT_ACCESS_FLUSH_PERSISTENT) &
             ~also_allowed) == 0,
            EOPNOTSUPP);
}

std::unique_ptr<Region> make_region(const Context& context, Call& call, Range range, uint64_t iova,
                                    uint32_t access) {
    const bool is_on_demand = (access & IB_UVERBS_ACCESS_ON_DEMAND) != 0;
    require(range.size != 0 && range.start <= all_addresses &&
            range.size <= all_addresses - range.start && range.size - 1 <= UINT64_MAX - iova &&
            (range.start ^ iova) % page_size() == 0);
    if (!is_on_demand) {
        call.populate(range.pages(), is_writable(access));
    }
    return std::make_unique<Region>(context.commons.staging, &context.device.adapter, call.process,
                                    range, is_on_demand);
}

void create_key(Mr& mr) {
    mr.created.pd = mr.pd->domain.id();
    mr.created.access = mr.access & WEFT_ACCESS_ALL;
    if (mr.region) {
        mr.created.pages = {.root = reinterpret_cast<uintptr_t>(mr.region.get()),
                            .page_shift = WEFT_MIN_PAGE_SHIFT};
        mr.created.length = mr.region->range().size;
    }
    mr.key.command(WEFT_CMD_CREATE_KEY, mr.created);
}

} // namespace

void Mr::set_region(std::unique_ptr<Region> next) {
    hca::HostMemory& memory = key.device.function.host.memory;
    key.destroy();
    memory.set_indirect(reinterpret_cast<uintptr_t>(region.get()), nullptr);
    region = std::move(next);
    memory.set_indirect(reinterpret_cast<uintptr_t>(region.get()), region.get());
}

void alloc_pd(Context& context, const Request& request) {
    const auto pd = std::make_shared<Pd>(context.device);
    request.respond(context.next_handle());
    context.add(pd);
}

void open_xrcd(Context& context, const Request& request) {
    const auto command = request.command<ib_uverbs_open_xrcd>();
    const auto handle = std::make_shared<XrcdHandle>();
    if (static_cast<int>(command.fd) == -1) {
        handle->xrcd = std::make_shared<Xrcd>(context.device);
    } else {
        const posix::Fd file = request.call.process->descriptor(command.fd);
        std::erase_if(context.card.xrcds, [](const auto& each) { return each.second.expired(); });
        require(context.card.xrcds.size() < 128, ENOMEM); // each holds a descriptor
        std::weak_ptr<Xrcd>& known = context.card.xrcds[identity_of(file)];
        handle->xrcd = known.lock();
        require(handle->xrcd || (command.oflags & O_CREAT) != 0, EAGAIN);
        require(!handle->xrcd || (command.oflags & O_EXCL) == 0);
        if (!handle->xrcd) {
            known = handle->xrcd = std::make_shared<Xrcd>(context.device);
            handle->xrcd->file = posix::open(weft::format("/proc/self/fd/{}", file.get()), O_PATH);
        }
    }
    request.respond(context.next_handle());
    context.add(handle);
}

void reg_mr(Context& context, const Request& request) {
    auto command = request.command<ib_uverbs_reg_mr>();
    check_access(command.access_flags, IB_UVERBS_ACCESS_ON_DEMAND);
    const bool is_on_demand = (command.access_flags & IB_UVERBS_ACCESS_ON_DEMAND) != 0;
    if (is_on_demand && command.start == 0 && command.length == UINT64_MAX) {
        command.length = all_addresses;
    }
    const auto pd = context.find<Pd>(command.pd_handle);
    std::unique_ptr<Region> region =
        make_region(context, request.call, {command.start, command.length}, command.hca_va,
                    command.access_flags);
    const auto mr = std::make_shared<Mr>(context.device);
    mr->pd = pd;
    mr->access = command.access_flags;
    mr->created.iova = command.hca_va;
    mr->set_region(std::move(region));
    create_key(*mr);
    request.respond(ib_uverbs_reg_mr_resp{context.next_handle(), mr->key.id(), mr->key.id()});
    context.add(mr);
    if (is_on_demand) {
        context.paged_regions[mr->key.id() >> WEFT_KEY_SHIFT] = mr;
    }
}

/// The region keeps its key, which peers may already have.
void rereg_mr(Context& context, const Request& request) {
    enum Change : uint8_t { translation = 1 << 0, domain = 1 << 1, rights = 1 << 2 };
    const auto command = request.command<ib_uverbs_rereg_mr>();
    const auto mr = context.find<Mr>(command.mr_handle);
    require(command.flags != 0);
    require(command.flags < 2 * rights && mr->region && !mr->region->is_on_demand(), EOPNOTSUPP);
    const auto pd = (command.flags & domain) != 0 ? context.find<Pd>(command.pd_handle) : mr->pd;
    const uint32_t access = (command.flags & rights) != 0 ? command.access_flags : mr->access;
    check_access(access);
    std::unique_ptr<Region> next;
    if ((command.flags & translation) != 0) {
        next = make_region(context, request.call, {command.start, command.length}, command.hca_va,
                           access);
    } else if (is_writable(access) && !is_writable(mr->access)) {
        require(mr->region->is_in_place(*request.call.process), EFAULT);
        request.call.populate(mr->region->range().pages(), true);
    }
    require(mr->key.destroy() == 0, EBUSY);
    if (next) {
        mr->created.iova = command.hca_va;
        mr->set_region(std::move(next));
    }
    mr->pd = pd;
    mr->access = access;
    create_key(*mr);
    request.respond(ib_uverbs_rereg_mr_resp{mr->key.id(), mr->key.id()});
}

void query_mr(Context& context, const Request& request) {
    const auto mr = context.find<Mr>(request.value(UVERBS_ATTR_QUERY_MR_HANDLE));
    request.out(UVERBS_ATTR_QUERY_MR_RESP_LKEY, mr->key.id());
    request.out(UVERBS_ATTR_QUERY_MR_RESP_RKEY, mr->key.id());
    request.out(UVERBS_ATTR_QUERY_MR_RESP_LENGTH, mr->created.length);
    request.out(UVERBS_ATTR_QUERY_MR_RESP_IOVA, mr->created.iova);
}

/// The HCA has no tables to fill, so the advice is only checked.
void advise_mr(Context& context, const Request& request) {
    const auto pd = context.find<Pd>(request.value(UVERBS_ATTR_ADVISE_MR_PD_HANDLE));
    const uint64_t advice = request.value(UVERBS_ATTR_ADVISE_MR_ADVICE);
    const std::vector<std::byte> list = request.bytes(UVERBS_ATTR_ADVISE_MR_SGE_LIST);
    require(!list.empty() && list.size() % sizeof(ib_uverbs_sge) == 0 &&
            request.flags(UVERBS_ATTR_ADVISE_MR_FLAGS) <= IB_UVERBS_ADVISE_MR_FLAG_FLUSH);
    require(advice <= IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, EOPNOTSUPP);
    for (size_t at = 0; at < list.size(); at += sizeof(ib_uverbs_sge)) {
        ib_uverbs_sge sge{};
        std::memcpy(&sge, &list[at], sizeof sge);
        const auto found = context.paged_regions.find(sge.lkey >> WEFT_KEY_SHIFT);
        const auto mr = found != context.paged_regions.end() ? found->second.lock() : nullptr;
        require(mr && mr->key.id() == sge.lkey, ENOENT);
        require(mr->pd == pd && (advice != IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE ||
                                 is_writable(mr->access)),
                EPERM);
        const uint64_t offset = sge.addr - mr->created.iova;
        require(offset <= mr->created.length && sge.length <= mr->created.length - offset, EFAULT);
    }
}

void alloc_mw(Context& context, const Request& request) {
    const auto command = request.command<ib_uverbs_alloc_mw>();
    require(command.mw_type == 1 || command.mw_type == 2);
    const auto mw = std::make_shared<Mw>(context.device);
    mw->pd = context.find<Pd>(command.pd_handle);
    const weft_key_type type = command.mw_type == 1 ? WEFT_KEY_WINDOW_1 : WEFT_KEY_WINDOW_2;
    mw->key.command(WEFT_CMD_CREATE_KEY,
                    weft_create_key{.pd = mw->pd->domain.id(), .type = static_cast<uint8_t>(type)});
    request.respond(ib_uverbs_alloc_mw_resp{context.next_handle(), mw->key.id()});
    context.add(mw);
}

DeviceMemory::DeviceMemory(Context& context, uint64_t size, uint64_t alignment)
    : card(context.card), length(size), block(context.arena(), Range{0, size}.pages().size) {
    const uint64_t pages = block.bytes().size();
    for (const auto [start, end] : card.device_memory) {
        if (address + pages > start) {
            address = std::max(address, (end + alignment - 1) & ~(alignment - 1));
        }
    }
    require(address + pages <= hca::limits::own_memory, ENOMEM);
    card.device_memory[address] = address + pages;
    card.device().function.host.own_memory.map(
        {address, block.bytes(), true, hca::HostMemory::Place::own});
}

DeviceMemory::~DeviceMemory() {
    card.device().function.host.own_memory.unmap(address, address + block.bytes().size() - 1);
    card.device_memory.erase(address);
}

void alloc_dm(Context& context, const Request& request) {
    const auto length = request.in<uint64_t>(UVERBS_ATTR_ALLOC_DM_LENGTH);
    const auto log_alignment = request.in<uint32_t>(UVERBS_ATTR_ALLOC_DM_ALIGNMENT);
    require(length != 0 && length <= hca::limits::own_memory &&
            std::cmp_less(log_alignment, std::bit_width(hca::limits::own_memory)));
    context.add(request, std::make_shared<DeviceMemory>(context, length, 1U << log_alignment));
}

void query_dm(Context& context, const Request& request) {
    const auto memory = context.find<DeviceMemory>(request.value(WEFT_ATTR_QUERY_DM_HANDLE));
    request.out(WEFT_ATTR_QUERY_DM_RESP,
                weft_query_dm_resp{memory->block.offset(), memory->length});
}

void reg_dm_mr(Context& context, const Request& request) {
    const auto offset = request.in<uint64_t>(UVERBS_ATTR_REG_DM_MR_OFFSET);
    const auto length = request.in<uint64_t>(UVERBS_ATTR_REG_DM_MR_LENGTH);
    const auto mr = std::make_shared<Mr>(context.device);
    mr->pd = context.find<Pd>(request.value(UVERBS_ATTR_REG_DM_MR_PD_HANDLE));
    mr->device_memory = context.find<DeviceMemory>(request.value(UVERBS_ATTR_REG_DM_MR_DM_HANDLE));
    mr->access = request.flags(UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS);
    check_access(mr->access);
    require((mr->access & WEFT_ACCESS_ZERO_BASED) != 0 && offset <= mr->device_memory->length &&
            length <= mr->device_memory->length - offset);
    const uint64_t start = mr->device_memory->address + offset;
    const auto within = static_cast<uint32_t>(start % hca::HostMemory::page_size);
    mr->created = {
        .pages = {.root = start - within, .offset = within, .page_shift = WEFT_MIN_PAGE_SHIFT},
        .length = length,
        .type = WEFT_KEY_OWN};
    create_key(*mr);
    request.out(UVERBS_ATTR_REG_DM_MR_RESP_LKEY, mr->key.id());
    request.out(UVERBS_ATTR_REG_DM_MR_RESP_RKEY, mr->key.id());
    context.add(request, mr);
}

} // namespace weft::native
