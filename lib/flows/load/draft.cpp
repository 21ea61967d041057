#include "flows/load/draft.hpp"

#include "flows/load/form_reader.hpp"
#include "flows/model/access.hpp"
#include "flows/model/names.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace millrace::flows {
namespace {

/// In place of a processor that could not be made. It accepts any wiring.
class Placeholder final : public Processor {
 public:
  void on_trigger(Session& /*session*/) override {}
};

class DraftReader {
 public:
  DraftReader(const YamlFile& file, const Registry& registry, const Parameters& parameters, Mistakes& mistakes,
              bool stops_at_end)
      : file_(file),
        registry_(registry),
        parameters_(parameters),
        mistakes_(mistakes),
        stops_at_end_(stops_at_end),
        reader_(new_reader()) {}

  Draft read() && {
    const Yaml& root = file_.root();
    const auto steps = reader_.entries_of(root.find("steps"), "steps");
    if (steps.empty() && !reader_.has_failed()) reader_.mistake(0, "", "it has no 'steps'");
    for (const Yaml::Entry& entry : steps) names_.push_back(entry.key);
    for (const Yaml::Entry& entry : steps) draft_.steps.push_back(read_step(entry));
    read_top(root);
    for (const std::string& name : reader_.missing()) parameters_.report_missing(name, mistakes_);
    return std::move(draft_);
  }

 private:
  [[nodiscard]] FormReader new_reader() const { return {file_, registry_, &parameters_, mistakes_}; }

  void read_top(const Yaml& root) {
    FlowKeys& keys = draft_.keys;
    Form form;
    describe_flow(form, keys);
    reader_.read_form(form, root, "", {"parameters", "steps"});
    if (!keys.failures.empty() && !find_step(keys.failures, root.find("failures")->line, "failures")) {
      keys.failures.clear();
      draft_.has_lost_ways = true;
    }
    for (auto renamed = keys.rename.begin(); renamed != keys.rename.end();) {
      const bool is_known = find_step(renamed->second, root.find("rename")->line, "rename");
      renamed = is_known ? std::next(renamed) : keys.rename.erase(renamed);
    }
    if (const Yaml::Entry* engine = root.find("engine")) {
      FormReader alone = new_reader();
      EngineOptions options;
      alone.read(detail::slot_for(options, describe_engine), *engine->value, "engine");
      draft_.engine_version = alone.version();
    }
  }

  DraftStep read_step(const Yaml::Entry& entry) {
    const std::string place = "steps." + entry.key;
    DraftStep step{entry.key, &entry};
    Form common;
    describe_step(common, step.keys);
    std::vector<std::string> common_keys{"to"};
    for (const Option& option : detail::FlowsAccess::options(common)) common_keys.push_back(option.name);

    FormReader own = new_reader();
    if (stops_at_end_) own.turn_on("stop_at_end");
    const auto [type, made] = own.make(detail::OptionSlot::Kind::processor, *entry.value, place, common_keys);
    step.type = type;
    if (const auto* port = std::any_cast<Port>(&made)) step.port = *port;
    if (const auto* processor = std::any_cast<std::shared_ptr<Processor>>(&made)) step.processor = *processor;
    if (!step.port && !step.processor) step.processor = std::make_shared<Placeholder>();
    step.version = own.version();
    for (const auto& [where, value] : own.shown()) {
      if (where != place + ".type")
        step.shown_options.emplace_back(where.substr(std::min(where.size(), place.size() + 1)), value);
    }
    step.missing_parameters = own.missing();
    step.is_broken = own.has_failed();

    reader_.read_options(common, *entry.value, place);
    if (const Yaml::Entry* scheduling = entry.value->find("scheduling"); scheduling != nullptr && step.port) {
      reader_.mistake(scheduling->line, place, "an inlet or an outlet has no scheduling");
    }
    const Yaml::Entry* to = entry.value->find("to");
    if (to != nullptr) read_ways(step, *to, place + ".to");
    const auto names_a_step = [&](const Yaml::Entry& key) { return std::ranges::count(names_, key.value->text) > 0; };
    // Such as `next: parse`.
    if (to == nullptr && step.is_broken && std::ranges::any_of(entry.value->entries, names_a_step)) {
      draft_.has_lost_ways = true;
    }
    check_relationships(step, place);
    return step;
  }

  /// `to` is a map by relationship, or else it is for `success`.
  void read_ways(DraftStep& step, const Yaml::Entry& to, const std::string& place) {
    if (to.value->kind != Yaml::Kind::map || to.value->find("step") != nullptr) {
      return read_way(step, std::string{success.name()}, to, place);
    }
    for (const Yaml::Entry& way : to.value->entries) read_way(step, way.key, way, place + '.' + way.key);
  }

  void read_way(DraftStep& step, const std::string& relationship, const Yaml::Entry& way, const std::string& place) {
    std::vector<Target> targets;
    reader_.read(detail::slot_for(targets, describe_target), *way.value, place);
    const bool is_empty_list = way.value->kind == Yaml::Kind::list && targets.empty();
    if (is_empty_list) reader_.mistake(way.line, place, "it names no step; to drop the data, use 'terminate'");
    const std::size_t ways_before = step.ways.size();
    for (Target& target : targets) {
      std::erase(target.options.prioritizers, nullptr);
      if (target.step.empty() || !find_step(target.step, way.line, place)) continue;
      step.ways.push_back({relationship, std::move(target), way.line});
    }
    if (step.ways.size() > ways_before) return;
    draft_.has_lost_ways = true;
    step.keys.terminate.push_back(relationship);
  }

  /// Corrects `name` if it is a slip for one of `names`, and says whether it is now among them.
  bool find_among(const std::vector<std::string>& names, std::string_view what, std::string& name, int line,
                  const std::string& place) {
    if (std::ranges::count(names, name) > 0) return true;
    reader_.mistake(line, place, fmt::format("there is no {} '{}'{}", what, name, suggestion(name, names)));
    const std::optional<std::string> meant = nearest(name, names);
    name = meant.value_or(name);
    return meant.has_value();
  }

  bool find_step(std::string& name, int line, const std::string& place) {
    return find_among(names_, "step", name, line, place);
  }

  void check_relationships(DraftStep& step, const std::string& place) {
    if (!step.processor) return;
    std::vector<std::string> declared;
    const Traits traits = step.processor->traits();
    declared.reserve(traits.relationships.size() + 1);
    for (const Relationship relationship : traits.relationships) declared.emplace_back(relationship.name());
    if (declared.empty()) return;
    if (std::ranges::count(declared, failure.name()) == 0) declared.emplace_back(failure.name());

    const auto check = [&](std::string& name, int line) {
      // An option that could not be read may be the one that declares it.
      if (step.is_broken && !nearest(name, declared)) return;
      if (!find_among(declared, "relationship", name, line, place)) step.is_broken = true;
    };
    for (DraftStep::Way& way : step.ways) check(way.relationship, way.line);
    const Yaml::Entry* terminate = step.entry->value->find("terminate");
    for (std::string& name : step.keys.terminate) check(name, (terminate != nullptr ? terminate : step.entry)->line);
  }

  const YamlFile& file_;
  const Registry& registry_;
  const Parameters& parameters_;
  Mistakes& mistakes_;
  const bool stops_at_end_;
  /// For all but the options of processors.
  FormReader reader_;
  std::vector<std::string> names_;
  Draft draft_;
};

}  // namespace

Draft read_draft(const YamlFile& file, const Registry& registry, const Parameters& parameters, Mistakes& mistakes,
                 bool stops_at_end) {
  return DraftReader{file, registry, parameters, mistakes, stops_at_end}.read();
}

LoadedFlow wire(Draft draft) {
  LoadedFlow loaded{.engine = std::move(draft.keys.engine), .engine_version = std::move(draft.engine_version)};
  Flow& flow = loaded.flow;
  for (DraftStep& step : draft.steps) {
    const Step added = step.processor             ? flow.add(step.name, step.processor, step.keys.scheduling)
                       : step.port == Port::inlet ? flow.add_inlet(step.name)
                                                  : flow.add_outlet(step.name);
    flow.set_version(added, step.version);
    loaded.steps.emplace(step.name, added);
    loaded.types.emplace(step.name, step.type);
    loaded.options.emplace(step.name, std::move(step.shown_options));
  }
  for (DraftStep& step : draft.steps) {
    const Step& source = loaded.steps.at(step.name);
    for (DraftStep::Way& way : step.ways) {
      flow.connect(source, way.relationship, loaded.steps.at(way.target.step), std::move(way.target.options));
    }
    flow.terminate(source, step.keys.terminate);
    for (const auto& [relationship, options] : step.keys.retry) flow.retry(source, relationship, options);
  }

  const FlowKeys& keys = draft.keys;
  if (!keys.failures.empty()) flow.route_failures(loaded.steps.at(keys.failures));
  for (const auto& [old_name, new_name] : keys.rename) flow.rename(old_name, loaded.steps.at(new_name));
  for (const auto& [old_name, new_name] : keys.redirect) flow.redirect(old_name, new_name);
  for (const std::string& connection : keys.discard) flow.discard(connection);
  for (const std::string& step : keys.discard_state) flow.discard_state(step);
  return loaded;
}

}  // namespace millrace::flows
