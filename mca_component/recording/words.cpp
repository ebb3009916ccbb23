#include "mca_component/recording/words.hpp"

#include "support/seeded.hpp"

#include <numeric>

namespace vtime {
namespace {

// Many at once are the program's data, and no loop's.
constexpr std::size_t most_pending_fetches = 16;

// Such as a flag with a little data.
using WordBits = std::array<std::uint64_t, 8>;

// Predefined, since any other type may be freed before the value is there.
bool is_word(std::size_t count, const ompi_datatype_t* type) {
    const std::size_t bytes = count * type->super.size;
    return bytes > 0 && bytes <= sizeof(WordBits) && ompi_datatype_is_predefined(type) != 0;
}

std::int64_t value_in(const Buffer& word) {
    if (word.address == nullptr) {
        return 0;
    }
    WordBits bits{};
    word.pack_into(reinterpret_cast<std::byte*>(bits.data()));
    if (word.bytes() <= sizeof bits.front()) {
        return event::sign_extended(bits.front(), word.bytes());
    }
    return static_cast<std::int64_t>(std::accumulate(
        bits.begin(), bits.end(), std::uint64_t{0},
        [](std::uint64_t hash, std::uint64_t part) { return scrambled(hash + part); }));
}

event::WordAccess::Update update_by(const AccessArguments& access) {
    using Update = event::WordAccess::Update;
    if (access.op == nullptr) {
        return Update::compare_and_swap;
    }
    if (access.op == MPI_NO_OP || access.op == MPI_REPLACE) {
        return access.op == MPI_NO_OP ? Update::none : Update::replace;
    }
    const bool is_integer =
        (access.type->super.flags & OMPI_DATATYPE_FLAG_DATA_TYPE) == OMPI_DATATYPE_FLAG_DATA_INT;
    return access.op == MPI_SUM && is_integer && access.count == 1 ? Update::add : Update::other;
}

} // namespace

std::optional<event::WordAccess> word_access_of(const AccessArguments& access) {
    const Buffer origin = access.op == MPI_NO_OP ? Buffer{} : access.origin;
    if (!is_word(static_cast<std::size_t>(access.count), access.type)) {
        return {};
    }
    for (const Buffer& buffer : {origin, access.result}) {
        if (buffer.address != nullptr && !is_word(buffer.count, buffer.type)) {
            return {};
        }
    }
    return event::WordAccess{update_by(access),
                             static_cast<std::uint8_t>(std::min(
                                 access.count * access.type->super.size, sizeof(std::int64_t))),
                             access.displacement, value_in(origin), value_in(access.expected)};
}

template <class Predicate> void RecordedWords::note_values_if(Predicate is_complete) {
    std::erase_if(pending_, [&](const Fetch& fetch) {
        if (!is_complete(fetch)) {
            return false;
        }
        writer_.note(fetch.block, format::Fetched{fetch.number, value_in(fetch.result)});
        has_fetched_ = true;
        return true;
    });
}

// On a shared window, programs do without the flush.
void RecordedWords::note_reuse_of(const Buffer& result) {
    note_values_if([&](const Fetch& fetch) { return fetch.result.address == result.address; });
}

void RecordedWords::add(const event::OneSided& access, const Buffer& result) {
    const std::uint64_t number = accesses_++;
    if (result.address == nullptr) {
        return;
    }
    if (pending_.size() == most_pending_fetches) {
        pending_.pop_front();
    }
    pending_.push_back({number, writer_.block(), result, access.window, access.target,
                        access.has_slot ? std::optional{access.slot} : std::nullopt});
}

void RecordedWords::note_completed_by(const event::OneSided& call) {
    using Call = event::OneSided::Call;
    const auto is_named = [&call](const Fetch& fetch) {
        return fetch.window == call.window &&
               (call.target == any_source || call.target == fetch.target);
    };
    if (call.call == Call::unlock || call.call == Call::flush || call.call == Call::flush_local ||
        call.call == Call::fence || call.call == Call::complete) {
        note_values_if(is_named);
    } else if (call.call == Call::free) {
        std::erase_if(pending_, is_named);
    }
}

void RecordedWords::note_completed(Slot slot) {
    if (!pending_.empty()) {
        note_values_if([slot](const Fetch& fetch) { return fetch.slot == slot; });
    }
}

} // namespace vtime
