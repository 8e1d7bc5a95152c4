#include "retention/retention_file.h"

#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <set>

#include "base/text.h"
#include "expr/parser.h"
#include "lifecycle/rules/policy.h"
#include "lifecycle/rules/rule_properties.h"
#include "table/own_properties.h"

namespace lakesweep::retention {
namespace {

constexpr int64_t kMaxBytes = 4 << 20;
// Aliases could make a small file stand for any amount of text.
constexpr size_t kMaxExpandedBytes = 4 * kMaxBytes;

Error Invalid(std::string_view problem) {
  return BadUsage("INVALID_RETENTION_FILE", "{}", problem);
}

class Reader {
 public:
  explicit Reader(File& file) : file_(file) {}

  void ReadRoot(const YAML::Node& root) {
    Members members = ReadMap({root, 1}, "The file", "version sources tables subjects holds");
    // As when all that was below it has been commented out.
    std::erase_if(members, [](const auto& member) { return member.second.value.IsNull(); });
    if (const Item version = Require(members, "version", 1); ReadText(version, "version") != "1")
      throw Wrong(version.line, "This release reads version 1.");
    for (const Item& source : ReadList(Require(members, "sources", 1), "sources"))
      file_.sources.push_back({ReadText(source, "A source"), source.line});
    if (file_.sources.empty())
      throw Wrong(members.at("sources").line, "sources needs a folder or a catalog.");
    if (members.contains("tables")) {
      for (const Item& entry : ReadList(members.at("tables"), "tables"))
        file_.entries.push_back(ReadEntry(entry));
    }
    for (const auto& [name, columns] : ReadNamed(members, "subjects")) {
      for (const Item& column : ReadList(columns, "A subject"))
        file_.subjects[name].push_back(ReadPath(column));
    }
    for (const auto& [name, hold] : ReadNamed(members, "holds")) file_.holds[name] = ReadHold(hold);
  }

 private:
  // A value has the line of its key, since an alias or an empty value has none of its own.
  using Item = OnLine<YAML::Node>;
  using Members = std::map<std::string, Item>;

  Fault Wrong(int line, std::string_view problem) const { return file_.At(line, Invalid(problem)); }

  auto Checked(int line, const auto& work) const try { return work(); } catch (const Error& error) {
    throw file_.At(line, error);
  }

  void Spend(const Item& item, size_t bytes) {
    spent_ += bytes + 1;
    if (spent_ > kMaxExpandedBytes)
      throw Wrong(item.line, "With its aliases written out, the file is too large.");
  }

  std::string ReadText(const Item& item, std::string_view what) {
    if (!item.value.IsScalar() || Trim(item.value.Scalar()).empty())
      throw Wrong(
          item.line,
          Format("{} needs a text. Quote one that has ': ' or starts with a symbol.", what));
    Spend(item, item.value.Scalar().size());
    return std::string(Trim(item.value.Scalar()));
  }

  // YAML joins the lines of most texts, and a comment would then swallow all that follows it.
  std::string ReadSql(const Item& item, std::string_view what) {
    std::string text = ReadText(item, what);
    if (Checked(item.line, [&] { return Tokenize(text + " 0").size() == Tokenize(text).size(); }))
      throw Wrong(
          item.line,
          "A -- comment hides the rest of this text. Write it with # on a line of its own.");
    return text;
  }

  // One text stands for a list of it.
  std::vector<Item> ReadList(const Item& item, std::string_view what) {
    if (item.value.IsScalar()) return {item};
    if (!item.value.IsSequence())
      throw Wrong(item.line, Format("{} needs a list, such as [a, b].", what));
    Spend(item, item.value.size());
    std::vector<Item> items;
    for (const YAML::Node& each : item.value)
      items.push_back({each, each.IsNull() ? item.line : each.Mark().line + 1});
    return items;
  }

  // With no `keys`, any is allowed.
  Members ReadMap(const Item& item, std::string_view what, std::string_view keys = "") {
    if (!item.value.IsMap())
      throw Wrong(item.line, Format("{} needs keys with values, or {{}} for none.", what));
    Members members;
    std::set<std::string> seen;
    for (const auto& member : item.value) {
      const int line = member.first.Mark().line + 1;
      const std::string key = ReadText({member.first, line}, "A key");
      if (!keys.empty() && !IsAmong(key, keys)) {
        const auto known = Split(keys, ' ');
        throw Wrong(line, Format("{} is not a key here. These are: {}.", key,
                                 Join({known.begin(), known.end()}, ", ")));
      }
      if (!seen.insert(Lower(key)).second) throw Wrong(line, key + " is given twice.");
      members.emplace(key, Item{member.second, line});
    }
    return members;
  }

  const Item& Require(const Members& members, const std::string& key, int line) const {
    if (!members.contains(key)) throw Wrong(line, Format("The key {} is missing.", key));
    return members.at(key);
  }

  // The map under `key`, if there is one, with its keys as names.
  Members ReadNamed(const Members& parent, const std::string& key) {
    Members named;
    for (const auto& [name, item] :
         parent.contains(key) ? ReadMap(parent.at(key), key) : Members()) {
      const auto label = ToLabel(name);
      if (!label) throw Wrong(item.line, Format("{}: {}.", name, kLabelAdvice));
      named.emplace(*label, item);
    }
    return named;
  }

  ColumnPath ReadPath(const Item& item) {
    const std::string text = ReadText(item, "A column");
    return Checked(item.line, [&] {
      const Tokens tokens = Tokenize(text);
      Cursor in(tokens);
      ColumnPath path = in.TakeDottedName();
      if (!in.done())
        throw in.Unexpected("a column's name, in backticks if it has spaces or symbols");
      return path;
    });
  }

  File::Entry ReadEntry(const Item& item) {
    const Members members = ReadMap(item, "An entry", "match rules properties");
    const Item& match = Require(members, "match", item.line);
    File::Entry entry{{ReadText(match, "match"), match.line}};
    if (members.size() == 1)
      throw Wrong(item.line, "An entry needs rules or properties. For no rule, write rules: {}.");
    if (members.contains("rules")) entry.rules.emplace();
    for (const auto& [name, rule] : ReadNamed(members, "rules")) {
      const std::string text = ReadSql(rule, "A rule");
      entry.rules.value()[name] = {Checked(rule.line, [&] { return RuleClause::Parse(text); }),
                                   rule.line};
    }
    if (!members.contains("properties")) return entry;
    for (const auto& [key, property] : ReadMap(members.at("properties"), "properties")) {
      const std::string value = ReadText(property, key);
      if (RuleOfProperty(key) || EqualsIgnoreCase(key, property::kDeadlineDays) ||
          Lower(key).starts_with(Lower(property::kLeadPrefix)))
        throw Wrong(property.line, key + " belongs to a rule. Write that under rules.");
      Checked(property.line, [&] { return CheckOwnProperties({{key, value}}); });
      entry.properties[key] = {value, property.line};
    }
    return entry;
  }

  File::Hold ReadHold(const Item& item) {
    const Members members = ReadMap(item, "A hold", "match where subject");
    File::Hold hold{item.line};
    if (members.contains("match")) hold.match = ReadText(members.at("match"), "match");
    if (members.contains("where")) {
      const std::string text = ReadSql(members.at("where"), "where");
      hold.where = Checked(members.at("where").line, [&] {
        Tokens tokens = Tokenize(text);
        expr::Parse(tokens);
        return tokens;
      });
    }
    for (const auto& [name, values] : ReadNamed(members, "subject")) {
      if (!file_.subjects.contains(name))
        throw Wrong(values.line, Format("subjects has no columns for {}.", name));
      for (const Item& value : ReadList(values, name))
        hold.people[name].push_back(ReadText(value, name));
    }
    if (hold.people.empty() && (members.contains("subject") || !members.contains("match")))
      throw Wrong(item.line, "A hold needs match, or a subject with its values.");
    return hold;
  }

  File& file_;
  size_t spent_ = 0;
};

}  // namespace

std::string File::ReadText(ObjectStore& store, const Location& location) {
  auto text = store.ReadIfExists(location, kMaxBytes);
  if (!text) throw BadUsage("INVALID_USAGE", "There is no retention file {}.", location);
  return *std::move(text);
}

File File::Parse(const Location& location, const std::string& text) {
  File file{location};
  try {
    const std::vector<YAML::Node> documents = YAML::LoadAll(text);
    if (documents.size() > 1)
      throw file.At(documents[1].Mark().line + 1,
                    Invalid("A second document starts here, but only one is read."));
    Reader(file).ReadRoot(documents.empty() ? YAML::Node() : documents[0]);
  } catch (const YAML::Exception& error) {
    throw file.At(
        error.mark.line + 1,
        Invalid(Format("This is not YAML: {}. Quote a text that starts with *.", error.msg)));
  }
  return file;
}

Fault File::At(int line, const Error& error) const {
  // A rule or condition counts its own lines.
  std::string message = error.what();
  RE2::Replace(&message, R"(\bLine \d+: )", "");
  return {error.kind(), error.error_class(), Format("{}, line {}: {}", location, line, message)};
}

}  // namespace lakesweep::retention
