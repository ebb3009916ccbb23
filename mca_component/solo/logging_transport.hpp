// The transport of the logged run: the real PML and the real clocks.
#pragma once

#include "mca_component/solo/transport.hpp"

namespace vtime::solo {

// There is one in a process, and it must never be destroyed. It uses the PML that is in place.
class LoggingTransport final : public Transport {
public:
    explicit LoggingTransport(const std::filesystem::path& file) : log_{file} { instance = this; }

    Started start(const Request& request, ompi_message_t* claimed) override;
    void cancel(const Request& request) override;
    [[nodiscard]] bool has_completed() const override { return !completed_.empty(); }
    Request* take_completed(const RequestPool& requests) override;
    std::optional<Outcome> probe(int source, int tag, ompi_communicator_t* comm,
                                 ompi_message_t** claimed) override;
    void poll() override { opal_progress(); }
    void await(Awaits /*awaits*/) override { opal_progress(); }
    std::optional<HostDuration> read_clock(ClockReader reader, HostDuration real) override;
    [[nodiscard]] bool needs_disk() const override { return log_.needs_disk(); }
    void use_disk() override { log_.use_disk(); }

    void finish(const LogHeader& header);
    LogWriter& log() { return log_; }

private:
    int start_real(const Request& request, ompi_message_t* claimed, ompi_request_t** real) const;
    static int note_completion(ompi_request_t* real);

    static inline LoggingTransport* instance = nullptr;

    mca_pml_base_module_t pml_ = mca_pml;
    LogWriter log_;
    std::vector<ompi_request_t*> real_requests_; // by the ids of ours
    std::deque<RequestId> completed_;            // and not yet taken
    HostDuration last_reading_{};
};

} // namespace vtime::solo
