#include "analysis/exports/region.hpp"

#include "traces/sites.hpp"

namespace vtime::exports {
namespace {

Region::Role role_of(Operation operation) {
    switch (operation) {
    case Operation::barrier:
        return Region::Role::barrier;
    case Operation::bcast:
    case Operation::scatter:
    case Operation::scatterv:
        return Region::Role::one_to_all;
    case Operation::gather:
    case Operation::gatherv:
    case Operation::reduce:
        return Region::Role::all_to_one;
    case Operation::scan:
    case Operation::exscan:
        return Region::Role::other_collective;
    default:
        return !is_among_neighbours(operation) ? Region::Role::all_to_all
                                               : Region::Role::other_collective;
    }
}

std::string_view access_name(const event::OneSided& access) {
    if (access.kind == AccessKind::write) {
        return access.atomic ? "accumulate" : "put";
    }
    if (access.kind == AccessKind::read) {
        return "get";
    }
    return compares_and_swaps(access) ? "compare_and_swap" : "get_accumulate";
}

struct CallNamer {
    using Role = Region::Role;
    using Name = std::optional<Region>;

    bool in_collective;

    [[nodiscard]] Name message_call(std::string name, Tag tag = {}) const {
        return in_collective || is_internal(tag) ? Region{Role::internal, std::move(name)}
                                                 : Region{Role::point_to_point, mpi_name_of(name)};
    }

    Name operator()(const event::Send& send) const {
        constexpr auto modes = std::to_array({"send", "ssend", "bsend"});
        const std::string prefix = send.style == event::Style::blocking ? "" : "i";
        return message_call(prefix + modes.at(index_of(send.mode)), send.tag);
    }

    Name operator()(const event::Receive& receive) const {
        const std::string prefix = receive.style == event::Style::blocking ? "" : "i";
        return message_call(prefix + (receive.claimed ? "mrecv" : "recv"), receive.pattern.tag);
    }

    Name operator()(const event::Probe& probe) const {
        const std::string prefix = probe.polls ? "i" : "";
        return message_call(prefix + (probe.claims ? "mprobe" : "probe"), probe.pattern.tag);
    }

    Name operator()(const event::Wait& wait) const {
        const std::size_t taken = wait.slots.size() + wait.background_ops.size();
        switch (wait.kind) {
        case event::Wait::Kind::all:
            return message_call(taken > 1 ? "waitall" : "wait");
        case event::Wait::Kind::chosen:
            return message_call(taken > 1 ? "waitsome" : "waitany");
        case event::Wait::Kind::test:
        case event::Wait::Kind::optional_test:
            return message_call("test");
        default:
            return message_call("request_get_status");
        }
    }

    Name operator()(const event::Free& /*free*/) const { return message_call("request_free"); }
    Name operator()(const event::Cancel& /*cancel*/) const { return message_call("cancel"); }

    Name operator()(const event::Collective& collective) const {
        const Operation operation = collective.call.operation;
        std::string name = std::string{collective.blocks ? "" : "i"}.append(name_of(operation));
        return in_collective ? Region{Role::internal, std::move(name)}
                             : Region{role_of(operation), mpi_name_of(name)};
    }

    Name operator()(const event::OneSided& call) const {
        using Call = event::OneSided::Call;
        if (call.call == Call::access) {
            return Region{Role::one_sided, mpi_name_of(std::string{call.has_slot ? "r" : ""}.append(
                                               access_name(call)))};
        }
        constexpr auto stems =
            std::to_array({"create", "free", "", "fence", "post", "start", "complete", "wait",
                           "test", "lock", "unlock", "flush", "flush_local", "sync"});
        static_assert(stems.size() == index_of(Call::sync) + 1);
        const bool is_for_all =
            call.call >= Call::lock && call.call <= Call::flush_local && call.target == any_source;
        return Region{Role::one_sided,
                      mpi_name_of(std::string{"win_"} + stems.at(index_of(call.call)) +
                                  (is_for_all ? "_all" : ""))};
    }

    Name operator()(const event::Progress& progress) const {
        return progress.kind == event::Progress::Kind::detach
                   ? Region{Role::other_call, "MPI_Buffer_detach"}
                   : Region{Role::internal, "progress"};
    }

    Name operator()(const event::Polls& /*polls*/) const {
        return Region{Role::other_call, "failed polls"};
    }
    Name operator()(const event::Accounting& /*accounting*/) const {
        return Region{Role::other_call, "MPI_Pcontrol"};
    }
    Name operator()(const event::Finish& /*finish*/) const {
        return Region{Role::other_call, "MPI_Finalize"};
    }
    Name operator()(const auto& /*no_call*/) const { return std::nullopt; }
};

} // namespace

std::optional<Region> region_of(const Event& event, bool in_collective) {
    return std::visit(CallNamer{in_collective}, event);
}

std::string_view family_of(Region::Role role) {
    switch (role) {
    case Region::Role::compute:
        return "compute";
    case Region::Role::category:
        return "category";
    case Region::Role::point_to_point:
        return "point-to-point";
    case Region::Role::one_sided:
        return "one-sided";
    case Region::Role::other_call:
        return "other";
    case Region::Role::internal:
        return "internal";
    default:
        return "collective";
    }
}

} // namespace vtime::exports
