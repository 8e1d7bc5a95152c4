#include "lifecycle/verify/verify.h"

#include <ranges>
#include <set>
#include <unordered_set>

#include "base/text.h"
#include "datafile/delete_files.h"
#include "lifecycle/clock_skew.h"
#include "lifecycle/rules/holds.h"
#include "lifecycle/rules/rule_copy.h"
#include "lifecycle/verify/advice.h"
#include "lifecycle/verify/search.h"
#include "lifecycle/verify/survey.h"

namespace lakesweep {
namespace {

class Verifier {
 public:
  Verifier(const Table& table, const VerifyRequest& request, const Context& context,
           Receipt& receipt)
      : table_(table),
        request_(request),
        context_(context),
        receipt_(receipt),
        now_(context.clock.Now()),
        search_(Search::Of(table, context, request.where)),
        oldest_free_(search_.rules.size()),
        unparsed_(search_.rules.size()) {
    if (request.subjects == nullptr) return;
    finder_ = request.subjects;
    search_.task.tells_keys = true;
    search_.task.former_columns = request.subjects->SearchOfFormerColumns();
  }

  // Returns false if a file went while it was being looked at.
  bool Run() {
    const std::vector<LiveFile> files = table_.SelectFiles({});
    Survey survey = Survey::Take(table_, files, context_);
    receipt_.files_listed = survey.files_listed;
    CheckLiveFiles(files, survey);
    if (request_.where) AgeSoftDeletes();
    CheckNonLiveFiles(files, survey);
    CheckMetadata(survey);
    const Holds holds = HoldsInForce(table_, context_);
    for (const std::string& where : holds | std::views::values) {
      if (request_.subjects != nullptr)
        NoteValues(Place::kPredicates, true, finder_->InPredicate(where), std::nullopt);
    }
    for (auto& [key, finding] : findings_) {
      Advise(table_, holds, survey, request_.where != nullptr, finding);
      receipt_.findings.push_back(std::move(finding));
    }
    for (auto& [reason, finding] : unmanaged_) receipt_.findings.push_back(std::move(finding));
    if (request_.check_streams)
      receipt_.findings.append_range(request_.check_streams(survey.checkpoints));
    receipt_.findings.append_range(std::move(survey.findings));
    for (const auto& [problem, names] : unread_) {
      receipt_.findings.push_back(Unchecked(
          Format("{} could not be read ({}), such as {}", Count(std::ssize(names), "file"), problem,
                 names.front()),
          "Repair or delete them, or grant access. VACUUM FULL takes those that no commit names."));
      receipt_.findings.back().files = std::ssize(names);
    }
    CheckRules();
    return !unread_.contains("FILE_NOT_FOUND");
  }

 private:
  void CheckRules() {
    for (const auto& [rule, oldest, unparsed] :
         std::views::zip(search_.rules, oldest_free_, unparsed_)) {
      if (oldest) {
        const Instant deadline = rule.ExpiryOf(*oldest) + rule.grace;
        receipt_.deadline = std::min(receipt_.deadline.value_or(deadline), deadline);
      }
      if (unparsed == 0) continue;
      Finding& finding = receipt_.findings.emplace_back(
          Unchecked(Format("the time of {} does not parse under the rule {}, so it is not known "
                           "whether they should be gone",
                           Count(unparsed, "row"), rule.name),
                    "Correct or delete those rows, or leave them out with the rule's WHERE."));
      finding.rows = finding.rules[rule.name].rows = unparsed;
    }
  }

  void CheckLiveFiles(const std::vector<LiveFile>& files, const Survey& survey) {
    const TableInfo& info = table_.info();
    std::unordered_set<std::string> may_match;
    std::set<Location> wholly_sought;
    if (search_.any) {
      for (LiveFile& file : table_.SelectFiles({.predicate = search_.any_or_unparsed.get()})) {
        may_match.insert(std::move(file.handle));
        if (file.match == Match::kAll) wholly_sought.insert(file.scan.location);
      }
    }
    const bool seeks_columns =
        (!request_.where || request_.subjects != nullptr) && HasDroppedColumns(table_);
    std::vector<FileScanTask> open;
    receipt_.live_rows = 0;
    for (const LiveFile& file : files) {
      const auto key = file.scan.location.RelativeTo(info.root);
      const auto stored = survey.stored_sizes.find(std::string(key.value_or("")));
      const bool is_as_recorded =
          !key || (stored != survey.stored_sizes.end() && stored->second == file.size);
      // The bounds of a file with deletes may leave the deleted rows out.
      const bool has_deletes = file.scan.deletes || !file.scan.delete_files.empty();
      if (request_.every_file || seeks_columns || has_deletes || !is_as_recorded ||
          file.scan.problem || may_match.contains(file.handle)) {
        open.push_back(file.scan);
      } else {
        receipt_.live_rows = file.stored_rows ? receipt_.live_rows.transform([&](int64_t rows) {
          return rows + *file.stored_rows;
        })
                                              : std::nullopt;
      }
    }

    const Instant clears = now_ + table_.file_retention();
    for (const auto& [file, result] :
         std::views::zip(open, InspectFiles(context_, search_.task, open))) {
      if (!WasRead(file.location, result)) continue;
      if (receipt_.live_rows) *receipt_.live_rows += result.stored_rows - result.hidden_rows;
      for (auto&& [total, rows] : std::views::zip(unparsed_, result.unparsed)) total += rows;
      Tally live = result.live;
      // Nothing will delete the rows of a request unless someone does.
      if (request_.where) live.overdue = live.rows;
      const auto goes = request_.where ? std::nullopt : std::optional(clears);
      if (live.rows > 0) Note(Place::kLiveFiles, false, live, goes);
      // A file without rows still has its partition value.
      if (result.stored_rows == 0 && wholly_sought.contains(file.location))
        NoteValues(Place::kLiveFiles, false, InConstants(file.constants), goes);
      if (result.live_held.rows > 0) Note(Place::kLiveFiles, true, result.live_held, std::nullopt);
      const int64_t others = request_.where ? 0 : result.hidden_rows - result.hidden.rows;
      if (result.hidden.rows > 0 && !result.is_held) hiding_.insert(file.location);
      if (result.hidden.rows + others > 0)
        Note(Place::kDeletionVectors, result.is_held, result.hidden, clears).other_rows += others;
      if (result.has_dropped_fields && !request_.where)
        Note(Place::kDroppedColumns, result.is_held, {}, std::nullopt);
      NoteValues(Place::kDroppedColumns, result.is_held, InDropped(result), std::nullopt);
    }
  }

  Concerned InConstants(const Constants& constants) const {
    return finder_->InBounds([&](std::span<const Field* const> path) {
      const auto found = constants.find(path[0]->name);
      return Bounds::OfConstant(found == constants.end() ? std::nullopt : found->second);
    });
  }

  Concerned InDropped(const InspectResult& result) const {
    return request_.subjects == nullptr ? Concerned::None()
                                        : request_.subjects->InDropped(result.in_dropped);
  }

  // How long the rows of a request may stay after their DELETE.
  Duration RequestGrace() const {
    return table_.file_retention() + std::chrono::days(BufferDays(table_.info().properties));
  }

  // A vector does not say when it got a row, but the version that was current back then does.
  void AgeSoftDeletes() {
    const auto found =
        findings_.find({Place::kDeletionVectors, false, request_.subjects != nullptr});
    if (found == findings_.end()) return;
    const auto history = table_.ReadHistory(SIZE_MAX);
    const auto then = std::ranges::find_if(history, [&](const HistoryEntry& entry) {
      return entry.timestamp <= now_ - RequestGrace();
    });
    if (then == history.end()) return;
    std::vector<FileScanTask> files;
    for (const LiveFile& file :
         table_.Travel(then->version)->SelectFiles({.only_with_deletes = true})) {
      if (hiding_.contains(file.scan.location)) files.push_back(file.scan);
    }
    Finding& finding = found->second;
    for (const InspectResult& result : InspectFiles(context_, search_.task, files)) {
      finding.overdue_rows += result.hidden.rows;
      for (const auto& [request, rows] : CountRows(result.hidden)) {
        if (finding.requests.contains(request)) finding.requests[request].overdue_rows += rows;
      }
    }
    if (finding.overdue_rows > 0) finding.verdict = Verdict::kOverdue;
  }

  void CheckMetadata(const Survey& survey) {
    const TraceQuery query{search_.any.get(), !request_.where, finder_};
    for (const Trace& trace : table_.ReadTraces(query)) {
      if (trace.reason.empty()) {
        NoteValues(trace.kind == Trace::Kind::kValues ? Place::kMetadata : Place::kPredicates,
                   false, trace.concerned, trace.clears);
        continue;
      }
      const Finding finding{.place = Place::kMetadata,
                            .reason = std::string(trace.reason),
                            .remedy = std::string(trace.remedy)};
      Finding& same = unmanaged_.try_emplace(trace.reason, finding).first->second;
      ++same.files;
      for (const int32_t request : trace.concerned.requests)
        same.requests[request].Add(0, std::nullopt);
    }
    for (const auto& [disposition, name] : survey.remnants)
      NoteValues(disposition.place, false, name.empty() ? Concerned() : query.InPath(name),
                 disposition.clears);
  }

  void CheckNonLiveFiles(const std::vector<LiveFile>& files, const Survey& survey) {
    // The rows that these hide are counted with their data files.
    std::set<Location> position_deletes;
    DeleteFilesInUse in_use;
    for (const LiveFile& file : files) in_use.Add(file.scan);
    for (const DeleteFileSource* deletes : in_use.List()) {
      if (deletes->columns.empty() && !deletes->problem) position_deletes.insert(deletes->file);
    }
    // With nothing to look for, it is enough to know that they are there.
    const bool reads = search_.any || search_.task.held;
    const auto results = reads
                             ? InspectNonLiveFiles(table_, context_, search_.task, survey.non_live)
                             : std::vector<InspectResult>(survey.non_live.size());
    const Duration grace = RequestGrace();
    // Once the rows that gave the keys are gone, nothing tells which others shared them.
    const bool has_keys =
        std::ranges::any_of(search_.rules, [](const Rule& rule) { return !rule.key.empty(); });
    for (const auto& [candidate, disposition, result] :
         std::views::zip(survey.non_live, survey.dispositions, results)) {
      NoteValues(disposition.place, result.is_held, InDropped(result), disposition.clears);
      if (reads && !WasRead(candidate.location, result)) continue;
      Tally tally = result.live;
      // Otherwise they are reported with the live files.
      if (result.is_held) tally.Add(result.live_held);
      if (request_.where &&
          (disposition.place == Place::kTagsAndBranches || disposition.since + grace < now_))
        tally.overdue = tally.rows;
      // These have a right to be there, once they are known to hold none of the sought rows.
      const bool is_in_use =
          (disposition.place == Place::kTagsAndBranches && !has_keys) ||
          (disposition.place == Place::kHiddenFolders && search_.any && !has_keys) ||
          position_deletes.contains(candidate.location);
      if (tally.rows > 0 || (!is_in_use && !request_.where))
        Note(disposition.place, result.is_held, tally, disposition.clears);
    }
  }

  bool WasRead(const Location& file, const InspectResult& result) {
    ++receipt_.files_read;
    if (!result.problem.empty()) unread_[result.problem].emplace_back(file.name());
    return result.problem.empty();
  }

  ByRequest<int64_t> CountRows(const Tally& tally) const {
    return request_.subjects == nullptr ? ByRequest<int64_t>()
                                        : request_.subjects->CountRows(tally.keys);
  }

  // For one file that has values, but no rows to count.
  void NoteValues(Place place, bool is_held, const Concerned& concerned,
                  std::optional<Instant> clears) {
    if (concerned.is_none()) return;
    ByRequest<int64_t> requests;
    for (const int32_t request : concerned.requests) {
      if (!concerned.may_be_any) requests[request] = 0;
    }
    Note(place, is_held, {}, clears, requests);
  }

  Finding& Note(Place place, bool is_held, const Tally& tally, std::optional<Instant> clears) {
    return Note(place, is_held, tally, clears, CountRows(tally));
  }

  // For one file. Without any `requests` it concerns all.
  Finding& Note(Place place, bool is_held, const Tally& tally, std::optional<Instant> clears,
                const ByRequest<int64_t>& requests) {
    if (is_held) clears.reset();
    Finding& finding =
        findings_
            .try_emplace({place, is_held, !requests.empty()},
                         Finding{.place = place,
                                 .verdict = is_held ? Verdict::kHeld : Verdict::kPending,
                                 .clears = clears})
            .first->second;
    for (const auto& [request, rows] : requests) {
      Finding::RequestShare& share = finding.requests[request];
      share.Add(rows, clears);
      if (!is_held && tally.overdue > 0) share.overdue_rows += rows;
    }
    ++finding.files;
    finding.rows += tally.rows;
    finding.clears = finding.clears && clears ? std::max(finding.clears, clears) : std::nullopt;
    if (!is_held) finding.overdue_rows += tally.overdue;
    if (finding.overdue_rows > 0) finding.verdict = Verdict::kOverdue;
    for (auto&& [rule, part, oldest_free] :
         std::views::zip(search_.rules, tally.parts, oldest_free_)) {
      if (part.rows == 0) continue;
      finding.rules[rule.name].rows += part.rows;
      if (!is_held) finding.rules[rule.name].overdue_rows += part.overdue;
      if (!part.oldest) continue;
      const Instant oldest = rule.ToInstant(*part.oldest);
      finding.oldest = std::min(finding.oldest.value_or(oldest), oldest);
      if (!is_held) oldest_free = std::min(oldest_free.value_or(oldest), oldest);
    }
    return finding;
  }

  const Table& table_;
  const VerifyRequest& request_;
  const Context& context_;
  Receipt& receipt_;
  Instant now_;
  Search search_;
  // For each rule: the time of the oldest row that is not held, and the rows whose time does not
  // parse.
  std::vector<std::optional<Instant>> oldest_free_;
  std::vector<int64_t> unparsed_;
  const SubjectFinder* finder_ = &kAnySubject;
  // By place, whether it is held, and whether it concerns only some requests.
  std::map<std::tuple<Place, bool, bool>, Finding> findings_;
  // Metadata that no pass removes, by the reason.
  std::map<std::string_view, Finding> unmanaged_;
  // File names, by problem.
  std::map<std::string, std::vector<std::string>> unread_;
  // The live files in which sought rows are soft-deleted.
  std::set<Location> hiding_;
};

}  // namespace

void Verify(Table& table, const VerifyRequest& request, const Context& context, Receipt& receipt) {
  constexpr int kAttempts = 3;
  const Receipt blank = receipt;
  for (int attempt = 1;; ++attempt) {
    receipt = blank;
    if (const RulesAndHolds vanished = ConfirmVanished(table, context.store); !vanished.empty())
      receipt.findings.push_back(
          Unchecked(ExplainVanished(vanished), "Set each again, or drop it."));
    const TableInfo& info = table.info();
    receipt.table_id = info.id;
    receipt.format = info.format;
    receipt.version = info.version;
    receipt.policy = DescribeRules(info.properties);
    // By a clock that is behind, nothing has expired.
    RequireSoundClock(table, context);
    // A pass may be under way, and move rows from a file that was not yet read to one that was not
    // listed.
    try {
      if (Verifier(table, request, context, receipt).Run() || attempt == kAttempts) return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound || attempt == kAttempts) throw;
    }
    table.Refresh();
  }
}

}  // namespace lakesweep
