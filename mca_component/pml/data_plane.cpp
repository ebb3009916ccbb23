#include "mca_component/pml/data_plane.hpp"

#include "support/host_memory.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace vtime {
namespace {

// Open MPI's shared memory has 512 fragments.
constexpr std::size_t most_started_sends = 256;
constexpr std::size_t most_cleared_for_one = 32;
// No payload has a negative tag, and Open MPI's collectives have lower ones.
constexpr int signal_tag = -4;

void require_success(int status) {
    if (status == OMPI_ERR_OUT_OF_RESOURCE || status == OMPI_ERR_TEMP_OUT_OF_RESOURCE) {
        throw std::runtime_error{fmt::format("rank {} is out of memory for the real PML's requests",
                                             index_of(own_rank()))};
    }
    if (status != OMPI_SUCCESS) {
        throw std::runtime_error{fmt::format("the real PML failed on rank {}, with error {}",
                                             index_of(own_rank()), status)};
    }
}

} // namespace

DataPlane::Dispatch DataPlane::send_copy(const Buffer& buffer, Rank destination,
                                         std::uint64_t sequence) {
    const PayloadId payload =
        segment_->is_local(destination) ? eager_buffer_.reserve(buffer.bytes()) : PayloadId::none;
    if (payload != PayloadId::none) {
        buffer.pack_into(EagerBuffer::content(eager_buffer_.memory(), payload));
        return {payload};
    }
    Transfer& transfer = add_transfer(nullptr);
    const Buffer copy = stage(transfer, buffer.bytes());
    buffer.pack_into(transfer.staging.get());
    const Dispatch dispatch = add_send(transfer, copy, destination, sequence);
    // Or the real transport's queues fill up.
    segment_->wake(destination);
    return dispatch;
}

DataPlane::Dispatch DataPlane::send(const Buffer& buffer, Rank destination, std::uint64_t sequence,
                                    bool& in_flight) {
    return add_send(add_transfer(&in_flight), buffer, destination, sequence);
}

void DataPlane::receive(const Buffer& buffer, const Envelope& envelope, bool& in_flight) {
    if (unexpected_queue_) {
        unexpected_queue_->remove(envelope);
    }
    if (is_in_eager_buffer(envelope.payload)) {
        std::byte* const eager_buffer = segment_->eager_buffer(envelope.source);
        buffer.unpack_from({EagerBuffer::content(eager_buffer, envelope.payload), envelope.bytes});
        EagerBuffer::give_back(eager_buffer, envelope.payload);
        return;
    }
    Transfer& transfer = add_transfer(&in_flight);
    Buffer target = buffer;
    // The real PML never sees a truncation: its large-message protocols may overrun the buffer.
    if (envelope.bytes > buffer.bytes()) {
        transfer.truncated_into = buffer;
        target = stage(transfer, envelope.bytes);
    }
    track(transfer, real_.pml_irecv(target.address, target.count, target.type,
                                    static_cast<int>(envelope.source),
                                    static_cast<int>(real_tag_of(envelope.payload)), world_,
                                    &transfer.request));
}

ompi_request_t* DataPlane::send_signal(Rank destination, ContextId context) {
    ompi_request_t* request = nullptr;
    require_success(real_.pml_isend(nullptr, 0, MPI_BYTE, static_cast<int>(destination),
                                    private_tag(context, signal_tag), MCA_PML_BASE_SEND_STANDARD,
                                    world_, &request));
    segment_->wake(destination);
    return request;
}

ompi_request_t* DataPlane::receive_signal(Rank source, ContextId context) {
    ompi_request_t* request = nullptr;
    require_success(real_.pml_irecv(nullptr, 0, MPI_BYTE, static_cast<int>(source),
                                    private_tag(context, signal_tag), world_, &request));
    return request;
}

void DataPlane::clear_to_send(std::uint64_t sequence) {
    if (const auto waiting = waiting_.extract(sequence)) {
        RealSend& send = *waiting.mapped()->send;
        send.is_cleared = true;
        Cleared& cleared = cleared_[send.destination];
        cleared.waiting.push_back(waiting.mapped());
        start_cleared(cleared, most_cleared_for_one);
    }
}

void DataPlane::start_all_cleared() {
    for (auto& [receiver, cleared] : cleared_) {
        start_cleared(cleared, std::numeric_limits<std::size_t>::max());
    }
}

void DataPlane::collect() {
    while (!finished_.empty()) {
        Transfer* const transfer = finished_.back();
        finished_.pop_back();
        finish(*transfer);
    }
    for (auto each = cleared_.begin(); each != cleared_.end();) {
        start_cleared(each->second, most_cleared_for_one);
        each = each->second.started == 0 ? cleared_.erase(each) : std::next(each);
    }
    while (!waiting_.empty() && others_started_ < most_started_sends) {
        ++others_started_;
        start_send(*waiting_.extract(waiting_.begin()).mapped());
    }
}

DataPlane::Transfer& DataPlane::add_transfer(bool* in_flight) {
    const auto place = transfers_.emplace(transfers_.end());
    place->plane = this;
    place->place = place;
    place->in_flight = in_flight;
    if (in_flight != nullptr) {
        *in_flight = true;
    }
    return *place;
}

Buffer DataPlane::stage(Transfer& transfer, ByteCount bytes) {
    const auto refuse = [](ByteCount total) {
        throw std::runtime_error{fmt::format(
            "out of memory for {} of copies of eager messages that are sent and not yet received; "
            "rank {} outruns its receivers. Lower mpi.eager_limit.",
            format_size(total), index_of(own_rank()))};
    };
    const ByteCount total = segment_->job().spilled_bytes.fetch_add(bytes) + bytes;
    if (total > usable_memory() / 2) {
        refuse(total);
    }
    transfer.staged = bytes;
    transfer.staging.reset(new (std::nothrow) std::byte[bytes]);
    if (!transfer.staging) {
        refuse(total);
    }
    return Buffer::of_bytes({transfer.staging.get(), bytes});
}

DataPlane::Dispatch DataPlane::add_send(Transfer& transfer, const Buffer& buffer, Rank destination,
                                        std::uint64_t sequence) {
    const std::optional<RealTag> tag = tags_.take();
    if (!tag) {
        throw std::runtime_error{fmt::format("rank {} has over {} sends that are not yet received, "
                                             "and the real PML has no more tags for them",
                                             index_of(own_rank()), tags_.reusable())};
    }
    transfer.send = {buffer, destination, *tag};
    const bool waits = others_started_ >= most_started_sends;
    if (waits) {
        waiting_.emplace_hint(waiting_.end(), sequence, &transfer);
    } else {
        ++others_started_;
        start_send(transfer);
    }
    return {payload_under(*tag), waits};
}

void DataPlane::start_cleared(Cleared& cleared, std::size_t most) {
    while (!cleared.waiting.empty() && cleared.started < most) {
        Transfer* const transfer = cleared.waiting.front();
        cleared.waiting.pop_front();
        ++cleared.started;
        start_send(*transfer);
    }
}

void DataPlane::start_send(Transfer& transfer) {
    const RealSend& send = *transfer.send;
    track(transfer,
          real_.pml_isend(send.buffer.address, send.buffer.count, send.buffer.type,
                          static_cast<int>(send.destination), static_cast<int>(send.tag),
                          tags_.needs_synchronous_send(send.tag) ? MCA_PML_BASE_SEND_SYNCHRONOUS
                                                                 : MCA_PML_BASE_SEND_STANDARD,
                          world_, &transfer.request));
}

void DataPlane::track(Transfer& transfer, int start_status) {
    require_success(start_status);
    if (REQUEST_COMPLETE(transfer.request)) {
        finish(transfer);
        return;
    }
    // The real PML still uses the request after the callback, so collect() frees it later.
    const auto note_finished = [](ompi_request_t* request) noexcept {
        auto* const done = static_cast<Transfer*>(request->req_complete_cb_data);
        done->plane->finished_.push_back(done);
        return 0;
    };
    ompi_request_set_callback(transfer.request, note_finished, &transfer);
}

void DataPlane::finish(Transfer& transfer) {
    require_success(transfer.request->req_status.MPI_ERROR);
    ompi_request_free(&transfer.request);
    if (transfer.send) {
        --(transfer.send->is_cleared ? cleared_.at(transfer.send->destination).started
                                     : others_started_);
        tags_.note_send_complete(transfer.send->tag);
    }
    if (transfer.truncated_into) {
        transfer.truncated_into->unpack_from({transfer.staging.get(), transfer.staged});
    }
    if (transfer.staged > 0) {
        segment_->job().spilled_bytes.fetch_sub(transfer.staged);
    }
    if (transfer.in_flight != nullptr) {
        *transfer.in_flight = false;
    }
    transfers_.erase(transfer.place);
}

} // namespace vtime
