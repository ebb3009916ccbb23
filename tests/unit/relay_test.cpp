#include "coordination/relay/channel.hpp"
#include "coordination/relay/interfaces.hpp"
#include "support/input_error.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace vtime {
namespace {

const JobSecret secret = JobSecret::make();
constexpr HostId relay{3};

// Each holds its own number as its size.
std::vector<Bytes> batches_of_sends(ByteCount count) {
    Channel channel{secret, relay};
    for (ByteCount each = 0; each < count; ++each) {
        channel.add(
            record::FromRelay{Rank{7}, Post{Instant{Duration{each}}, post::Send{.bytes = each}}});
    }
    return channel.take_batches();
}

std::vector<record::FromRelay> records_in(std::span<const std::byte> batch) {
    std::vector<record::FromRelay> records;
    for (RecordReader reader{batch}; !reader.rest().empty();) {
        reader.get(records.emplace_back());
    }
    return records;
}

TEST(RelayChannel, RecordsComeOutInOrderHoweverTheirBatchesArrive) {
    std::vector<Bytes> batches = batches_of_sends(2000);
    ASSERT_GT(batches.size(), 10);
    std::shuffle(batches.begin(), batches.end(), std::mt19937{1});
    Channel channel{secret, relay};
    ByteCount next = 0;
    for (const Bytes& message : batches) {
        ASSERT_EQ(relay_named_in(message, secret), relay);
        channel.accept(message);
        while (const auto batch = channel.next_batch()) {
            for (const record::FromRelay& each : records_in(*batch)) {
                ASSERT_EQ(std::get<post::Send>(std::get<Post>(each.content).action).bytes, next++);
            }
        }
    }
    EXPECT_EQ(next, 2000);
    EXPECT_THROW(channel.accept(batches.front()), MalformedMessage);
}

TEST(RelayChannel, AMessageWithoutTheWholeSecretIsAStrangers) {
    const Bytes good = batches_of_sends(1).front();
    for (std::size_t place = 0; place < secret.bytes.size(); ++place) {
        Bytes bad = good;
        bad[place] ^= std::byte{1};
        EXPECT_FALSE(relay_named_in(bad, secret)) << place;
    }
    EXPECT_FALSE(relay_named_in(good, JobSecret::make()));
    EXPECT_FALSE(relay_named_in({}, secret));
}

TEST(RelayChannel, EveryWrongLengthAndKindIsRefused) {
    const Bytes good = batches_of_sends(1).front();
    const std::span content = std::span{good}.subspan(sizeof(BatchHeader));
    for (std::size_t length = 1; length < content.size(); ++length) {
        EXPECT_THROW(records_in(content.first(length)), MalformedMessage) << length;
        EXPECT_THROW(relay_named_in({good.begin(), good.end() - static_cast<int>(length)}, secret),
                     MalformedMessage);
    }
    // The record's kind follows the rank, and the post's follows its time.
    for (const std::size_t place : {sizeof(Rank), sizeof(Rank) + 1 + sizeof(Instant)}) {
        Bytes bad{content.begin(), content.end()};
        bad[place] = std::byte{std::variant_size_v<Post::Action>};
        EXPECT_THROW(records_in(bad), MalformedMessage) << place;
    }
}

TEST(RelayInterfaces, FollowOpenMpisLists) {
    const std::vector<Interface> all{
        {"lo", 0x7f000001, true}, {"eth0", 0x0a010203}, {"ib0", 0xc0a80507}};
    EXPECT_EQ(choose_interfaces(all, "ib0", ""), "ib0");
    EXPECT_EQ(choose_interfaces(all, "10.1.0.0/16, lo", ""), "eth0,lo");
    EXPECT_EQ(choose_interfaces(all, "", "192.168.5.0/24"), "eth0");
    EXPECT_EQ(choose_interfaces(all, "0.0.0.0/0", ""), "eth0,ib0,lo");
    EXPECT_THROW(choose_interfaces(all, "10.2.0.0/16", ""), InputError);
    EXPECT_THROW(choose_interfaces(all, "", "eth0,ib0"), InputError);
}

TEST(HostSpeeds, UnevenHostsAreNamedUnlessTheyHaveAScale) {
    const std::vector<HostFacts> hosts{{{"a.example"}, {"one"}, 1.0},
                                       {{"b"}, {"one"}, 1.05},
                                       {{"c"}, {"one"}, 0.5},
                                       {{"d"}, {"two"}, 1.0}};
    const std::string all = describe_uneven_hosts(hosts, parse_host_speeds("", hosts)).value_or("");
    EXPECT_NE(all.find(": c=0.50, d=1.00 (two)."), std::string::npos) << all;
    const std::vector<double> speeds = parse_host_speeds("c=0.5, d.example = 1.2", hosts);
    EXPECT_EQ(speeds, (std::vector{1.0, 1.0, 0.5, 1.2}));
    EXPECT_FALSE(describe_uneven_hosts(hosts, speeds));
    for (const char* text : {"e=2", "c", "c=0", "c=fast"}) {
        EXPECT_THROW(parse_host_speeds(text, hosts), InputError) << text;
    }
}

} // namespace
} // namespace vtime
