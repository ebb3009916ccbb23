// Chance that is the same on every host, which the standard library's distributions are not.
#pragma once

#include <cstdint>

namespace vtime {

// One step of splitmix64: neighbouring numbers give unrelated ones.
constexpr std::uint64_t scrambled(std::uint64_t number) {
    number += 0x9e3779b97f4a7c15U;
    number = (number ^ (number >> 30U)) * 0xbf58476d1ce4e5b9U;
    number = (number ^ (number >> 27U)) * 0x94d049bb133111ebU;
    return number ^ (number >> 31U);
}

} // namespace vtime
