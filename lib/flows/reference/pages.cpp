// The reference for people, in Markdown and for a terminal.

#include <millrace/errors.hpp>
#include <millrace/flows/reference.hpp>

#include "flows/model/names.hpp"
#include "flows/model/sections.hpp"
#include "flows/reference/outline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace millrace {
namespace {

using flows::Outline;
using OptionKind = detail::OptionSlot::Kind;

struct Chapter {
  std::string title;
  /// Follows the name of each of its entries, where names repeat between chapters.
  std::string suffix;
  std::vector<Outline> entries;
};

std::vector<Chapter> chapters_of(const Registry& registry) {
  Outline flow = flows::flow_outline();
  const auto found = std::ranges::find(flow.members, "engine", &Outline::name);
  Outline engine = *found;
  found->members.clear();
  std::vector<Chapter> chapters{
      {"Sections",
       "",
       {flow, flows::parameter_outline(), flows::step_outline(), flows::connection_outline(), std::move(engine)}}};
  const auto add = [&](OptionKind kind, const char* title, const char* suffix) {
    Chapter& chapter = chapters.emplace_back(Chapter{title, suffix, {}});
    for (const detail::RegisteredType* type : flows::types_of(registry, kind))
      chapter.entries.push_back(flows::outline_of(*type));
  };
  add(OptionKind::processor, "Steps", "");
  add(OptionKind::reader, "Readers", " reader");
  add(OptionKind::writer, "Writers", " writer");
  return chapters;
}

std::string kind_text(const Outline& option) {
  switch (option.kind) {
    case OptionKind::character:
      return "character";
    case OptionKind::flag:
      return "`true` or `false`";
    case OptionKind::integer:
      return "whole number";
    case OptionKind::number:
      return "number";
    case OptionKind::duration:
      return "duration";
    case OptionKind::size:
      return "size";
    case OptionKind::choice:
      return fmt::format("`{}`", fmt::join(option.choices, "`, `"));
    case OptionKind::function:
      return "function's name";
    case OptionKind::processor:
      return "step";
    case OptionKind::reader:
      return "reader";
    case OptionKind::writer:
      return "writer";
    case OptionKind::list:
      return "list, each a " + kind_text(option.members.front());
    case OptionKind::map:
      return "by name, each a " + kind_text(option.members.front());
    case OptionKind::group: {
      const auto shorthand = std::ranges::find_if(option.members, &Outline::is_shorthand);
      return shorthand == option.members.end() ? "map" : fmt::format("map, or just its `{}`", shorthand->name);
    }
    default:
      return option.is_path ? "path" : "text";
  }
}

struct Row {
  std::string name;
  std::string kind;
  std::string default_text;
  std::string help;
};

/// The options of a group follow it, as "group.option".
void add_rows(const Outline& group, const std::string& prefix, std::vector<Row>& rows) {
  if (group.kind == OptionKind::list || group.kind == OptionKind::map) return add_rows(group.members[0], prefix, rows);
  for (const Outline& option : group.members) {
    std::string shown = flows::replace_all(option.default_text, "\n", "\\n");
    if (shown != option.default_text) shown = '"' + shown + '"';
    if (!shown.empty()) shown = '`' + shown + '`';
    rows.push_back({prefix + option.name, kind_text(option), option.is_required ? "required" : shown,
                    option.help + (option.is_secret ? " It may be secret." : "")});
    add_rows(option, prefix + option.name + '.', rows);
  }
}

std::vector<Row> rows_of(const Outline& entry) {
  std::vector<Row> rows;
  add_rows(entry, "", rows);
  return rows;
}

std::string terminal_text(const Outline& entry, const std::string& suffix) {
  std::string text = fmt::format("{}{}: {}\n", entry.name, suffix, entry.help);
  for (const Row& row : rows_of(entry)) {
    const char* joint = row.default_text.empty() ? "" : row.default_text == "required" ? "; " : "; default ";
    text += fmt::format("\n  {} ({}{}{})\n      {}", row.name, row.kind, joint, row.default_text, row.help);
  }
  std::erase(text, '`');
  return entry.members.empty() ? text : text + '\n';
}

std::string index_text(const std::vector<Chapter>& chapters) {
  std::string text;
  for (const Chapter& chapter : chapters) {
    text += fmt::format("{}{}:\n", text.empty() ? "" : "\n", chapter.title);
    for (const Outline& entry : chapter.entries) text += fmt::format("  {:<18} {}\n", entry.name, entry.help);
  }
  std::erase(text, '`');
  return text;
}

}  // namespace

std::string flow_reference(const Registry& registry) {
  std::string page =
      "# Reference for flows in YAML\n\n"
      "This page lists every key that [a flow's YAML file](yaml-flows.md) can have. It is made from the options' own\n"
      "descriptions by `millrace describe --markdown`. A name such as `rules.strict` is the key `strict` in the map\n"
      "`rules`.\n";
  for (const Chapter& chapter : chapters_of(registry)) {
    page += fmt::format("\n## {}\n", chapter.title);
    for (const Outline& entry : chapter.entries) {
      page += fmt::format("\n### {}{}\n\n{}\n", entry.name, chapter.suffix, entry.help);
      if (!entry.members.empty()) page += "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
      for (const Row& row : rows_of(entry)) {
        page += fmt::format("| `{}` | {} | {} | {} |\n", row.name, row.kind, row.default_text,
                            flows::replace_all(row.help, "|", "\\|"));
      }
    }
  }
  return page;
}

std::string describe_type(const Registry& registry, std::string_view name) {
  const std::vector<Chapter> chapters = chapters_of(registry);
  if (name.empty()) return index_text(chapters);
  std::vector<std::string> names;
  std::vector<std::string> texts;
  for (const Chapter& chapter : chapters) {
    for (const Outline& entry : chapter.entries) {
      names.push_back(entry.name);
      if (entry.name == name) texts.push_back(terminal_text(entry, chapter.suffix));
    }
  }
  if (!texts.empty()) return fmt::to_string(fmt::join(texts, "\n"));
  throw ConfigError(
      fmt::format("unknown type '{}'{}", name, flows::suggestion(name, names, "`millrace describe` lists the types")));
}

}  // namespace millrace
