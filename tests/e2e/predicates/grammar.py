"""Generates predicates over the table of `every_type`.

In a template, `<int>` is an expression of that type, `<int:c>` one that names a column, and
`<int:l>` a literal. `<T>` is any one type, the same throughout. `«a¦b»` is a or b.
"""

import re
from collections import defaultdict
from random import Random

KNOWN_FAULTS = [
    "p['v'] = 2",
    "s.code = 7",
    "trim(code) = 7",
    "f | 2 & 1 = 0",
    "~f + 1 = -2",
    "try_cast(array(code, name) AS ARRAY<INT>) IS NULL",
    "try_cast(p AS MAP<STRING, INT>)['n'] = 7",
    "try_cast(named_struct('a', name) AS STRUCT<a: INT>) IS NULL",
    r"name RLIKE '[\\s-_]'",
    "uni RLIKE '(?i)zOë'",
    "bin_edge >= X'ff'",
    "ts_edge > 'epoch'",
    "try_cast(junk AS DECIMAL(10, 2)) = 7",
    "ts < TIMESTAMP '2024-02-01' - INTERVAL 3 DAYS / 2 + 0.25 * INTERVAL 1 DAY",
    "i IN ((SELECT 1) UNION (SELECT 2))",
    "name IN (SELECT substr(w, -7, 3) FROM (VALUES ('apple'), ('cabbage')) AS k(w))",
    r"EXISTS (SELECT 1 FROM (VALUES ('a\n')) AS k(w) WHERE w RLIKE 'a$')",
    "i IN (SELECT n AS i FROM (VALUES (1, 1.10), (2, 2.25)) AS k(n, x) WHERE x = '1.1')",
]

# Spark's order of precedence, loosest first.
OR, AND, NOT, TEST, COMPARE, BIT_OR, BIT_XOR, BIT_AND, SUM, PRODUCT, SIGN, ATOM = range(12)

COLUMNS = {
    "bool": "«b¦b¦s.ok»",
    "int": "«i¦i¦l¦ti¦si¦f¦pos¦id¦s.n¦nums[«0¦1»]¦items[0].qty¦items.qty[0]¦«I¦`i`¦S.N¦s.`n`»»",
    "dec": "«price¦price¦rate¦fine¦s.sub.amount»",
    "float": "«fl¦db¦db¦s.sub.x»",
    "text": "«name¦name¦uni¦uni¦padded¦junk¦s.name¦s['name']¦p['k']¦p.k¦tags[0]¦items[0].sku»",
    "binary": "bin",
    "date": "«d¦d¦dt¦dt¦s.sub.d»",
    "time": "«ts¦ts¦ntz¦s.sub.ts»",
    "whole_text": "«whole_text¦whole_text¦p['n']»",
    "fraction_text": "«fraction_text¦fraction_text¦code¦s.code¦p['v']»",
    "date_text": "«date_text¦iso_date¦p['d']»",
    "time_text": "«time_text¦time_text¦iso_time¦zoned_time»",
}

EXTREME_COLUMNS = {
    "int": "«ti_edge¦i_edge¦l_edge¦ragged[1]»",
    "dec": "huge",
    "float": "«fl_edge¦db_edge»",
    "binary": "bin_edge",
    "date": "d_edge",
    "time": "ts_edge",
    "whole_text": "junk",
    "fraction_text": "junk",
    "date_text": "junk",
    "time_text": "junk",
}

DAY = "«2023-12-31¦2024-01-01¦2024-01-31¦2024-02-01¦2024-02-28¦2024-02-29¦2024-03-01¦2024-03-15»"
CLOCK = "«00:00:00¦10:30:00¦12:00:00¦12:34:56.789¦12:34:56.789012¦23:59:59.999999»"

LITERALS = {
    "bool": "«true¦false¦TRUE»",
    "int": "«0¦1¦2¦3¦4¦5¦7¦10¦12¦-1¦-3¦«2Y¦7S¦3L¦-2L¦07»»",
    "dec": "«0.1¦1.5¦2.50¦-2.5¦7.0¦3.25¦.5¦5.01¦7BD¦4.5BD¦2.333333¦6.000000000000000001»",
    "float": "«0.1D¦1.5D¦2.5F¦7.1F¦7D¦1e1¦25E-1¦-0.0D¦-1.5e0¦3.1D»",
    "text": r"""«'a'¦'ab'¦'abc'¦'apple'¦'Apple'¦'b'¦''¦' '¦'é'¦'😀'¦'straße'¦"banana"¦'a '¦"""
    r"""«'it\'s'¦'a\\b'¦r'a\b'¦'\u00e9'¦'a\nb'¦'ap' 'ple'¦"it's"»»""",
    "binary": "«X'61'¦X'6162'¦x''¦X'00'¦X'C3A9'¦X'80'»",
    "date": f"«DATE ¦date»'{DAY}'",
    "time": f"«TIMESTAMP¦TIMESTAMP¦TIMESTAMP_NTZ¦TIMESTAMP_LTZ» '{DAY}« {CLOCK}¦ {CLOCK}¦»'",
    "whole_text": "'«0¦1¦2¦7¦07¦ 3¦-1¦10»'",
    "fraction_text": "'«1.5¦2.5¦7¦7.0¦0.1¦1e1¦-2.5¦3.25»'",
    "date_text": f"'«{DAY}¦{DAY}¦{DAY}¦2024-2-1¦2024-03¦2024»'",
    "time_text": f"'{DAY}« {CLOCK}¦T{CLOCK}¦T{CLOCK}Z¦ {CLOCK}+02:00¦ 12:00¦»'",
}

EXTREME_LITERALS = {
    "int": "«127¦-128¦16777217¦2147483647¦-2147483648¦9007199254740993¦9223372036854775807»",
    "dec": f"«9223372036854775808¦{'9' * 38}¦0.{'3' * 30}»",
    "float": "«double('NaN')¦float('inf')¦double('-Infinity')¦1e308¦16777216F»",
    "date": "DATE '«1970-01-01¦9999-12-31¦1900-01-02»'",
    "time": "TIMESTAMP '«1970-01-01 00:00:00¦2024-02-29 12:00:00 Europe/Paris»'",
}

UNIT = "«YEAR¦QUARTER¦MONTH¦WEEK¦DAY¦DAY¦HOUR¦MINUTE¦SECOND¦MILLISECOND¦MICROSECOND»"
DAYS = "INTERVAL «1 DAY¦30 DAYS¦'2' DAY¦'7 days'¦2 WEEKS¦-1 DAY¦1 MONTH¦1 YEAR¦'0-1' YEAR TO MONTH»"
HOURS = "INTERVAL «12 HOURS¦90 MINUTES¦1 SECOND¦1 DAY 2 HOURS¦'1 12:30' DAY TO MINUTE¦'36' HOUR¦"
HOURS += "'1 month 2 days'¦0.5 SECONDS¦1 MICROSECOND»"
PARSED = (
    "«ymd, 'yyyyMMdd'¦ymd, 'yyyyMMdd'¦iso_date, 'yyyy-MM-dd'¦iso_time, 'yyyy-MM-dd HH:mm:ss'¦"
    "us_date, '«MM/dd/yyyy¦M/d/yyyy»'¦log_time, 'dd/MMM/yyyy:HH:mm:ss'¦"
    "zoned_time, \"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\"¦'01.02.2024', 'dd.MM.yyyy'»"
)
PATTERN = (
    "«'yyyy-MM-dd'¦'yyyyMMdd'¦'yyyy-MM'¦'yyyy'¦'yyyy-MM-dd HH:mm:ss'¦'HH:mm'¦'dd/MM/yyyy'¦'M/d/yy'¦"
    "'yyyyMMddHH'¦'MMM d, yyyy'¦'EEEE'¦'E'¦'MMMM'¦'hh:mm a'¦\"yyyy-MM-dd'T'HH:mm:ss.SSS\"»"
)
WHEN = "«<date:c>¦<time:c>¦<date:c>¦<time:c>¦<date_text:c>¦<time_text:c>»"
NUMBER = "«<int:c>¦<dec:c>¦<float:c>»"
DIVISOR = "«2¦3¦-3¦7¦pos¦pos¦4L¦<int>»"
INTEGER = "«INT¦INT¦BIGINT¦SMALLINT¦TINYINT¦LONG¦INTEGER»"
DECIMAL = "«DECIMAL(10,2)¦DECIMAL(5,1)¦DECIMAL¦DECIMAL(38,10)¦NUMERIC(20, 4)¦DEC(6)»"
COUNT = "«0¦1¦1¦2¦2¦3¦5¦-1¦-2¦f»"
IS = "«=¦=¦==¦!=¦<>¦<¦<¦<=¦>¦>¦>=¦<=>»"
ORDER = "«<¦<=¦>¦>=»"
MAYBE_NOT = "«¦¦NOT »"

ANY_TYPE = [
    "«coalesce¦nvl¦ifnull¦COALESCE»(<T:c>, <T>)",
    "«coalesce(NULL, <T:c>, <T>)¦nullif(<T:c>, <T>)»",
    "«greatest¦least»(<T:c>, <T>«¦, <T>¦, NULL»)",
    "if(<bool>, <T:c>, <T>)",
    "CASE WHEN <bool> THEN <T:c>«¦ WHEN <bool> THEN <T>»«¦ ELSE <T>¦ ELSE <T>» END",
    "CASE <int:c> WHEN <int:l> THEN <T> WHEN <int:l> THEN <T> ELSE <T:c> END",
    "«array(<T:c>, <T>)[«0¦1»]¦element_at(array(<T>, <T:c>), «1¦2¦-1»)»",
    "«named_struct('a', <T:c>, 'z', <int>).a¦map('a', <T:c>, 'z', <T>)['«a¦a¦z»']»",
]

# A template is an atom unless it comes with its precedence.
TEMPLATES = {
    "int": [
        *[(SUM, "<int:c> «+¦-» <int>"), (PRODUCT, "<int:c> * <int>")] * 3,
        *[(PRODUCT, f"«<int:c> %¦<int:c> DIV¦<dec:c> div» {DIVISOR}")] * 3,
        *[(BIT_AND, "<int:c> & <int>"), (BIT_OR, "<int:c> | <int>")] * 2,
        (BIT_XOR, "<int:c> ^ <int>"),
        *[(SIGN, "«-¦-¦~¦~¦+»<int:c>")] * 2,
        f"«mod¦pmod»(<int:c>, {DIVISOR})",
        "«abs(<int:c>)¦round(<int:c>«¦, -1»)»",
        f"«ceil¦floor¦ceiling»({NUMBER})",
        f"«CAST¦TRY_CAST»(«{NUMBER}¦<whole_text:c>¦<bool>» AS {INTEGER})",
        f"TRY_CAST(«junk¦<fraction_text:c>¦l_edge¦db_edge¦huge¦ts» AS {INTEGER})",
        f"«int¦bigint¦smallint¦tinyint»(«{NUMBER}¦<whole_text:c>»)",
        f"«price¦db¦whole_text¦b¦s.sub.x¦p['n']»::{INTEGER}",
        (SUM, "<whole_text:c> «+¦-» <int>"),
        "length(«<text:c>¦<text:c>¦<binary:c>¦<int:c>»)",
        "instr(<text:c>, <text:l>)",
        "«size(«nums¦tags¦ragged¦items¦p»)¦element_at(nums, «1¦2¦-1»)¦nums[f % 2]»",
        f"«quarter¦month¦weekofyear¦day¦dayofmonth¦dayofweek¦dayofyear¦weekday»({WHEN})",
        f"«quarter¦month¦weekofyear¦day¦dayofmonth¦dayofweek¦dayofyear¦weekday»({WHEN})",
        "«hour¦minute¦second»(«<time:c>¦<time:c>¦<time_text:c>»)",
        "extract(«MONTH¦DAY¦WEEK¦QUARTER¦DOW¦DOY¦HOUR¦MINUTE» FROM «<time:c>¦<date:c>»)",
        f"datediff({WHEN}, «<date>¦<date_text:l>»)",
        f"«timestampdiff¦timestampdiff¦datediff»({UNIT}, <time:c>, «<time>¦<date>»)",
    ],
    "dec": [
        *[(SUM, "<dec:c> «+¦-» «<dec>¦<int>»"), (PRODUCT, "<dec:c> * «<dec>¦<int>»")] * 2,
        *[(PRODUCT, f"<dec:c> «/¦/¦%» «{DIVISOR}¦1.5¦0.3»")] * 2,
        (PRODUCT, "<int:c> «*¦/¦%» <dec:l>"),
        (SIGN, "-<dec:c>"),
        "«abs(<dec:c>)¦round(<dec:c>«¦, 1¦, 2¦, -1»)¦«mod¦pmod»(<dec:c>, «2¦1.5¦-3»)»",
        "«round¦round¦ceil¦floor»(<dec:c>, «0¦1¦2»)",
        f"«CAST¦TRY_CAST»(«{NUMBER}¦<fraction_text:c>» AS {DECIMAL})",
        f"«TRY_CAST(«junk¦db_edge¦huge» AS {DECIMAL})¦«db¦rate¦code»::{DECIMAL}¦decimal(<dec:c>)»",
        "«coalesce¦greatest¦least»(<dec:c>, <int>)",
        "extract(SECOND FROM <time:c>)",
    ],
    "float": [
        *[(SUM, "<float:c> «+¦-» «<float>¦<int>¦<dec>»")] * 2,
        (PRODUCT, "«<float:c>¦<fraction_text:c>» * «<float>¦<dec>»"),
        *[(PRODUCT, f"«<float:c> /¦<int:c> /¦<int:c> /¦<float:c> %» {DIVISOR}")] * 2,
        (SIGN, "-<float:c>"),
        f"«abs(«<float:c>¦<fraction_text:c>»)¦sign({NUMBER})¦«mod¦pmod»(<float:c>, «2¦-3¦1.5»)»",
        "round(<float:c>«¦, 1¦, 2¦, -1»)",
        f"«CAST¦TRY_CAST»(«{NUMBER}¦<fraction_text:c>¦b» AS «DOUBLE¦FLOAT¦REAL»)",
        f"«TRY_CAST(junk AS «DOUBLE¦FLOAT»)¦«double¦float»({NUMBER})¦«code¦price¦fl»::double»",
        "«coalesce¦greatest¦least»(<float:c>, «<int>¦<dec>»)",
    ],
    "text": [
        *[(SUM, "<text:c> || «<text>¦<text>¦<int>¦<date>»")] * 2,
        "concat(<text:c>, «<text>¦<text>, <text>¦<int>¦<dec>»)",
        "concat_ws(«'-'¦''¦', '», <text:c>, «<text>¦tags¦<int>¦NULL, <text>»)",
        *["«lower¦upper¦trim¦ltrim¦rtrim¦reverse»(<text:c>)"] * 4,
        "trim(«BOTH¦LEADING¦TRAILING» «'x'¦'a '¦'ae'» FROM <text:c>)",
        f"«lpad¦rpad»(«<text:c>¦<text:c>¦<int:c>», {COUNT}«¦, '0'¦, 'xy'¦, ''»)",
        f"«left¦right¦repeat»(<text:c>, {COUNT})",
        *[f"«substr¦substring»(<text:c>, {COUNT}«¦, {COUNT}»)"] * 2,
        "replace(<text:c>, <text:l>«¦, <text>»)",
        "«md5(«<text:c>¦<binary:c>»)¦sha2(«<text:c>¦<binary:c>», «256¦256¦0¦512»)»",
        f"«CAST¦TRY_CAST»(«{NUMBER}¦<date:c>¦<time:c>¦<bool>¦<binary:c>» AS STRING)",
        "«string(«<int:c>¦<dec:c>¦<date:c>»)¦«i¦price¦ts¦d¦b»::string»",
        "«element_at(p, '«k¦k¦absent»')¦element_at(tags, «1¦-1»)¦element_at(items, -1).sku»",
        f"date_format({WHEN}, {PATTERN})",
        f"from_unixtime(«secs¦millis / 1000¦secs + <int:l>»«¦, {PATTERN}»)",
    ],
    "binary": ["«CAST(<text:c> AS BINARY)¦binary(<text:c>)¦concat(<binary:c>, <binary>)»"],
    "date": [
        (SUM, f"<date:c> «+¦-» {COUNT}"),
        *[(SUM, f"<date:c> «+¦-» {DAYS}")] * 2,
        *[f"«date_add¦date_sub¦dateadd¦add_months¦add_months»({WHEN}, «{COUNT}¦ti¦30»)"] * 3,
        f"last_day({WHEN})",
        f"trunc({WHEN}, '«YEAR¦yyyy¦MM¦month¦MON¦week¦QUARTER»')",
        "make_date(«2024¦2024¦year(<date:c>)», «pos¦2¦month(<date:c>)», «1¦28¦pos¦pos¦30»)",
        f"«to_date¦date»({WHEN})",
        *[f"to_date({PARSED})"] * 2,
        f"«CAST¦TRY_CAST»({WHEN} AS DATE)",
        "«TRY_CAST(junk AS DATE)¦«ts¦ntz¦date_text¦time_text»::date»",
    ],
    "time": [
        *[(SUM, f"«<time:c> «+¦-» «{DAYS}¦{HOURS}»¦<date:c> «+¦-» {HOURS}»")] * 3,
        (SUM, "<time:c> «+¦-» «pos * INTERVAL 1 DAY¦INTERVAL 6 HOURS * f»"),
        *[f"date_trunc('«YEAR¦quarter¦MONTH¦week¦DAY¦dd¦HOUR¦minute¦SECOND»', {WHEN})"] * 2,
        *[f"«timestampadd¦dateadd»({UNIT}, «{COUNT}¦ti», «<time:c>¦<time:c>¦<date:c>»)"] * 2,
        "«timestamp_seconds(secs)¦timestamp_millis(millis)¦timestamp_micros(micros)»",
        "«timestamp_seconds(millis / 1000)¦CAST(«secs¦millis / 1000» AS TIMESTAMP)»",
        f"«to_timestamp¦try_to_timestamp¦timestamp»({WHEN})",
        *[f"«to_timestamp¦try_to_timestamp»({PARSED})"] * 2,
        "«try_to_timestamp(junk«¦, 'yyyy-MM-dd'¦, 'yyyyMMdd'»)¦TRY_CAST(junk AS TIMESTAMP)»",
        f"«CAST¦TRY_CAST»({WHEN} AS «TIMESTAMP¦TIMESTAMP_NTZ»)",
        "«d¦ntz¦ts¦time_text»::«timestamp¦timestamp_ntz»",
    ],
    "whole_text": ["«trim(<whole_text:c>)¦CAST(<int:c> AS STRING)¦substr(ymd, «5¦7», 2)»"],
    "fraction_text": ["«trim(<fraction_text:c>)¦CAST(<dec:c> AS STRING)»"],
    "date_text": ["«CAST(<date:c> AS STRING)¦left(iso_time, 10)¦date_format(ts, 'yyyy-MM-dd')»"],
    "time_text": ["«CAST(<time:c> AS STRING)¦concat(iso_date, ' 12:00:00')¦from_unixtime(secs)»"],
}

# The types that meet in a comparison. Spark's implicit casts decide the unequal ones.
PAIRS = [(kind, kind) for kind in ["int", "int", "text", "text", "date", "time"]] * 3
PAIRS += [(kind, kind) for kind in ["dec", "dec", "float", "float", "binary"]]
PAIRS += [
    tuple(pair.split("/"))
    for pair in re.findall(
        r"\S+",
        """int/dec int/float dec/int dec/float float/int float/dec date/time time/date
        int/whole_text whole_text/int whole_text/dec fraction_text/dec fraction_text/float
        dec/fraction_text float/fraction_text fraction_text/int date/date_text date/date_text
        date_text/date time/time_text time/time_text time_text/time date/time_text time/date_text
        time_text/date time_text/time_text""",
    )
]

LIKE = r"'«a%¦%a%¦%e¦_¦__%¦a_b¦a\\_b¦%\\%¦A%¦%¦¦%an_na¦%é%¦a.b¦% ¦%\\\\%¦%SS%¦_b%»'"
REGEX = r"'«^a¦a$¦b$¦^[a-c]+$¦p{2}¦\\d+¦^\\s¦(?i)apple¦a.b¦a\\.b¦^.$¦an|rr¦^\\w+@\\w+\\.com$¦^$»'"
EPOCH = "«1704067200¦1706702400¦1709164800¦1709210096¦1709251199»"
CAST_TYPE = f"«BOOLEAN¦{INTEGER}¦FLOAT¦DOUBLE¦{DECIMAL}¦STRING¦BINARY¦DATE¦TIMESTAMP¦TIMESTAMP_NTZ»"

# `<A>` and `<B>` are one of PAIRS.
TESTS = [
    *[(COMPARE, f"<A:c> {IS} <B:l>")] * 14,
    *[(COMPARE, f"<A:c> {IS} <B>")] * 7,
    *[(COMPARE, f"<B:l> {IS} <A:c>")] * 2,
    *[(TEST, f"<A:c> {MAYBE_NOT}BETWEEN <B:l> AND <B>")] * 3,
    *[(TEST, f"<A:c> {MAYBE_NOT}IN (<B:l>, «<B:l>¦<A:l>¦<B>»«¦, <B:l>¦, <B:l>¦, NULL»)")] * 4,
    (TEST, f"<A:c> {MAYBE_NOT}IN ({', '.join(['<B:l>'] * 12)}«¦, NULL¦, <A:l>»)"),
    (TEST, f"<int:c> {MAYBE_NOT}IN ({', '.join(map(str, range(-9, 300, 3)))})"),
    (TEST, f"<A:c> IS {MAYBE_NOT}DISTINCT FROM «<B>¦<B>¦NULL»"),
    *[(TEST, f"«<T:c>¦<T:c>¦<T:c>¦«s¦s.sub¦p¦nums¦items[0]»» IS {MAYBE_NOT}NULL")] * 2,
    (TEST, f"<bool> IS {MAYBE_NOT}«TRUE¦FALSE¦TRUE¦FALSE¦UNKNOWN¦NULL»"),
    (COMPARE, "<bool> «=¦!=¦<=>¦<» «<bool:l>¦b¦s.ok¦'true'¦bool_text»"),
    *[(TEST, f"<text:c> {MAYBE_NOT}«LIKE¦LIKE¦ILIKE» {LIKE}")] * 3,
    (TEST, f"<text:c> {MAYBE_NOT}«LIKE¦ILIKE» '«a!_b¦%!%¦%!_%¦A%¦%!!%»' ESCAPE '!'"),
    (TEST, "«<int:c>¦<date:c>¦<time:c>¦ymd» LIKE '«%1¦2024%¦%-02-%¦%0_»'"),
    *[(TEST, f"<text:c> {MAYBE_NOT}«RLIKE¦RLIKE¦REGEXP» {REGEX}")] * 2,
    *[(ATOM, "«contains¦startswith¦endswith»(<text:c>, «<text:l>¦'a'¦<text>»)")] * 2,
    (ATOM, "«isnull(<T:c>)¦isnotnull(<T:c>)¦isnan(«<float:c>¦fl_edge¦db_edge»)»"),
    (ATOM, "array_contains(«nums, <int>¦ragged, <int>¦tags, <text>¦items.sku, <text>»)"),
    (ATOM, "array_contains(array(<T:l>, <T>«¦, NULL»), <T:c>)"),
    (ATOM, f"«CAST(«{NUMBER}¦bool_text» AS BOOLEAN)¦TRY_CAST(junk AS BOOLEAN)¦boolean(<int:c>)»"),
    (ATOM, "«if(<bool>, <bool>, b)¦coalesce(<bool>, <bool:l>)¦CASE WHEN <bool> THEN <bool> END»"),
    (TEST, f"«TRY_CAST¦TRY_CAST¦CAST»(<T:c> AS {CAST_TYPE}) IS {MAYBE_NOT}NULL"),
    (COMPARE, f"«fl_edge¦db_edge» {IS} «<float>¦0¦0.1¦double('NaN')¦fl_edge¦'NaN'»"),
    (TEST, f"«fl_edge¦db_edge» {MAYBE_NOT}IN («0¦-0.0D¦0.1», «double('NaN')¦1¦2.5F»)"),
    (COMPARE, f"«i_edge¦l_edge¦huge» {IS} «16777216F¦9007199254740992D¦fl_edge¦<dec>¦'7'»"),
    (COMPARE, f"ymd {IS} «'20240229'¦20240131¦date_format(<date>, 'yyyyMMdd')»"),
    (COMPARE, f"«dt¦to_date(ymd, 'yyyyMMdd')» {IS} «<date:l>¦<date_text:l>¦<time:l>»"),
    (COMPARE, f"«year({WHEN})¦extract(YEAR FROM <time:c>)» {IS} «2023¦2024¦'2024'»"),
    (COMPARE, f"«unix_timestamp(«<time:c>¦<date:c>¦iso_time¦{PARSED}»)¦secs» {IS} {EPOCH}"),
    (COMPARE, f"«unix_seconds(<time:c>)¦CAST(<time:c> AS BIGINT)» {IS} «{EPOCH}¦secs»"),
    (COMPARE, f"«unix_millis(ts) {IS} «{EPOCH}000¦millis»¦unix_micros(ts) {IS} micros»"),
    (COMPARE, f"unix_date(<date:c>) {IS} «19722¦19753¦19782»"),
    (COMPARE, f"«<time:c> - <time>¦<date:c> - <date>» {ORDER} INTERVAL «1 DAY¦12 HOURS¦-30 DAYS»"),
    (COMPARE, "«nums = array(<int>, <int>)¦items[0] != named_struct('sku', 'a', 'qty', 1)»"),
    # Any difference in a value shows in its hash, whereas few change a comparison's result.
    *[(COMPARE, "md5(«<text:c>¦CAST(«<int:c>¦<dec:c>¦<date:c>¦<time:c>» AS STRING)») < '8'")] * 6,
    (COMPARE, f"md5(date_format(<time:c>, {PATTERN})) < '8'"),
]

LOGIC = [
    *[(AND, "<bool> «AND¦AND¦and» <bool>"), (OR, "<bool> «OR¦OR¦or» <bool>")] * 2,
    (NOT, "«NOT ¦NOT ¦not ¦! »<bool>"),
    (OR, "«<bool> OR <bool> AND <bool>¦NOT <bool> AND <bool> OR <bool>¦<bool> OR NULL»"),
]

VALUE_TYPES = ["int", "int", "dec", "float", "text", "text", "date", "time", "binary"]


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.calls = defaultdict(list)
        for kind in dict.fromkeys(VALUE_TYPES):
            for template in filter(lambda each: isinstance(each, str), TEMPLATES[kind] * 60):
                call = self._choose(template)
                if function := re.match(r"(\w+)\(", call):
                    self.calls[function[1]].append((kind, call))

    def predicate(self):
        if self._chance(0.3):
            return self._probe()
        _, text = self._expression("bool", self.random.choice([0, 1, 1, 1, 2, 2]), top=True)
        return text

    def _probe(self):
        """Tests one function, each as often: the grammar alone reaches some of them rarely."""
        kind, call = self.random.choice(self.random.choice(list(self.calls.values())))
        if kind in {"float", "binary"} or self._chance(0.5):
            template = f"{call} {ORDER} <{kind}>"
        else:
            template = f"md5(CAST({call} AS STRING)) < '8'"
        return self._fill((COMPARE, template), None, self.random.choice([0, 0, 1]))[1]

    def _chance(self, share):
        return self.random.random() < share

    def _choose(self, template):
        found = 1
        while found:
            template, found = re.subn(
                "«([^«»]*)»", lambda match: self.random.choice(match[1].split("¦")), template
            )
        return template

    def _leaf(self, kind, ordinary, extreme):
        text = self._choose((extreme if kind in extreme and self._chance(0.07) else ordinary)[kind])
        return SIGN if text.startswith("-") else ATOM, text

    def _expression(self, kind, depth, form=None, top=False):
        if form == "l" or (kind != "bool" and not form and self._chance(0.45)):
            return self._leaf(kind, LITERALS, EXTREME_LITERALS)
        if kind == "bool":
            if not top and self._chance(0.1 if depth >= 0 else 0.7):
                return self._leaf(kind, COLUMNS, {})
            if depth > 0 and self._chance(0.3 if top else 0.15):
                return self._fill(self.random.choice(LOGIC), kind, max(1, depth - 1))
            return self._fill(self.random.choice(TESTS), None, depth)
        if depth <= 0 or self._chance(0.2):
            return self._leaf(kind, COLUMNS, EXTREME_COLUMNS)
        templates = ANY_TYPE if self._chance(0.15) else TEMPLATES[kind]
        return self._fill(self.random.choice(templates), kind, depth - 1)

    def _fill(self, template, own_type, depth):
        level, text = template if isinstance(template, tuple) else (ATOM, template)
        text = self._choose(text)
        first, second = self.random.choice(PAIRS)
        types = {"T": own_type or self.random.choice(VALUE_TYPES), "A": first, "B": second}

        def operand(match):
            kind = types.get(match[1], match[1])
            its_depth = depth - 1 if kind == "bool" and own_type != "bool" else depth
            its_level, its_text = self._expression(kind, its_depth, match[2])
            before = text[: match.start()]
            if level == ATOM or before.count("(") > before.count(")"):
                return its_text
            needed = its_level < level or (its_level == level and (before or level == TEST))
            # Without its brackets, arithmetic or logic means something else but is still valid.
            if needed and (its_level >= BIT_OR or level <= NOT) and self._chance(0.4):
                return its_text
            return f"({its_text})" if needed or self._chance(0.04) else its_text

        filled = re.sub(r"<(\w+)(?::([cl]))?>", operand, text)
        # Two minus signs in a row would start a comment.
        return level, re.sub("-(?=-)", "- ", filled)


def predicates(seed, count):
    """The known faults, then others. A larger count only adds to the list."""
    generator, found = Generator(seed), dict.fromkeys(KNOWN_FAULTS)
    while len(found) < count:
        found[generator.predicate()] = None
    return list(found)
