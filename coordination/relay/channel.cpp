#include "coordination/relay/channel.hpp"

#include "support/file_descriptor.hpp"

#include <sys/random.h>

#include <utility>

namespace vtime {
namespace {

// With one more record, a batch still fits one segment of UCX's transports.
constexpr std::size_t full_batch = 7000;

BatchHeader header_of(const Bytes& message) {
    BatchHeader header;
    RecordReader{message}.get(header);
    return header;
}

} // namespace

JobSecret JobSecret::make() {
    JobSecret secret;
    check_errno(getrandom(secret.bytes.data(), secret.bytes.size(), 0) == std::ssize(secret.bytes),
                "cannot make the job's secret");
    return secret;
}

std::optional<HostId> relay_named_in(const Bytes& message, const JobSecret& secret) {
    if (message.size() < sizeof(BatchHeader)) {
        return {};
    }
    const BatchHeader header = header_of(message);
    // All bytes are looked at, so that the time taken tells nothing.
    unsigned difference = 0;
    for (std::size_t each = 0; each < secret.bytes.size(); ++each) {
        difference |= static_cast<unsigned>(header.secret.bytes.at(each) ^ secret.bytes.at(each));
    }
    if (difference != 0) {
        return {};
    }
    if (header.length != message.size()) {
        throw MalformedMessage{"its length is not the one in its header"};
    }
    return header.relay;
}

Bytes& Channel::open_batch() {
    if (outgoing_.empty() || outgoing_.back().size() >= full_batch) {
        outgoing_.emplace_back(sizeof header_).reserve(512);
    }
    return outgoing_.back();
}

std::vector<Bytes> Channel::take_batches() {
    for (Bytes& batch : outgoing_) {
        header_.length = static_cast<std::uint32_t>(batch.size());
        std::memcpy(batch.data(), &header_, sizeof header_);
        ++header_.number;
    }
    return std::exchange(outgoing_, {});
}

void Channel::accept(Bytes message) {
    const std::uint64_t number = header_of(message).number;
    if (number < next_number_ || !incoming_.emplace(number, std::move(message)).second) {
        throw MalformedMessage{"it has come twice"};
    }
}

std::optional<std::span<const std::byte>> Channel::next_batch() {
    auto batch = incoming_.extract(next_number_);
    if (!batch) {
        return {};
    }
    ++next_number_;
    silent_ticks_ = 0;
    current_ = std::move(batch.mapped());
    return std::span{current_}.subspan(sizeof header_);
}

} // namespace vtime
