#include "platform_models/config/key.hpp"

#include <array>
#include <utility>

namespace vtime {

static std::string written(Collectives collectives) {
    return std::string{name_of(collectives)};
}

namespace {

Collectives kind_of_collectives(std::string_view text) {
    for (const Collectives kind : {Collectives::flat, Collectives::hierarchical}) {
        if (text == name_of(kind)) {
            return kind;
        }
    }
    throw InputError{"must be flat or hierarchical"};
}

double efficiency(std::string_view text) {
    const double share = parse_factor(text);
    if (share < 1e-6 || share > 1) {
        throw InputError{"must be a share of the bandwidth, from 1e-6 to 1"};
    }
    return share;
}

double small_share(std::string_view text) {
    const double share = text.find_first_not_of("0. ") == text.npos && text.find('0') != text.npos
                             ? 0
                             : parse_factor(text);
    if (share > 0.5) {
        throw InputError{"must be a share from 0 to 0.5; write 2% as 0.02"};
    }
    return share;
}

ByteCount packet_or_queue_size(std::string_view text) {
    const ByteCount bytes = positive_size(text);
    if (bytes < 256 || bytes > ByteCount{64} << 20U) {
        throw InputError{"must be from 256B to 64MiB"};
    }
    return bytes;
}

ByteCount size_in_key(std::string_view text) {
    try {
        return positive_size(text);
    } catch (const InputError& error) {
        throw InputError{std::string{"is given for a size that "} + error.what()};
    }
}

constexpr auto mpi = &Platform::mpi;
constexpr auto nic_spec = &Platform::nic;
constexpr auto noise = &Platform::noise;
constexpr auto sending = &MpiSpec::send_overhead;
constexpr auto receiving = &MpiSpec::recv_overhead;
constexpr auto packing = &MpiSpec::pack_overhead;
constexpr auto shared = &MpiSpec::shared;

// As in an override, which comes after the sizes: it moves them all by as much.
void set_for_empty_message(TimeBySize& overhead, std::string_view text) {
    const TimeBySize before = overhead;
    overhead.empty = any_time(text);
    for (const auto& [bytes, time] : before.by_size) {
        overhead.by_size.insert_or_assign(
            bytes, std::max(time + overhead.empty - before.empty, Duration{}));
    }
}

template <auto member> constexpr Key overhead_key(std::string_view name) {
    Key key = value_key<any_time, mpi, member, &TimeBySize::empty>(name);
    key.set = [](Platform& platform, std::string_view, std::string_view text) {
        set_for_empty_message(platform.mpi.*member, text);
    };
    return key;
}

template <auto times> constexpr Key shared_times_key(std::string_view name) {
    return entries_key<size_in_key, any_time, mpi, shared, times>(name);
}

std::uint32_t several_ranks(std::string_view text) {
    const std::uint32_t ranks = parse_index(text);
    if (ranks < 2) {
        throw InputError{"must be 2 or more"};
    }
    return ranks;
}

TimeBySize& local_overhead_of(Platform& platform) {
    std::optional<TimeBySize>& overhead = platform.mpi.local_overhead;
    return overhead ? *overhead : overhead.emplace();
}

constexpr Key local_overhead_key{
    "mpi.local_overhead",
    [](Platform& platform, std::string_view, std::string_view text) {
        set_for_empty_message(local_overhead_of(platform), text);
    },
    [](const Platform& platform, std::string_view key, std::vector<Setting>& settings) {
        if (platform.mpi.local_overhead) {
            list_value(key, platform.mpi.local_overhead->empty, settings);
        }
    }};

constexpr Key local_overhead_by_size_key{
    "mpi.local_overhead_at.SIZE",
    [](Platform& platform, std::string_view size, std::string_view text) {
        local_overhead_of(platform).by_size.insert_or_assign(size_in_key(size), any_time(text));
    },
    [](const Platform& platform, std::string_view stem, std::vector<Setting>& settings) {
        const TimeBySize overhead = platform.mpi.local_overhead.value_or(TimeBySize{});
        for (const auto& [bytes, time] : overhead.by_size) {
            list_value(std::string{stem} + written(bytes), time, settings);
        }
    }};

constexpr auto keys = std::to_array<Key>({
    value_key<parse_frequency, nic_spec, &NicSpec::message_rate>("nic.message_rate"),
    value_key<parse_bandwidth, nic_spec, &NicSpec::flow_bandwidth>("nic.flow_bandwidth"),
    value_key<packet_or_queue_size, nic_spec, &NicSpec::queue>("nic.queue"),
    value_key<packet_or_queue_size, nic_spec, &NicSpec::packet>("nic.packet"),
    value_key<any_size, nic_spec, &NicSpec::burst>("nic.burst"),
    value_key<small_share, nic_spec, &NicSpec::ack_share>("nic.ack_share"),
    value_key<any_size, mpi, &MpiSpec::eager_limit>("mpi.eager_limit"),
    overhead_key<sending>("mpi.send_overhead"),
    overhead_key<receiving>("mpi.recv_overhead"),
    local_overhead_key,
    value_key<any_time, mpi, &MpiSpec::crowd_overhead>("mpi.crowd_overhead"),
    value_key<any_size, mpi, &MpiSpec::cache_limit>("mpi.cache_limit"),
    value_key<positive_time, mpi, &MpiSpec::poll_overhead>("mpi.poll_overhead"),
    value_key<any_size, mpi, &MpiSpec::header>("mpi.header"),
    value_key<parse_switch, mpi, &MpiSpec::async_progress>("mpi.async_progress"),
    value_key<parse_switch, mpi, &MpiSpec::control_queues>("mpi.control_queues"),
    value_key<any_size, mpi, &MpiSpec::send_buffer>("mpi.send_buffer"),
    value_key<any_size, mpi, &MpiSpec::offload_limit>("mpi.offload_limit"),
    value_key<any_time, mpi, &MpiSpec::offload_latency>("mpi.offload_latency"),
    value_key<kind_of_collectives, mpi, &MpiSpec::collectives>("mpi.collectives"),
    value_key<parse_bandwidth, mpi, &MpiSpec::reduce_bandwidth>("mpi.reduce_bandwidth"),
    overhead_key<packing>("mpi.pack_overhead"),
    value_key<several_ranks, mpi, shared, &SharedCollectives::ranks>("mpi.shared_ranks"),
    entries_key<size_in_key, any_time, mpi, sending, &TimeBySize::by_size>(
        "mpi.send_overhead_at.SIZE"),
    entries_key<size_in_key, any_time, mpi, receiving, &TimeBySize::by_size>(
        "mpi.recv_overhead_at.SIZE"),
    local_overhead_by_size_key,
    entries_key<size_in_key, any_time, mpi, packing, &TimeBySize::by_size>(
        "mpi.pack_overhead_at.SIZE"),
    shared_times_key<&SharedCollectives::allgather>("mpi.shared_allgather_at.SIZE"),
    shared_times_key<&SharedCollectives::allreduce>("mpi.shared_allreduce_at.SIZE"),
    shared_times_key<&SharedCollectives::bcast>("mpi.shared_bcast_at.SIZE"),
    shared_times_key<&SharedCollectives::reduce>("mpi.shared_reduce_at.SIZE"),
    entries_key<size_in_key, any_time, mpi, &MpiSpec::protocol_latency, &TimeBySize::by_size>(
        "mpi.protocol_latency_at.SIZE"),
    entries_key<size_in_key, efficiency, mpi, &MpiSpec::efficiency>("mpi.efficiency_at.SIZE"),
    value_key<parse_index, noise, &NoiseSpec::seed>("noise.seed"),
    value_key<positive_time, noise, &NoiseSpec::period>("noise.period"),
    value_key<any_time, noise, &NoiseSpec::length>("noise.length"),
    value_key<small_share, noise, &NoiseSpec::transfer>("noise.transfer"),
});

} // namespace

std::span<const Key> software_keys() {
    return keys;
}

void check_software(const Platform& platform) {
    const NicSpec& nic = platform.nic;
    if (!nic.queue && (nic.burst > 0 || nic.ack_share > 0 || nic.packet != NicSpec{}.packet)) {
        throw InputError{
            "nic.burst, nic.ack_share and nic.packet have no effect without nic.queue"};
    }
    if (nic.queue && *nic.queue < 2 * nic.packet) {
        throw InputError{"nic.queue must hold two of nic.packet"};
    }
    if (platform.mpi.offload_latency > Duration{} && !platform.mpi.offload_limit) {
        throw InputError{"mpi.offload_latency has no effect without mpi.offload_limit"};
    }
    if (platform.mpi.crowd_overhead > Duration{} && !platform.mpi.local_overhead) {
        throw InputError{"mpi.crowd_overhead has no effect without mpi.local_overhead"};
    }
    if (platform.node.cached_copy_bandwidth && !platform.mpi.cache_limit) {
        throw InputError{"node.cached_copy_bandwidth has no effect without mpi.cache_limit"};
    }
    for (const Operation operation :
         {Operation::allgather, Operation::allreduce, Operation::bcast, Operation::reduce}) {
        if (platform.mpi.shared.times_of(operation) != nullptr && !platform.mpi.shared.ranks) {
            throw InputError{"mpi.shared_" + std::string{name_of(operation)} +
                             "_at needs mpi.shared_ranks, the number of ranks that it holds for"};
        }
    }
    double on_links = platform.mpi.wire_bytes(0);
    for (const auto& [bytes, share] : platform.mpi.efficiency) {
        if (std::exchange(on_links, platform.mpi.wire_bytes(bytes)) >
            platform.mpi.wire_bytes(bytes)) {
            throw InputError{
                "mpi.efficiency_at." + written(bytes) +
                " makes that size quicker than a smaller one, or than mpi.header alone"};
        }
    }
    const NoiseSpec& spec = platform.noise;
    if (spec.period.has_value() != spec.length.has_value() ||
        (spec.period && spec.length >= spec.period)) {
        throw InputError{
            "noise.period and noise.length go together, and the length must be the shorter"};
    }
}

} // namespace vtime
