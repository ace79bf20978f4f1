// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/verbs/crowd.hpp"

#include <cstring>

namespace weft::native {

Crowd::Member::Member(Crowd& crowd, std::shared_ptr<Process> process, weft_doorbell_page& page)
    : crowd_(crowd), process_(std::move(process)), page_(page) {
    crowd.members_.push_back(*this);
    ++crowd.contexts_[process_.get()] == 1 ? crowd.tell_all() : crowd.tell(*this);
}

Crowd::Member::~Member() {
    unlink();
    if (const auto own = crowd_.contexts_.find(process_.get()); --own->second == 0) {
        crowd_.contexts_.erase(own);
        crowd_.tell_all();
    }
}

void Crowd::tell(const Member& member) const {
    const weft_crowd now{static_cast<uint32_t>(contexts_.size()), cores_};
    std::memcpy(member.page_.reserved2, &now, sizeof now);
}

void Crowd::tell_all() const {
    for (const Member& member : members_) {
        tell(member);
    }
}

} // namespace weft::native
