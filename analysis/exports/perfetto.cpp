// Chrome's trace events in JSON: a process for each node, and a thread for each rank.
//
// Perfetto keeps the file's order among events of one nanosecond only if the file has no complete
// ("X") events, so all slices are pairs of "B" and "E". It joins a flow to whole slices, and from
// the one that began first. So each end of a message is a slice of its own, of no length.
#include "analysis/exports/call_observer.hpp"
#include "analysis/exports/exporters.hpp"
#include "analysis/exports/text.hpp"

namespace vtime::exports {
namespace {

class PerfettoExporter final : public CallObserver {
public:
    explicit PerfettoExporter(const Destination& destination)
        : file_{destination.path}, platform_name_{destination.platform_name} {}

private:
    // Zero is Linux's idle task, and a thread with its process's number is the main one.
    static std::size_t thread_of(Rank rank) { return index_of(rank) + 1; }
    [[nodiscard]] std::size_t process_of(NodeId node) const { return ranks() + index_of(node) + 1; }

    void open() override {
        file_.print(R"({{"displayTimeUnit":"ns","traceEvents":[)");
        const std::vector<std::string> nodes = node_names();
        for (std::size_t node = 0; node < nodes.size(); ++node) {
            file_.print(R"({}{{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}}}})",
                        node == 0 ? "\n" : ",\n", process_of(id_at<NodeId>(node)), nodes[node]);
        }
        for (std::size_t rank = 0; rank < ranks(); ++rank) {
            write('M', id_at<Rank>(rank), {},
                  fmt::format(R"(,"name":"thread_name","args":{{"name":"rank {}"}})", rank));
        }
    }

    void enter(Rank rank, Instant at, RegionId region, const Event* call) override {
        for (std::size_t next = labels_.size(); next <= index_of(region); ++next) {
            labels_.push_back(fmt::format(R"(,"name":{},"cat":"{}")",
                                          json_string(regions()[next].name),
                                          family_of(regions()[next].role)));
        }
        write('B', rank, at, labels_[index_of(region)] + arguments_of(call));
    }

    void leave(Rank rank, Instant at, RegionId /*region*/, const Event* /*call*/) override {
        write('E', rank, at, "");
    }

    void send(const SentMessage& message, Ticket /*ticket*/) override {
        write('B', message.source, message.sent_at,
              message_label("sent", "to", message.destination, message));
        write('s', message.source, message.sent_at, flow_label(message));
        write('E', message.source, message.sent_at, "");
    }

    void receive(const SentMessage& message, Instant at, Ticket /*ticket*/) override {
        write('B', message.destination, at,
              message_label("received", "from", message.source, message));
        write('f', message.destination, at, flow_label(message) + R"(,"bp":"e")");
        write('E', message.destination, at, "");
    }

    void close() override {
        file_.print("\n],\"otherData\":{{\"platform\":{}}}}}\n", json_string(platform_name_));
        file_.close();
    }

    static std::string arguments_of(const Event* call) {
        const auto* one_sided = std::get_if<event::OneSided>(call);
        if (one_sided == nullptr || one_sided->target == any_source) {
            return {};
        }
        if (one_sided->call != event::OneSided::Call::access) {
            return fmt::format(R"(,"args":{{"target":{}}})", index_of(one_sided->target));
        }
        return fmt::format(R"(,"args":{{"target":{},"written":{},"read":{}}})",
                           index_of(one_sided->target), one_sided->written, one_sided->read);
    }

    static std::string message_label(std::string_view name, std::string_view direction, Rank peer,
                                     const SentMessage& message) {
        return fmt::format(R"(,"name":"{}","cat":"message","args":{{"{}":{},"tag":{},"bytes":{}}})",
                           name, direction, index_of(peer), static_cast<int>(message.tag),
                           message.bytes);
    }

    static std::string flow_label(const SentMessage& message) {
        return fmt::format(R"(,"name":"message","cat":"message","id":{})", message.number);
    }

    void write(char phase, Rank rank, Instant at, std::string_view rest) {
        constexpr std::int64_t microsecond = 1'000'000;
        const std::int64_t time = at.time_since_epoch().count();
        file_.print(",\n{{\"ph\":\"{}\",\"pid\":{},\"tid\":{},\"ts\":{}.{:06}{}}}", phase,
                    process_of(fabric().node_of(rank)), thread_of(rank), time / microsecond,
                    time % microsecond, rest);
    }

    TextOutput file_;
    std::string platform_name_;
    std::vector<std::string> labels_; // by RegionId
};

} // namespace

std::unique_ptr<ReplayObserver> make_perfetto_exporter(const Destination& destination) {
    return std::make_unique<PerfettoExporter>(destination);
}

} // namespace vtime::exports
