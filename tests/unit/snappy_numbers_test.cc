#include "datafile/parquet/snappy_numbers.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <random>

#include <arrow/util/compression.h>
#include <gtest/gtest.h>

#include "base/arrow_status.h"

namespace lakesweep {
namespace {

const uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

// The Snappy library judges these tests.
class SnappyNumbers : public testing::Test {
 protected:
  std::string LibraryCompress(std::string_view plain) {
    std::vector<uint8_t> out(library_->MaxCompressedLen(std::ssize(plain), nullptr));
    const int64_t size =
        Unwrap(library_->Compress(std::ssize(plain), Unsigned(plain), std::ssize(out), out.data()));
    return {out.begin(), out.begin() + size};
  }

  std::optional<std::string> LibraryDecompress(std::string_view stream, size_t size) {
    std::vector<uint8_t> out(size);
    const auto got =
        library_->Decompress(std::ssize(stream), Unsigned(stream), std::ssize(out), out.data());
    if (!got.ok() || *got != std::ssize(out)) return std::nullopt;
    return std::string(out.begin(), out.end());
  }

  static std::optional<std::string> Decompress(std::string_view stream, size_t size) {
    // Buffers of the exact size let the sanitizer see a step past either end.
    const std::vector<uint8_t> in(stream.begin(), stream.end());
    std::vector<uint8_t> out(size);
    if (!snappy_numbers::Decompress(in, out)) return std::nullopt;
    return std::string(out.begin(), out.end());
  }

  static std::string Page(size_t count, const std::function<uint64_t()>& next) {
    std::vector<uint64_t> values(count);
    std::ranges::generate(values, next);
    return {reinterpret_cast<const char*>(values.data()), count * sizeof(uint64_t)};
  }

  // Constants, runs, sequences, times and noise, of any length in bytes.
  std::string AnyPage(size_t max_values) {
    const uint64_t spread = ~uint64_t{0} >> (random_() % 64);
    const uint64_t change_every = 1 + (random_() % 2 * (random_() % 40));
    const bool adds_up = random_() % 2 == 0;
    uint64_t value = random_() % 2 * random_();
    std::string page = Page(random_() % max_values, [&] {
      if (random_() % change_every == 0) value = (adds_up ? value : 0) + (random_() & spread);
      return value;
    });
    return page.append(random_() % 2 * (random_() % 8), 'x');
  }

  std::mt19937_64 random_{7};  // NOLINT(bugprone-random-generator-seed)
  std::unique_ptr<arrow::util::Codec> library_ =
      Unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
};

TEST_F(SnappyNumbers, EachReadsWhatTheOtherWrites) {
  for (int round = 0; round < 600; ++round) {
    const std::string head = AnyPage(round % 7 == 0 ? 50 : 2);
    const std::string values = AnyPage(round % 20 == 0 ? 30'000 : 1 + round);
    const std::string plain = head + values;
    ASSERT_TRUE(Decompress(LibraryCompress(plain), plain.size()) == plain) << round;
    for (const auto encode : {snappy_numbers::Store, snappy_numbers::Compress}) {
      PageBuffer scratch;
      const std::string_view stream = encode(head, values, scratch);
      ASSERT_TRUE(LibraryDecompress(stream, plain.size()) == plain) << round;
      ASSERT_TRUE(Decompress(stream, plain.size()) == plain) << round;
    }
  }
}

TEST_F(SnappyNumbers, DamagedStreamsAreJudgedAsTheLibraryJudgesThem) {
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::string plain = AnyPage(60) + "end";
    std::string stream = LibraryCompress(plain);
    stream[random_() % stream.size()] = static_cast<char>(random_());
    if (round % 10 == 0) stream.resize(random_() % stream.size());
    const auto got = Decompress(stream, plain.size());
    ASSERT_TRUE(got == LibraryDecompress(stream, plain.size())) << round;
    refused += got ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

TEST_F(SnappyNumbers, ReadsTheElementsThatOnlyOtherWritersUse) {
  using namespace std::string_view_literals;
  // A literal whose length takes 4 bytes, and a copy whose offset does.
  EXPECT_EQ(Decompress("\10\374\2\0\0\0abc\23\3\0\0\0"sv, 8), "abcabcab");
}

TEST_F(SnappyNumbers, IdsAndTimesTakeNoMoreRoomThanByTheLibrary) {
  uint64_t id = 7'000'000;
  uint64_t micros = 1'700'000'000'000'000;
  for (const std::string& page :
       {Page(20'000, [&] { return ++id; }), Page(20'000, [&] { return random_() % 5'000'000; }),
        Page(20'000, [&] { return micros += random_() % 7'000'000; })}) {
    PageBuffer scratch;
    EXPECT_LE(snappy_numbers::Compress("", page, scratch).size(),
              LibraryCompress(page).size() * 101 / 100);
  }
}

}  // namespace
}  // namespace lakesweep
