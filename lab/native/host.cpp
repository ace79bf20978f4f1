// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/host.hpp"

#include "native/cm_channel.hpp"
#include "native/hosts.hpp"
#include "native/mad_device.hpp"
#include "native/nldev.hpp"
#include "native/verbs/context.hpp"

#include <charconv>
#include <fcntl.h>
#include <sys/mman.h>

namespace weft::native {
namespace {

constexpr size_t doorbells_size = hca::limits::contexts * sizeof(weft_doorbell_page);

std::string text_at(const Process& process, uint64_t address, uint64_t size) {
    require(size < PATH_MAX, ENAMETOOLONG);
    std::string text(size, 0);
    process.copy_in(address, as_writable_bytes(std::span{text}));
    return text;
}

int64_t replace_text(const Call& call, std::span<const std::byte> answer) {
    require(answer.size() <= call.request.size, ENOSPC);
    call.process->copy_out(call.request.address, answer);
    return static_cast<int64_t>(answer.size());
}

} // namespace

Card::Card()
    : doorbell_pages(static_cast<weft_doorbell_page*>(mmap(
          nullptr, doorbells_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    require(doorbell_pages.get() != MAP_FAILED, ENOMEM);
}

void Card::Unmap::operator()(weft_doorbell_page* pages) const { munmap(pages, doorbells_size); }

Host::Host(Hosts& all, std::span<hca::Adapter* const> adapters, const std::filesystem::path& socket)
    : all_(all), kernel_(adapters.front()->scheduler()),
      socket_(all.commons.reactor, posix::receive_datagrams_at(socket),
              [this] { all_.answer(*this, socket_.fd()); }) {
    for (hca::Adapter* adapter : adapters) {
        Card& card = cards_.emplace_back();
        card.hca = &kernel_.hcas.emplace_back(
            kernel_, *adapter, std::span{card.doorbell_pages.get(), hca::limits::contexts},
            page_size() / sizeof(weft_doorbell_page), all.mad_layers);
    }
}

int64_t Host::serve(Call& call) {
    const weft_call& request = call.request;
    const Files& files = all_.commons.files;
    switch (request.kind) {
    case WEFT_CALL_OPEN:
        return open(call), 0;
    case WEFT_CALL_READ:
        return files.find(call, request.fd)->read(call);
    case WEFT_CALL_WRITE:
        return files.find(call, request.fd)->write(call);
    case WEFT_CALL_IOCTL:
        return files.find(call, request.fd)->ioctl(call);
    case WEFT_CALL_MMAP:
        return files.find(call, request.fd)->mmap(call);
    case WEFT_CALL_VERB_ERROR:
        return files.find<Context>(call, request.fd)->errno_for(request.argument);
    case WEFT_CALL_SYNC:
        return 0;
    case WEFT_CALL_READ_FILE:
        return read_file(call);
    case WEFT_CALL_NETLINK:
        return replace_text(
            call, answer_nldev(kernel_, as_bytes(std::span<const char>{text_at(
                                            *call.process, request.address, request.argument)})));
    case WEFT_CALL_UNMAP:
        if (const auto kept = call.process->unmap(Range{request.address, request.size}.pages())) {
            call.errands.push_back({WEFT_ERRAND_KEEP, kept->start, kept->size});
        }
        return 0;
    case WEFT_CALL_BEGIN_MOVE:
        return call.process->begin_move(Range{request.address, request.size}.pages(),
                                        request.argument),
               0;
    case WEFT_CALL_END_MOVE:
    case WEFT_CALL_END_HIDING:
        call.process->end_move(Range{request.address, request.size}.pages(), request.argument,
                               request.kind == WEFT_CALL_END_HIDING);
        return 0;
    case WEFT_CALL_LOSE:
        return call.process->lose(Range{request.address, request.size}.pages(), request.argument),
               0;
    case WEFT_CALL_JOIN:
        return join(call), 0;
    default:
        fail(ENOSYS);
    }
}

void Host::open(Call& call) {
    const std::string name = text_at(*call.process, call.request.address, call.request.size);
    Commons& commons = all_.commons;
    if (name == "rdma_cm") {
        commons.files.open(call, std::make_shared<CmChannel>(commons, kernel_, last_cm_handle_),
                           rdma_cm_minor);
        return;
    }
    const std::string kind = name.substr(0, name.find_first_of("0123456789"));
    unsigned number = 0;
    const auto [end, error] = std::from_chars(&name[kind.size()], &name[name.size()], number);
    require(error == std::errc{} && *end == 0, ENOENT);
    if (kind != "uverbs") {
        open_management(call, kind, number);
        return;
    }
    require(number < cards_.size() && cards_[number].device().is_present(), ENOENT);
    commons.files.open(call, std::make_shared<Context>(commons, cards_[number]),
                       first_uverbs + number);
}

void Host::open_management(Call& call, const std::string& kind, unsigned number) {
    const std::vector<kernel::Port*> ports = infiniband_ports(kernel_);
    require(number < ports.size() && ports[number]->device.is_present(), ENOENT);
    hca::Adapter& adapter = ports[number]->device.adapter;
    hosts::MadLayer& layer = all_.mad_layers.of(adapter, ports[number]->number);
    const bool has_smi = adapter.has_smi(ports[number]->number);
    if (kind == "umad") {
        all_.commons.files.open(call, std::make_shared<MadDevice>(layer, has_smi),
                                first_umad + number);
        return;
    }
    require(kind == "issm" && has_smi, ENOENT);
    if (layer.is_manager() && (call.request.argument & O_NONBLOCK) == 0) {
        call.wait_up_to(std::chrono::days{40});
    }
    require(!layer.is_manager(), EAGAIN);
    all_.commons.files.open(call, std::make_shared<ManagerDevice>(layer), first_issm + number);
}

int64_t Host::read_file(const Call& call) {
    const std::string path = text_at(*call.process, call.request.address, call.request.argument);
    const size_t signature = files_signature(kernel_);
    if (!cached_files_ || cached_files_->first != signature ||
        path.find("hw_counters") != std::string::npos) {
        cached_files_.emplace(signature, host_files(kernel_));
    }
    const auto found = cached_files_->second.find(path);
    require(found != cached_files_->second.end(), ENOENT);
    return replace_text(call, as_bytes(std::span{found->second.text}));
}

std::optional<Tree> Host::take_files() {
    const size_t signature = files_signature(kernel_);
    cached_files_.reset();
    return std::exchange(signature_, signature) != signature ? std::optional{host_files(kernel_)}
                                                             : std::nullopt;
}

void Host::join(const Call& call) {
    require(!is_running(), EBUSY);
    posix::Fd handle = call.process->handle().duplicate();
    network_.emplace(all_.commons.reactor, all_.lan, kernel_, *call.process,
                     call.process->get<weft_join>(call.request.address));
    starter_.emplace(all_.endings, std::move(handle), [this] { has_ended_ = true; });
}

void Host::collect() {
    if (std::exchange(has_ended_, false)) {
        starter_.reset();
        network_.reset();
    }
}

} // namespace weft::native
