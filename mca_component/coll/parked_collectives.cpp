#include "mca_component/coll/parked_collectives.hpp"

#include <utility>

namespace vtime {
namespace {

opal_list_item_t* item_before(const opal_list_item_t* item) {
    return const_cast<opal_list_item_t*>(item->opal_list_prev); // NOLINT(*-const-cast): volatile
}

} // namespace

void ParkedCollectives::note_start(ompi_request_t* collective, std::optional<Key> key) {
    if (collective->req_type != OMPI_REQUEST_COLL || REQUEST_COMPLETE(collective)) {
        return;
    }
    opal_list_item_t* const item = &collective->super.super;
    // The list is private to libnbc, but its last item points to the sentinel inside it.
    active_ = reinterpret_cast<opal_list_t*>(reinterpret_cast<char*>(opal_list_get_next(item)) -
                                             offsetof(opal_list_t, opal_list_sentinel));
    latest_start_[item] = {++starts_, key};
}

void ParkedCollectives::park_all() {
    for (opal_list_item_t* next = opal_list_get_first(active_);
         next != opal_list_get_end(active_);) {
        opal_list_item_t* const item = std::exchange(next, opal_list_get_next(next));
        if (const std::optional<Key>& key = latest_start_[item].key) {
            opal_list_remove_item(active_, item);
            parked_.emplace(*key, item);
        }
    }
}

void ParkedCollectives::wake(const Key& key) {
    while (const auto parked = parked_.extract(key)) {
        const std::uint64_t number = latest_start_[parked.mapped()].number;
        opal_list_item_t* successor = &active_->opal_list_sentinel;
        for (opal_list_item_t* item = opal_list_get_last(active_);
             item != opal_list_get_begin(active_) && latest_start_[item].number > number;
             item = item_before(item)) {
            successor = item;
        }
        opal_list_insert_pos(active_, successor, parked.mapped());
    }
}

} // namespace vtime
