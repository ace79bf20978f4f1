// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Tells every context how many processes use verbs. libraries/verbs/compat/spinning.c says why.
#pragma once

#include "link/list.hpp"
#include "native/process.hpp"

#include <map>
#include <weft/registers.h>

namespace weft::native {

class Crowd {
  public:
    class Member : public link::ListHook {
      public:
        Member(Crowd& crowd, std::shared_ptr<Process> process, weft_doorbell_page& page);
        Member(const Member&) = delete;
        Member& operator=(const Member&) = delete;
        ~Member();

      private:
        friend Crowd;

        Crowd& crowd_;
        std::shared_ptr<Process> process_;
        weft_doorbell_page& page_;
    };

  private:
    void tell(const Member& member) const;
    void tell_all() const;

    const unsigned cores_ = posix::count_cores();
    link::List<Member> members_;
    std::map<const Process*, unsigned> contexts_; ///< how many each has
};

} // namespace weft::native
