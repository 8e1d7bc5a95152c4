#include "cli/demo.h"

#include "base/format.h"
#include "base/text.h"

namespace lakesweep {

std::string DemoScript(const std::string& folder) {
  // Each region's file is in time order, as a stream leaves it. With no file retention, one pass
  // shows the bytes going.
  return Format(R"(
    CREATE TABLE delta.{}
    PARTITIONED BY (region)
    TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '0 hours')
    AS SELECT
      id AS event_id,
      timestampadd(millisecond, id * 6480, now() - INTERVAL 90 DAYS) AS created_at,
      id * 7919 % 50000 AS user_id,
      'user' || (id * 7919 % 50000) || '@example.com' AS email,
      CASE WHEN id % 50 = 7 THEN 'purchase' WHEN id % 5 = 1 THEN 'click' ELSE 'view' END AS kind,
      '/products/' || (id * 104729 % 3001) AS page,
      CASE WHEN id % 50 = 7 THEN CAST(id * 31 % 20011 / 100 AS DECIMAL(8, 2)) END AS amount,
      CASE id % 3 WHEN 0 THEN 'americas' WHEN 1 THEN 'apac' ELSE 'emea' END AS region
    FROM range(1200000))",
                Quote(folder, '`'));
}

}  // namespace lakesweep
