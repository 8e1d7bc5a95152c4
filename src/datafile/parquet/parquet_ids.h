#pragma once

#include "datafile/parquet/thrift.h"

// Numbers from parquet.thrift, a namespace for each struct or enum.
namespace lakesweep::ids {

namespace file {
inline constexpr ThriftId kVersion = 1, kSchema = 2, kNumRows = 3, kRowGroups = 4, kKeyValues = 5,
                          kCreatedBy = 6, kColumnOrders = 7, kEncryptionAlgorithm = 8;
}  // namespace file
namespace element {
inline constexpr ThriftId kType = 1, kRepetition = 3, kName = 4, kNumChildren = 5,
                          kConvertedType = 6, kScale = 7, kPrecision = 8, kFieldId = 9,
                          kLogicalType = 10;
}  // namespace element
namespace repetition {
inline constexpr int64_t kRequired = 0, kOptional = 1, kRepeated = 2;
}  // namespace repetition
namespace converted {
inline constexpr int64_t kMap = 1, kMapEntry = 2, kList = 3, kDecimal = 5, kDate = 6,
                         kTimestampMillis = 9, kTimestampMicros = 10;
}  // namespace converted
namespace logical {
inline constexpr ThriftId kMap = 2, kList = 3, kTimestamp = 8;
}  // namespace logical
namespace key_value {
inline constexpr ThriftId kKey = 1, kValue = 2;
}  // namespace key_value
namespace order {
inline constexpr ThriftId kTypeDefined = 1;
}  // namespace order
namespace group {
inline constexpr ThriftId kColumns = 1, kTotalByteSize = 2, kNumRows = 3, kSortingColumns = 4,
                          kFileOffset = 5, kTotalCompressedSize = 6, kOrdinal = 7;
}  // namespace group
namespace chunk {
inline constexpr ThriftId kFilePath = 1, kFileOffset = 2, kMetaData = 3, kOffsetIndexOffset = 4,
                          kOffsetIndexLength = 5, kColumnIndexOffset = 6, kColumnIndexLength = 7,
                          kLastKnown = 7;
}  // namespace chunk
namespace column {
inline constexpr ThriftId kEncodings = 2, kPath = 3, kCodec = 4, kNumValues = 5,
                          kTotalUncompressedSize = 6, kTotalCompressedSize = 7, kKeyValues = 8,
                          kDataPageOffset = 9, kIndexPageOffset = 10, kDictionaryPageOffset = 11,
                          kStatistics = 12, kEncodingStats = 13, kBloomFilterOffset = 14,
                          kBloomFilterLength = 15, kLastKnown = 17;
}  // namespace column
namespace statistics {
inline constexpr ThriftId kNullCount = 3, kMax = 5, kMin = 6, kNanCount = 9;
}  // namespace statistics
namespace offset_index {
inline constexpr ThriftId kPageLocations = 1, kLastKnown = 2;
}  // namespace offset_index
namespace column_index {
inline constexpr ThriftId kNullPages = 1, kMins = 2, kMaxes = 3, kNullCounts = 5;
}  // namespace column_index
namespace page_location {
inline constexpr ThriftId kOffset = 1, kFirstRow = 3;
}  // namespace page_location
namespace page_header {
inline constexpr ThriftId kType = 1, kUncompressedSize = 2, kCompressedSize = 3, kChecksum = 4,
                          kData = 5, kDictionary = 7, kDataV2 = 8;
}  // namespace page_header
namespace data_header {
inline constexpr ThriftId kNumValues = 1, kEncoding = 2, kDefinitionEncoding = 3,
                          kRepetitionEncoding = 4, kStatistics = 5;
}  // namespace data_header
namespace data_header_v2 {
inline constexpr ThriftId kNumValues = 1, kNumNulls = 2, kNumRows = 3, kEncoding = 4,
                          kDefinitionBytes = 5, kRepetitionBytes = 6, kIsCompressed = 7,
                          kStatistics = 8;
}  // namespace data_header_v2
namespace dictionary_header {
inline constexpr ThriftId kNumValues = 1, kEncoding = 2;
}  // namespace dictionary_header
namespace bloom {
inline constexpr ThriftId kNumBytes = 1;
}  // namespace bloom

}  // namespace lakesweep::ids
