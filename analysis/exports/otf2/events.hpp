// OTF2's event records, kept until they can be written rank by rank. The library holds a file and
// 4 MiB for each rank that it is writing.
#pragma once

#include "analysis/exports/otf2/library.hpp"
#include "analysis/exports/spool.hpp"
#include "support/identifiers.hpp"
#include "support/virtual_time.hpp"

#include <array>

namespace vtime::exports {

class Otf2Events {
public:
    explicit Otf2Events(const std::filesystem::path& folder) : records_{folder} {}

    // Room among a rank's events, for one that may be added later.
    struct Place {
        Rank rank;
        Instant at;
        std::uint64_t order;
    };

    Place reserve(Rank rank, Instant at) { return {rank, at, places_++}; }

    // `write` is one of the library's OTF2_EvtWriter functions; `fields` follow its time.
    template <auto write, class... Fields> void add(Rank rank, Instant at, Fields... fields) {
        put<write>(reserve(rank, at), fields...);
    }

    template <auto write, class... Fields> void put(const Place& place, Fields... fields) {
        const auto unpack = [](OTF2_EvtWriter* writer, const Record& record) {
            return [&]<std::size_t... field>(std::index_sequence<field...>) {
                return write(writer, nullptr, record.time, std::get<field>(record.fields)...);
            }
            (std::index_sequence_for<Fields...>{});
        };
        records_.add({index_of(place.rank),
                      place.order,
                      static_cast<OTF2_TimeStamp>(place.at.time_since_epoch().count()),
                      unpack,
                      {static_cast<std::uint64_t>(fields)...}});
    }

    // Returns the number of each rank's events.
    std::vector<std::uint64_t> write(Otf2Archive& archive, std::size_t ranks,
                                     const std::function<void(double)>& progress) {
        std::vector<std::uint64_t> counts;
        OTF2_EvtWriter* writer = nullptr;
        // A rank without events needs its file too.
        const auto open_up_to = [&](OTF2_LocationRef location) {
            while (counts.size() <= location) {
                if (writer != nullptr) {
                    archive.check(OTF2_Archive_CloseEvtWriter(archive.get(), writer));
                }
                writer = archive.check(OTF2_Archive_GetEvtWriter(archive.get(), counts.size()));
                counts.push_back(0);
            }
        };
        archive.check(OTF2_Archive_OpenEvtFiles(archive.get()));
        records_.drain(
            [&](const Record& record) {
                open_up_to(record.location);
                archive.check(record.write(writer, record));
                ++counts.back();
            },
            progress);
        open_up_to(ranks - 1);
        archive.check(OTF2_Archive_CloseEvtWriter(archive.get(), writer));
        archive.check(OTF2_Archive_CloseEvtFiles(archive.get()));
        return counts;
    }

private:
    struct Record {
        OTF2_LocationRef location;
        std::uint64_t order;
        OTF2_TimeStamp time;
        OTF2_ErrorCode (*write)(OTF2_EvtWriter*, const Record&);
        std::array<std::uint64_t, 6> fields;

        [[nodiscard]] std::pair<OTF2_LocationRef, std::uint64_t> key() const {
            return {location, order};
        }
    };

    Spool<Record> records_;
    std::uint64_t places_ = 0;
};

} // namespace vtime::exports
