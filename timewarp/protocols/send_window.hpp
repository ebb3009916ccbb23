// Credit-based flow control of eager sends, on the host alone.
//
// An eager send never waits in virtual time, so a sender can get any distance ahead of its
// receivers, and every message in between takes the host's memory. A sender whose window is full
// should let them catch up. It cannot insist, since they may need its later messages first.
#pragma once

#include "platform_models/software_spec.hpp"
#include "timewarp/posts.hpp"

#include <algorithm>

namespace vtime {

class SendWindow {
public:
    static constexpr ByteCount least_size = ByteCount{8} << 20U;
    // The engine returns credit in steps of this weight.
    static constexpr ByteCount credit_step = least_size / 32;

    // A message counts for its payload, and for what is kept about it.
    static constexpr ByteCount weight_of(ByteCount payload) { return payload + 1024; }

    void note(const post::Send& send, const MpiSpec& mpi) {
        if (send.mode != post::SendMode::synchronous && mpi.is_eager(send.bytes)) {
            backlog_ += weight_of(send.bytes);
        }
    }
    void note(const notice::Credit& credit) { backlog_ -= credit.weight; }

    [[nodiscard]] ByteCount backlog() const { return backlog_; }
    [[nodiscard]] ByteCount size() const { return size_; }
    [[nodiscard]] bool is_full() const { return backlog_ > size_; }
    [[nodiscard]] bool is_half_empty() const { return backlog_ <= size_ / 2; }

    // The receivers have not caught up. Steps grow, so that such waits add up to little.
    void widen() { size_ = backlog_ + backlog_ / 4; }
    // They have.
    void narrow() { size_ = std::max(size_ - size_ / 4, least_size); }

private:
    ByteCount backlog_ = 0;
    ByteCount size_ = least_size;
};

} // namespace vtime
