// The transport of a solo run: the rank's log. Nothing is sent, and nothing is waited for.
//
// All of it throws once the rank has departed from the log, since the log then has no answers.
#pragma once

#include "mca_component/solo/transport.hpp"

namespace vtime::solo {

class ServingTransport final : public Transport {
public:
    explicit ServingTransport(const std::filesystem::path& file) : log_{file} {}

    Started start(const Request& request, ompi_message_t* claimed) override;
    void cancel(const Request& /*request*/) override {}
    [[nodiscard]] bool has_completed() const override { return due<Completed>() != nullptr; }
    Request* take_completed(const RequestPool& requests) override;
    std::optional<Outcome> probe(int source, int tag, ompi_communicator_t* comm,
                                 ompi_message_t** claimed) override;
    void poll() override {}
    void await(Awaits awaits) override;
    std::optional<HostDuration> read_clock(ClockReader reader, HostDuration real) override;
    [[nodiscard]] bool needs_disk() const override { return log_.needs_disk(); }
    void use_disk() override { log_.use_disk(); }

    void finish();
    [[nodiscard]] const LogHeader& header() const { return log_.header(); }

    [[nodiscard]] std::uint64_t sends() const { return sends_; }
    // Those with the logged envelope and size, and other contents.
    [[nodiscard]] std::uint64_t changed_sends() const { return changed_sends_; }

private:
    // The next record, if it is of this kind and of this step.
    template <class Kind> [[nodiscard]] const Kind* due() const {
        return log_.step() == step() ? std::get_if<Kind>(&log_.record()) : nullptr;
    }
    void advance();
    void skip_unread_clocks();
    [[noreturn]] void depart(std::string_view deed) const;

    LogReader log_;
    HostDuration last_reading_{};
    std::uint64_t sends_ = 0;
    std::uint64_t changed_sends_ = 0;
};

} // namespace vtime::solo
