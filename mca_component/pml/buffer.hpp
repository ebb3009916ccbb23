// The application's data: an address, a count and a datatype.
#pragma once

#include "mca_component/compat/ompi.hpp"

#include <span>
#include <vector>

namespace vtime {

struct Buffer {
    void* address = nullptr;
    std::size_t count = 0;
    ompi_datatype_t* type = MPI_BYTE;

    static Buffer of_bytes(std::span<std::byte> bytes) { return {bytes.data(), bytes.size()}; }

    [[nodiscard]] ByteCount bytes() const { return count * type->super.size; }

    void pack_into(std::byte* packed) const;
    // Up to `most` bytes of it: where they are, or packed into `scratch`.
    std::span<const std::byte> packed(ByteCount most, std::vector<std::byte>& scratch) const;
    // As much of `packed` as fits.
    void unpack_from(std::span<const std::byte> packed) const;
};

} // namespace vtime
