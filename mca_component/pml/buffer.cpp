#include "mca_component/pml/buffer.hpp"

#include <algorithm>

namespace vtime {
namespace {

// Null unless a plain copy will do, which for a short message is several times quicker.
std::byte* plain_bytes_of(const Buffer& buffer) {
    const opal_datatype_t& type = buffer.type->super;
    return (type.flags & OPAL_DATATYPE_FLAG_NO_GAPS) != 0 && !has_gpu_support()
               ? static_cast<std::byte*>(buffer.address) + type.true_lb
               : nullptr;
}

template <auto prepare, auto copy> void convert(const Buffer& buffer, std::span<std::byte> packed) {
    // Made once and cleaned after each use, as in the requests of Open MPI's own PMLs.
    static opal_convertor_t& convertor = *OBJ_NEW(opal_convertor_t);
    prepare(ompi_mpi_local_convertor, &buffer.type->super, buffer.count, buffer.address, 0,
            &convertor);
    std::size_t length = packed.size();
    iovec piece{packed.data(), length};
    std::uint32_t pieces = 1;
    copy(&convertor, &piece, &pieces, &length);
    opal_convertor_cleanup(&convertor);
}

} // namespace

void Buffer::pack_into(std::byte* packed) const {
    if (const std::byte* const plain = plain_bytes_of(*this)) {
        std::copy_n(plain, bytes(), packed);
    } else if (bytes() != 0) {
        convert<opal_convertor_copy_and_prepare_for_send, opal_convertor_pack>(*this,
                                                                               {packed, bytes()});
    }
}

std::span<const std::byte> Buffer::packed(ByteCount most, std::vector<std::byte>& scratch) const {
    const ByteCount length = std::min(most, bytes());
    if (length == 0) {
        return {};
    }
    if (const std::byte* const plain = plain_bytes_of(*this)) {
        return {plain, length};
    }
    // Whole elements, since the convertor may stop short of a part of one.
    const Buffer first{address, (length - 1) / type->super.size + 1, type};
    scratch.resize(std::max<std::size_t>(scratch.size(), first.bytes()));
    first.pack_into(scratch.data());
    return {scratch.data(), length};
}

void Buffer::unpack_from(std::span<const std::byte> packed) const {
    packed = packed.first(std::min<std::size_t>(packed.size(), bytes()));
    if (std::byte* const plain = plain_bytes_of(*this)) {
        std::copy_n(packed.data(), packed.size(), plain); // ranges::copy goes byte by byte
    } else if (!packed.empty()) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): unpacking only reads it
        const std::span source{const_cast<std::byte*>(packed.data()), packed.size()};
        convert<opal_convertor_copy_and_prepare_for_recv, opal_convertor_unpack>(*this, source);
    }
}

} // namespace vtime
