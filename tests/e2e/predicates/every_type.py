"""The table that predicates run on.

Extreme values and junk keep to columns of their own, since one such value fails a whole query
in ANSI mode.
"""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import inf, nan
from random import Random

import pyarrow as pa

ROWS_PER_FILE = 16
DAYS = [date(2023, 12, 31), date(2024, 1, 31), date(2024, 2, 29), date(2024, 3, 15), None]
IDS = range(2 * ROWS_PER_FILE * len(DAYS))

WORDS = ["apple", "Apple", "APPLE", "banana", "cherry pie", "a", "ab", "abc", "b", "", "a_b", "50%"]
WORDS += ["a.b", "it's", "a\\b", "ann@example.com", "x" * 40 + "a", "x" * 40 + "b"]
UNICODE = ["é", "É", "e\u0301", "straße", "İstanbul", "ΟΔΟΣ", "日本語", "😀", "a😀b", "\uff5e"]
UNICODE += ["ǆ", "ﬁn", "abc", "Zoë", "", "a\nb", "ab\n", "\u00a0a"]
PADDED = [" a", "a ", " a ", "a", "  ", "", "\ta", "ab  ", "  abc", "xxaxx", "apple "]
WHOLE = ["0", "1", "2", "3", "7", "007", "-1", "-3", "+5", " 7", "10 ", "12", "20", "100"]
FRACTIONS = ["1.5", "2.5", "-2.5", "6.5", "7", "7.0", "0.1", ".5", "3.", "1e1", "-0.0", " 2.25 "]
JUNK = ["abc", "", " ", "7", "1.5", "7x", "1e3", "0x10", "1_000", "NaN", "inf", "-Infinity", "1d"]
JUNK += ["true", "yes", "f", "null", "2024-02-30", "2024-02-29", "2024", "20240229", "12:"]
JUNK += ["2024/02/29", "2024-02-29 25:00:00", "2024-02-29 junk", "99999999999999999999", "\u0667"]
DOUBLES = [nan, inf, -inf, -0.0, 0.0, 1.0, -1.5, 0.1, 2.5, 7.0, 1e7, 1e-4, 16777216.0, 1e30]
TIMES = [0, 1, 37_800_000_000, 43_200_000_000, 45_296_789_000, 45_296_789_012, 86_399_999_999]
DATE_SPELLINGS = ["%Y-%m-%d", "%Y-%m-%d", "%Y-%-m-%-d", " %Y-%m-%d ", "%Y-%m", "%Y-%m-%dT%H:%M:%S"]
TIME_SPELLINGS = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d"]
TIME_SPELLINGS += ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S+02:00", "%Y-%m-%d %H:%M"]
TIME_SPELLINGS += ["%Y-%m-%d %H:%M:%S UTC", "%Y-%-m-%-d %-H:%-M:%-S"]
FAR = [datetime(1900, 1, 2), datetime(1969, 12, 31, 23, 59, 59, 500_000), datetime(1970, 1, 1)]
FAR += [datetime(2000, 2, 29), datetime(2021, 1, 3), datetime(2024, 12, 30), datetime(9999, 12, 31)]


def rows(seed):
    random = Random(seed)

    def day_of(row):
        return DAYS[row // (2 * ROWS_PER_FILE)]

    def maybe(value):
        return None if random.random() < 0.1 else value

    def one_of(values, convert=lambda value: value):
        return lambda _: convert(random.choice(values))

    def between(low, high):
        return lambda _: random.randint(low, high)

    # Numbers and times rise with the row, so that statistics rule some files out.
    def rising(row):
        return row // 8 - 5 + random.randint(-2, 2)

    def moment(row):
        midnight = datetime.combine(day_of(row) or date(2024, 3, 1), datetime.min.time(), UTC)
        return midnight + timedelta(random.randint(-2, 2), microseconds=random.choice(TIMES))

    def spelled(*spellings):
        return lambda row: moment(row).strftime(random.choice(spellings))

    def epoch(**unit):
        return lambda row: (moment(row) - datetime.fromtimestamp(0, UTC)) // timedelta(**unit)

    def scaled(scale):
        tails = [0, 0, 1, 5 * 10 ** (scale - 1), 25 * 10 ** (scale - 2), 10**scale // 3]
        return lambda row: Decimal(f"{rising(row) * 10**scale + random.choice(tails)}e-{scale}")

    def fraction(row):
        return rising(row) + random.choice([0.0, 0.0, 0.1, 0.25, 0.5, 0.675])

    def limits(bits, *others):
        return one_of([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, -1, 0, 1, 7, *others])

    def struct(**fields):
        kind = pa.struct({name: kind for name, (kind, _) in fields.items()})
        return kind, lambda row: {name: maybe(make(row)) for name, (_, make) in fields.items()}

    def array(kind, make, lengths):
        return pa.list_(kind), lambda row: [maybe(make(row)) for _ in range(random.choice(lengths))]

    def properties(row):
        makers = {"k": word, "n": one_of(WHOLE), "v": one_of(["1.5", "1", "2", "2.5"])}
        makers["d"] = spelled("%Y-%m-%d")
        return [(key, maybe(make(row))) for key, make in makers.items() if random.random() < 0.85]

    text, instant, word = pa.string(), pa.timestamp("us", "UTC"), one_of(WORDS)
    code = one_of(["6.5", "7", "7.4", "6", "8", " 7 "])
    columns = {
        "b": (pa.bool_(), one_of([True, False])),
        "ti": (pa.int8(), between(-5, 10)),
        "si": (pa.int16(), between(-20, 30)),
        "i": (pa.int32(), rising),
        "f": (pa.int32(), between(0, 7)),
        "pos": (pa.int32(), between(1, 12)),
        "l": (pa.int64(), rising),
        "ti_edge": (pa.int8(), limits(8)),
        "i_edge": (pa.int32(), limits(32, 2**24, 2**24 + 1)),
        "l_edge": (pa.int64(), limits(64, 2**53, 2**53 + 1, 2**31)),
        "fl": (pa.float32(), fraction),
        "db": (pa.float64(), fraction),
        "fl_edge": (pa.float32(), one_of(DOUBLES)),
        "db_edge": (pa.float64(), one_of([*DOUBLES, 2.0**53, 1e308, 5e-324])),
        "price": (pa.decimal128(9, 2), scaled(2)),
        "rate": (pa.decimal128(18, 6), scaled(6)),
        "fine": (pa.decimal128(38, 18), scaled(18)),
        "huge": (pa.decimal128(38, 0), one_of([10**38 - 1, -(10**37), 2**63, 0, 1, 7], Decimal)),
        "name": (text, word),
        "uni": (text, one_of(UNICODE)),
        "padded": (text, one_of(PADDED)),
        "code": (text, code),
        "whole_text": (text, one_of(WHOLE)),
        "fraction_text": (text, one_of(FRACTIONS)),
        "bool_text": (text, one_of(["true", "FALSE", "t", "no", "Y", "0", "1", " true "])),
        "date_text": (text, spelled(*DATE_SPELLINGS)),
        "time_text": (text, spelled(*TIME_SPELLINGS)),
        "iso_date": (text, spelled("%Y-%m-%d")),
        "iso_time": (text, spelled("%Y-%m-%d %H:%M:%S")),
        "zoned_time": (text, spelled("%Y-%m-%dT%H:%M:%S.250Z", "%Y-%m-%dT%H:%M:%S.000-05:00")),
        "us_date": (text, spelled("%m/%d/%Y")),
        "log_time": (text, spelled("%d/%b/%Y:%H:%M:%S")),
        "junk": (text, one_of(JUNK)),
        "bin": (pa.binary(), one_of([b"", b"a", b"ab", b"abc", b"\0", "é".encode(), b"7"])),
        "bin_edge": (pa.binary(), one_of([b"\xff", b"\x80a", b"\x7f", b"a\0", b"a"])),
        "d": (pa.date32(), lambda row: moment(row).date()),
        "ts": (instant, moment),
        "ntz": (pa.timestamp("us"), lambda row: moment(row).replace(tzinfo=None)),
        "d_edge": (pa.date32(), one_of(FAR, datetime.date)),
        "ts_edge": (instant, one_of(FAR)),
        "secs": (pa.int64(), epoch(seconds=1)),
        "millis": (pa.int64(), epoch(milliseconds=1)),
        "micros": (pa.int64(), epoch(microseconds=1)),
        "s": struct(
            code=(text, code),
            n=(pa.int32(), rising),
            name=(text, word),
            ok=(pa.bool_(), one_of([True, False])),
            sub=struct(
                x=(pa.float64(), fraction),
                amount=(pa.decimal128(12, 3), scaled(3)),
                d=(pa.date32(), lambda row: moment(row).date()),
                ts=(instant, moment),
            ),
        ),
        "nums": array(pa.int32(), between(0, 7), [2, 3, 4]),
        "tags": array(text, word, [1, 2, 3]),
        "ragged": array(pa.int64(), between(0, 7), [0, 1, 3]),
        "items": array(*struct(sku=(text, word), qty=(pa.int32(), between(0, 7))), [1, 2]),
        "p": (pa.map_(text, text), properties),
    }
    return pa.table(
        {"id": pa.array(IDS, pa.int64())}
        | {
            name: pa.array([maybe(make(row)) for row in IDS], kind)
            for name, (kind, make) in columns.items()
        }
        | {
            "dt": pa.array(map(day_of, IDS), pa.date32()),
            "ymd": pa.array([day and f"{day:%Y%m%d}" for day in map(day_of, IDS)], text),
        }
    )


def create(spark, table, seed):
    properties = {"delta.dataSkippingNumIndexedCols": "-1"}
    with spark.configured({"spark.sql.files.maxRecordsPerFile": str(ROWS_PER_FILE)}):
        spark.create(table, rows(seed), properties, partition_by=["dt", "ymd"])
