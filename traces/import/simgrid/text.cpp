#include "traces/import/simgrid/text.hpp"

#include "support/input_error.hpp"
#include "support/spelling.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <system_error>

namespace vtime::simgrid {
namespace {

constexpr std::size_t longest_line_mebibytes = 64;

constexpr bool is_blank(char c) {
    return c == ' ' || c == '\t';
}
constexpr bool ends_line(char c) {
    return c == '\n' || c == '\r';
}
constexpr bool ends_action(char c) {
    return ends_line(c) || c == '#';
}
constexpr bool ends_word(char c) {
    return c <= '#' && (is_blank(c) || ends_action(c));
}
constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

template <class Test> const char* first_not(const char* text, Test test) {
    while (test(*text)) {
        ++text;
    }
    return text;
}

const char* end_of_line(const char* text) {
    return first_not(text, [](char c) { return !ends_line(c); });
}

// Why an action that SMPI's tracer writes cannot be timed; or nothing, if it writes no such one.
std::string_view obstacle_to(std::string_view name) {
    const auto is_among = [name](std::initializer_list<std::string_view> names) {
        return std::ranges::find(names, name) != names.end();
    };
    const auto is_nonblocking = [name](const ActionSpec& spec) {
        return spec.verb == Verb::collective && name.starts_with('i') &&
               name.substr(1) == spec.name;
    };
    if (std::ranges::any_of(action_specs, is_nonblocking)) {
        return "the trace lacks the messages of a nonblocking collective";
    }
    if (is_among({"Start", "Startall", "isendRecv"})) {
        return "the trace does not say which messages belong to its requests";
    }
    if (is_among({"testany", "testsome"})) {
        return "the trace does not say which requests it completed";
    }
    if (name.starts_with("Win_") ||
        is_among({"Put", "Rput", "Get", "Rget", "Accumulate", "Raccumulate", "Get_accumulate",
                  "Rget_accumulate", "Compare_and_swap"})) {
        return "the trace lacks the windows, groups and locks of one-sided calls";
    }
    if (is_among({"IO", "migrate", "iteration_in", "iteration_out"})) {
        return "vtime has no model of it";
    }
    return {};
}

} // namespace

std::string position_in(std::string_view file, std::uint64_t line) {
    return fmt::format("{}, line {}", file, line);
}

void ActionText::open(const std::string& path, std::string_view named_by) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        throw InputError{fmt::format("{}cannot read {}: {}", named_by, path,
                                     std::generic_category().message(errno))};
    }
    file_ = FileDescriptor{descriptor};
    path_ = path;
    buffer_.resize(std::size_t{1} << 16U);
    filled_ = bytes_read_ = 0;
    next_ = end_ = buffer_.data();
    line_number_ = 1;
    lacks_last_newline_ = false;
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (refill() && std::string_view{next_, end_}.starts_with(byte_order_mark)) {
        next_ += byte_order_mark.size();
    }
}

bool ActionText::refill() {
    filled_ =
        std::copy(end_, std::as_const(buffer_).data() + filled_, buffer_.data()) - buffer_.data();
    std::size_t whole = 0;
    while (whole == 0) {
        if (filled_ == buffer_.size()) {
            if (filled_ >= longest_line_mebibytes << 20U) {
                refuse(fmt::format("longer than {} MiB, the limit", longest_line_mebibytes));
            }
            buffer_.resize(2 * filled_);
        }
        const auto size = read(file_.get(), &buffer_[filled_], buffer_.size() - filled_);
        if (size < 0) {
            throw InputError{
                fmt::format("cannot read {}: {}", path_, std::generic_category().message(errno))};
        }
        if (size == 0) {
            if (filled_ > 0) {
                lacks_last_newline_ = buffer_[filled_ - 1] != '\r';
                buffer_[filled_++] = '\n';
            }
            whole = filled_;
            break;
        }
        filled_ += static_cast<std::size_t>(size);
        bytes_read_ += static_cast<std::size_t>(size);
        const std::string_view text{buffer_.data(), filled_};
        if (const auto zero = text.find('\0'); zero != std::string_view::npos) {
            line_number_ += std::ranges::count(text.substr(0, zero), '\n');
            refuse("this is not plain text: the file is binary, compressed, UTF-16 or corrupt");
        }
        // A last CR may be half of a CRLF.
        whole = text.substr(0, filled_ - (text.ends_with('\r') ? 1 : 0)).find_last_of("\r\n") + 1;
    }
    next_ = buffer_.data();
    end_ = next_ + whole;
    return whole > 0;
}

bool ActionText::find_line() {
    while (next_ != end_ || refill()) {
        next_ = first_not(next_, is_blank);
        if (!ends_action(*next_)) {
            return true;
        }
        next_ = end_of_line(next_);
        next_ += next_[0] == '\r' && next_[1] == '\n' ? 2 : 1;
        ++line_number_;
    }
    return false;
}

bool ActionText::starts_with_rank() const {
    const char* const rest = first_not(next_, is_digit);
    return rest != next_ && is_blank(*rest) && !ends_action(*first_not(rest, is_blank));
}

std::string_view ActionText::take_text() {
    const char* const start = std::exchange(next_, end_of_line(next_));
    return trimmed({start, next_});
}

inline std::string_view ActionText::take_word() {
    const std::string_view word{next_, first_not(next_, [](char c) { return !ends_word(c); })};
    next_ = first_not(word.data() + word.size(), is_blank);
    return word;
}

inline double ActionText::take_number() {
    // Nearly all are small counts.
    std::int64_t count = 0;
    const char* digit = next_;
    for (; is_digit(*digit) && count < 100'000'000'000'000; ++digit) {
        count = 10 * count + (*digit - '0');
    }
    if (ends_word(*digit)) {
        next_ = first_not(digit, is_blank);
        return static_cast<double>(count);
    }
    return take_other_number();
}

double ActionText::take_other_number() {
    const std::string_view word = take_word();
    const char* const end = word.data() + word.size();
    double value = 0;
    const auto [rest, error] =
        std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, value);
    if (error != std::errc{} || rest != end || !std::isfinite(value)) {
        refuse(in_quotes(word) + " is not a number");
    }
    return value;
}

Rank ActionText::take_action(ActionLine& line) {
    if (!is_digit(*next_)) {
        refuse(in_quotes(take_word()) + " is not a rank; a line is RANK ACTION ARGUMENTS...");
    }
    const double rank = take_number();
    if (rank >= most_ranks || rank != static_cast<std::uint32_t>(rank)) {
        refuse(fmt::format("{} is not a rank from 0 to {}", rank, most_ranks - 1));
    }
    line.action = action_named(take_word());
    line.number = line_number_;
    line.arguments.clear();
    const Verb verb = spec_of(line.action).verb;
    const bool takes_words = verb == Verb::ignored || verb == Verb::init;
    while (!ends_action(*next_)) {
        line.arguments.push_back(takes_words ? static_cast<double>(take_word().size())
                                             : take_number());
    }
    return static_cast<Rank>(static_cast<std::uint32_t>(rank));
}

Action ActionText::action_named(std::string_view name) {
    const auto is = [name](std::string_view known) {
        return known.size() == name.size() && !known.empty() &&
               std::ranges::mismatch(known, name).in1 == known.end(); // quicker than memcmp
    };
    for (const ActionSpec& spec : action_specs) {
        was_spelled_as_in_2016_ = is(spec.name_of_2016);
        if (was_spelled_as_in_2016_ || is(spec.name)) {
            return static_cast<Action>(&spec - action_specs.data());
        }
    }
    refuse_name(name);
}

void ActionText::refuse_name(std::string_view name) const {
    if (name.empty()) {
        refuse("there is no action after the rank");
    }
    if (const auto obstacle = obstacle_to(name); !obstacle.empty()) {
        refuse(fmt::format("{} cannot be replayed: {}. Record the program with vtime record",
                           in_quotes(name), obstacle));
    }
    std::array<std::string_view, action_specs.size()> names;
    std::ranges::transform(action_specs, names.begin(), &ActionSpec::name);
    refuse(fmt::format("{} is not an action; the nearest is {}", in_quotes(name),
                       nearest(name.substr(0, 32), names)));
}

void ActionText::refuse(std::string_view reason) const {
    throw InputError{fmt::format("{}: {}", position(), reason)};
}

} // namespace vtime::simgrid
