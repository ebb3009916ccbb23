#include "traces/import/simgrid/spool.hpp"

#include "support/input_error.hpp"
#include "support/pool.hpp"

#include <fmt/format.h>
#include <sys/uio.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace vtime::simgrid {
namespace {

// A block ends with the offset of the next one.
constexpr std::size_t link_bytes = sizeof(std::uint64_t);

// Few ranks get large blocks, which save system calls. Many get small ones, which save memory.
std::size_t block_bytes(Rank rank) {
    return index_of(rank) < 4096 ? 8192 : index_of(rank) < 131'072 ? 512 : 128;
}

// Seven bits to a byte.
std::uint8_t* pack_number(std::uint64_t number, std::uint8_t* out) {
    for (; number >= 0x80; number >>= 7U) {
        *out++ = static_cast<std::uint8_t>(number | 0x80U);
    }
    *out++ = static_cast<std::uint8_t>(number);
    return out;
}

// A count is one more than itself. Anything else is a zero and its bits.
std::uint8_t* pack_argument(double value, std::uint8_t* out) {
    if (value >= 0 && value < 0x1p53) {
        if (const auto count = static_cast<std::int64_t>(value);
            static_cast<double>(count) == value) {
            return pack_number(static_cast<std::uint64_t>(count) + 1, out);
        }
    }
    return pack_number(std::bit_cast<std::uint64_t>(value), pack_number(0, out));
}

std::string temporary_folder() {
    const char* const folder = std::getenv("TMPDIR");
    return folder != nullptr && *folder != '\0' ? folder : "/var/tmp"; // /tmp may be in memory
}

[[noreturn]] void throw_spool_error(int error) {
    throw InputError{fmt::format("cannot keep the parsed trace in {}: {}; set TMPDIR to a folder "
                                 "with room for a third of the trace",
                                 temporary_folder(), std::generic_category().message(error))};
}

} // namespace

void Spool::append(Rank rank, const ActionLine& line) {
    Chain& chain = grown_to(chains_, rank);
    constexpr std::size_t longest_argument = 11;
    const std::size_t payload = block_bytes(rank) - link_bytes;
    const std::size_t needed = chain.used + (line.arguments.size() + 3) * longest_argument;
    if (chain.last_block.size() < needed) {
        const std::size_t size = std::max(needed, std::min(2 * needed, payload + 128));
        chain.last_block.reserve(size);
        chain.last_block.resize(size);
    }
    std::uint8_t* const start = chain.last_block.data();
    std::uint8_t* end = pack_number(static_cast<std::uint64_t>(line.action), start + chain.used);
    end = pack_number(line.number - std::exchange(chain.last_line, line.number), end);
    end = pack_number(line.arguments.size(), end);
    for (const double argument : line.arguments) {
        end = pack_argument(argument, end);
    }
    chain.used = static_cast<std::size_t>(end - start);
    if (chain.used > payload) {
        std::uint8_t* rest = start;
        for (; chain.used > payload; chain.used -= payload, rest += payload) {
            write_block(chain, {rest, payload});
        }
        std::copy(rest, end, start);
    }
}

void Spool::write_block(Chain& chain, std::span<std::uint8_t> payload) {
    const std::size_t size = payload.size() + link_bytes;
    if (!file_.is_open()) {
        std::string name = temporary_folder() + "/vtime-XXXXXX";
        file_ = FileDescriptor{mkstemp(name.data())};
        if (!file_.is_open()) {
            throw_spool_error(errno);
        }
        unlink(name.c_str());
    }
    if (chain.blocks_in_file++ == 0) {
        chain.first_offset = chain.next_offset = std::exchange(file_size_, file_size_ + size);
    }
    const std::uint64_t offset = chain.next_offset;
    chain.next_offset = std::exchange(file_size_, file_size_ + size);
    const std::array parts{iovec{payload.data(), payload.size()},
                           iovec{&chain.next_offset, link_bytes}};
    const auto written =
        pwritev(file_.get(), parts.data(), parts.size(), static_cast<off_t>(offset));
    if (written != static_cast<ssize_t>(size)) {
        throw_spool_error(written < 0 ? errno : ENOSPC);
    }
}

Spool::Cursor::Cursor(const Spool& spool, Rank rank)
    : spool_{spool}, rank_{rank}, offset_{spool.chains_.at(index_of(rank)).first_offset} {}

bool Spool::Cursor::load_block() {
    const Chain& chain = spool_.chains_[index_of(rank_)];
    if (blocks_loaded_ > chain.blocks_in_file) {
        return false;
    }
    if (blocks_loaded_++ == chain.blocks_in_file) {
        next_ = chain.last_block.data();
        end_ = next_ + chain.used;
        return true;
    }
    block_.resize(block_bytes(rank_));
    const auto size =
        pread(spool_.file_.get(), block_.data(), block_.size(), static_cast<off_t>(offset_));
    if (size != static_cast<ssize_t>(block_.size())) {
        throw_spool_error(size < 0 ? errno : EIO);
    }
    next_ = block_.data();
    end_ = next_ + block_.size() - link_bytes;
    std::memcpy(&offset_, end_, link_bytes);
    return true;
}

bool Spool::Cursor::advance() {
    if (next_ == end_ && !load_block()) {
        return false;
    }
    const std::uint8_t* next = next_; // stays in a register
    const auto take_number = [&] {
        std::uint64_t number = 0;
        for (unsigned shift = 0;; shift += 7) {
            if (next == end_) [[unlikely]] {
                load_block();
                next = next_;
            }
            const std::uint64_t byte = *next++;
            number |= (byte & 0x7fU) << shift;
            if (byte < 0x80) {
                return number;
            }
        }
    };
    line_.action = static_cast<Action>(take_number());
    line_.number += take_number();
    line_.arguments.clear();
    for (std::uint64_t left = take_number(); left > 0; --left) {
        const auto code = static_cast<std::int64_t>(take_number());
        line_.arguments.push_back(code == 0 ? std::bit_cast<double>(take_number())
                                            : static_cast<double>(code - 1));
    }
    next_ = next;
    return true;
}

} // namespace vtime::simgrid
