// Small integers that must not be mixed up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace vtime {

enum class Rank : std::uint32_t {};         // always in MPI_COMM_WORLD
enum class ThreadNumber : std::uint32_t {}; // within a rank; the one that called MPI_Init is 0
enum class NodeId : std::uint32_t {};
enum class NicId : std::uint32_t {};
enum class LinkId : std::uint32_t {}; // one direction of a link
enum class FlowId : std::uint32_t {};

template <class Id>
concept Identifier = std::is_enum_v<Id>;

template <Identifier Id> constexpr std::size_t index_of(Id id) {
    return static_cast<std::size_t>(id);
}

template <Identifier Id> constexpr Id id_at(std::size_t index) {
    return static_cast<Id>(index);
}

// For hash tables that use only the low bits, which std::hash leaves as they are.
struct IdHash {
    constexpr std::size_t operator()(std::uint64_t bits) const {
        bits *= 0x9e3779b97f4a7c15U;
        return ((bits ^ (bits >> 32U)) * 0xbf58476d1ce4e5b9U) >> 32U;
    }
    template <Identifier Id> constexpr std::size_t operator()(Id id) const {
        return (*this)(index_of(id));
    }
};

} // namespace vtime
