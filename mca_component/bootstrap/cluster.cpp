#include "mca_component/bootstrap/cluster.hpp"

#include "coordination/progress/driver.hpp"
#include "coordination/relay/interfaces.hpp"
#include "coordination/relay/relay.hpp"
#include "coordination/run_report.hpp"
#include "coordination/shm/descriptor_mailbox.hpp"
#include "launch/diagnostics.hpp"

#include <algorithm>

namespace vtime {
namespace {

constexpr const char* hub_key = "pml.vtime.hub";

// On rank 0, from prepare_cluster() until the engine starts.
struct Listener {
    std::unique_ptr<UcxWorker> worker;
    JobSecret secret;
};
Listener* listener = nullptr;

std::unique_ptr<UcxWorker> make_worker() {
    for (const std::string prefix : {"btl_tcp_if_", "oob_tcp_if_"}) {
        const std::string included = value_chosen_by_user(prefix + "include");
        const std::string excluded = value_chosen_by_user(prefix + "exclude");
        if (std::getenv("UCX_NET_DEVICES") == nullptr && !(included + excluded).empty()) {
            return make_ucx_worker(
                choose_interfaces(interfaces_of_this_host(), included, excluded));
        }
    }
    return make_ucx_worker("");
}

std::unique_ptr<ProgressEngine> make_relay(const Segment& segment) {
    const std::string published = published_by(Rank{0}, hub_key).value_or("");
    RecordReader reader{std::as_bytes(std::span{published})};
    JobSecret secret;
    reader.get(secret);
    return std::make_unique<Relay>(make_worker(), secret, reader.rest(), segment);
}

template <class Plain> int size_of(std::span<Plain> items) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    return static_cast<int>(items.size_bytes());
}

template <class Plain> void broadcast(std::span<Plain> items, MPI_Comm world) {
    PMPI_Bcast(items.data(), size_of(items), MPI_BYTE, 0, world);
}

template <class Plain> std::vector<Plain> from_all(const Plain& own, MPI_Comm world) {
    std::vector<Plain> all(static_cast<std::size_t>(ompi_comm_size(world)));
    PMPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, world);
    return all;
}

// The data plane's tags stay below this one.
template <class Plain> void send_to_first(std::span<Plain> items, MPI_Comm world) {
    PMPI_Send(items.data(), size_of(items), MPI_BYTE, 0, mca_pml.pml_max_tag, world);
}

template <class Plain> void receive_from(int rank, std::span<Plain> items, MPI_Comm world) {
    PMPI_Recv(items.data(), size_of(items), MPI_BYTE, rank, mca_pml.pml_max_tag, world,
              MPI_STATUS_IGNORE);
}

void start_tracer(std::optional<SchedulerTracer>& tracer, RankSettings& settings,
                  std::size_t ranks) {
    if (settings.compute == ComputeModel::off || settings.meter > Meter::ebpf) {
        return;
    }
    try {
        settings.accounts = tracer.emplace(ranks).id();
    } catch (const std::runtime_error& error) {
        if (settings.meter == Meter::ebpf) {
            throw std::runtime_error{std::string{"meter = ebpf, which needs root: "} +
                                     error.what()};
        }
    }
}

} // namespace

void prepare_cluster() {
    if (own_rank() != Rank{0} || ranks_on_this_host() >= ranks_in_job()) {
        return;
    }
    listener = new Listener{make_worker(), JobSecret::make()};
    Bytes published = listener->worker->address();
    const auto secret = std::as_bytes(std::span{listener->secret.bytes});
    published.insert(published.begin(), secret.begin(), secret.end());
    publish(hub_key, {reinterpret_cast<const char*>(published.data()), published.size()});
}

void Cluster::assemble() {
    share_segment(find_hosts());
    meet_other_hosts();
    if (plan_ != nullptr) {
        start_engine();
    }
    share_locations();
    if (is_owner()) {
        if (!progress_engine_) {
            progress_engine_ = make_relay(*segment_);
        }
        progress_thread_.emplace(*progress_engine_, *segment_);
    }
}

std::vector<RankEntry> Cluster::find_hosts() {
    std::vector<RankEntry> ranks;
    std::vector<std::uint32_t> counts;
    for (const int owner : from_all(lowest_rank_on_this_host(), world_)) {
        if (owner == static_cast<int>(ranks.size())) {
            owners_.push_back(owner);
            counts.push_back(0);
        }
        const auto host = static_cast<std::size_t>(
            std::lower_bound(owners_.begin(), owners_.end(), owner) - owners_.begin());
        ranks.push_back({.host = id_at<HostId>(host), .place = counts.at(host)++, .location = {}});
    }
    own_host_ = ranks[index_of(own_rank())].host;
    return ranks;
}

void Cluster::share_segment(const std::vector<RankEntry>& ranks) {
    RankSettings settings = plan_ != nullptr ? plan_->settings : RankSettings{};
    broadcast(std::span{&settings, 1}, world_);
    if (is_owner()) {
        start_tracer(tracer_, settings, ranks_on_this_host());
        segment_.emplace(ranks, own_host_, settings);
    }
    hand_out_segment(ranks);
    share_failure_flag(&segment_->job().failed);
    RankSlot& slot = segment_->slot(own_rank());
    slot.thread = ThreadId::current();
    slot.cpus = CpuSet::allowed();
    PMPI_Barrier(world_);
    for (std::size_t place = 0; tracer_ && place < segment_->slots().size(); ++place) {
        tracer_->follow(segment_->slots()[place].thread.thread, place);
    }
}

// In rounds, since a user may have only so many descriptors on their way.
void Cluster::hand_out_segment(const std::vector<RankEntry>& ranks) {
    constexpr std::uint32_t ranks_in_round = 64;
    const DescriptorMailbox mailbox;
    const std::vector addresses = from_all(mailbox.address(), world_);
    const std::uint32_t last_place = std::ranges::max(ranks, {}, &RankEntry::place).place;
    for (std::uint32_t round = 0; round <= last_place / ranks_in_round; ++round) {
        const auto has_turn = [&](const RankEntry& rank) {
            return rank.host == own_host_ && rank.place > 0 && rank.place / ranks_in_round == round;
        };
        for (std::size_t rank = 0; is_owner() && rank < ranks.size(); ++rank) {
            if (has_turn(ranks[rank])) {
                mailbox.send(addresses[rank], segment_->descriptors());
            }
        }
        PMPI_Barrier(world_);
        if (has_turn(ranks[index_of(own_rank())])) {
            segment_.emplace(ranks, own_host_, mailbox.receive());
        }
    }
}

void Cluster::meet_other_hosts() {
    if (!is_owner() || (owners_.size() == 1 && plan_->host_speed.empty())) {
        return;
    }
    hosts_.assign(plan_ != nullptr ? owners_.size() : 1, HostFacts::of_this_host());
    if (plan_ == nullptr) {
        send_to_first(std::span{hosts_}, world_);
    }
    for (std::size_t host = 1; host < hosts_.size(); ++host) {
        receive_from(owners_[host], std::span{hosts_}.subspan(host, 1), world_);
    }
}

void Cluster::start_engine() {
    std::unique_ptr<Hub> hub;
    if (const std::unique_ptr<Listener> own{std::exchange(listener, nullptr)}) {
        hub = std::make_unique<Hub>(std::move(own->worker), own->secret, *segment_, hosts_);
    }
    auto driver = std::make_unique<Driver>(plan_->platform, *segment_, std::move(hub));
    driver_ = driver.get();
    progress_engine_ = std::move(driver);
    if (hosts_.empty()) {
        return;
    }
    const std::vector<double> speeds = parse_host_speeds(plan_->host_speed, hosts_);
    for (RankEntry& rank : segment_->ranks()) {
        rank.location.host_speed = speeds[index_of(rank.host)];
    }
    if (plan_->settings.compute == ComputeModel::time) {
        uneven_hosts_ = describe_uneven_hosts(hosts_, speeds);
    }
    if (uneven_hosts_) {
        warn(*uneven_hosts_);
    }
}

// And the time of day, which is rank 0's on every host.
void Cluster::share_locations() {
    WallClockOrigins first_hosts = WallClockOrigins::now();
    std::vector<RankEntry> ranks{segment_->ranks().begin(), segment_->ranks().end()};
    if (segment_->has_other_hosts()) {
        broadcast(std::span{&first_hosts, 1}, world_);
        broadcast(std::span{ranks}, world_);
    }
    if (is_owner()) {
        segment_->job().origins = WallClockOrigins::now().with_dates_of(first_hosts);
        segment_->locate_ranks(ranks);
    }
    PMPI_Barrier(world_);
}

std::vector<std::string> Cluster::report(HostDuration host_time) {
    if (!is_owner()) {
        return {};
    }
    std::vector<HostReport> hosts(plan_ != nullptr ? owners_.size() : 1, HostReport::of(*segment_));
    std::vector<std::vector<PackedAccount>> accounts(hosts.size());
    for (const RankSlot& slot : segment_->slots()) {
        accounts.front().push_back(slot.account);
    }
    if (plan_ == nullptr) {
        send_to_first(std::span{hosts}, world_);
        send_to_first(std::span{accounts.front()}, world_);
        return {};
    }
    for (std::size_t host = 1; host < hosts.size(); ++host) {
        receive_from(owners_[host], std::span{hosts}.subspan(host, 1), world_);
        accounts[host].resize(hosts[host].ranks);
        receive_from(owners_[host], std::span{accounts[host]}, world_);
    }
    RunOutcome outcome{
        .hosts = hosts, .ranks = {}, .host_time = host_time, .uneven_hosts = uneven_hosts_};
    for (const RankEntry& rank : segment_->ranks()) {
        outcome.ranks.push_back(accounts[index_of(rank.host)][rank.place].unpacked());
    }
    const auto lock = progress_thread_->hold();
    return report_run(*plan_, *driver_, outcome);
}

void Cluster::stop() {
    progress_thread_.reset();
    progress_engine_.reset();
    tracer_.reset();
}

} // namespace vtime
