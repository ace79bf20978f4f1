// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lists that allocate nothing.
#pragma once

#include <boost/intrusive/list.hpp>

namespace weft::link {

using AutoUnlink = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;
/// Membership of one list at a time, which ends by itself when the member is destroyed.
using ListHook = boost::intrusive::list_base_hook<AutoUnlink>;
template <class T>
using List = boost::intrusive::list<T, boost::intrusive::base_hook<ListHook>,
                                    boost::intrusive::constant_time_size<false>>;

} // namespace weft::link
