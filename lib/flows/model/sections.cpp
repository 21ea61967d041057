#include "flows/model/sections.hpp"

#include "flows/model/access.hpp"

#include <algorithm>
#include <array>

namespace millrace::flows {
namespace {

void describe_scheduling(Form& form, Scheduling& o) {
  form.add(
      "concurrent_tasks", o.concurrent_tasks,
      "How many triggers of the step may run at once. Zero is one, or one for each thread if its tasks share nothing.");
  form.add("run_duration", o.run_duration, "Repeats triggers for up to this long, and commits them together.");
  form.add("run_schedule", o.run_schedule, "How long each task rests after a run.");
  form.choice("strategy", o.strategy, {"timer_driven", "event_driven", "cron"},
              "Whether it runs whenever it has work, only when something wakes it, or at the times in `cron`.");
  form.add("cron", o.cron, "Six fields, seconds first, such as `0 */5 * * * ?`.");
  form.add("time_zone", o.time_zone, "The zone in which `cron` is read.");
  form.add("yield_duration", o.yield_duration, "The first rest after an error.");
  form.add("penalty", o.penalty, "How long a penalized flow file is hidden, and the longest rest after errors.");
  form.add("exception_limit", o.exception_limit, "A flow file that has caused this many errors goes to `failure`.");
  form.add("keep_order", o.keep_order, "Whether several tasks keep the order. Record steps do by default.");
  form.add("order_key", o.order_key, "An attribute. Flow files that agree on it keep their order.");
}

void describe_retry(Form& form, RetryOptions& o) {
  form.add("limit", o.limit, "After this many retries it follows the relationship. By default there is no limit.");
  form.choice("back_off", o.back_off, {"penalize", "yield"}, "Whether others overtake it, or wait behind it.");
  form.add("max_wait", o.max_wait, "The wait doubles with each retry, up to this.");
}

void describe_provenance(Form& form, ProvenanceOptions& o) {
  form.choice("kind", o.kind, {"write_ahead", "encrypted_write_ahead", "persistent", "volatile_ring", "none"},
              "The repository that keeps the events.");
  form.add("indexed_attributes", o.indexed_attributes, "The attributes by which events are found quickly.");
  form.add("indexed_fields", o.indexed_fields, "The fields by which records are found quickly.");
  form.add("max_age", o.max_age, "Older events are given up.");
  form.add("max_size", o.max_size, "Beyond this, the oldest events are given up.");
  form.add("directories", o.directories, "Where the events are kept, if not in the state directory.");
  form.add("rollover_time", o.rollover_time, "A file of events is finished at this age.");
  form.add("rollover_size", o.rollover_size, "A file of events is finished at this size.");
  form.add("compress", o.compress, "Whether events are compressed.");
  form.add("always_sync", o.always_sync, "Syncs events as they arrive. A crash loses none either way.");
  form.add("index_threads", o.index_threads, "How many blocks of events are indexed at once.");
  form.add("journal_count", o.journal_count, "For `persistent`: how many journals take turns.");
  form.add("merge_threads", o.merge_threads, "For `persistent`: how many rollovers are merged at once.");
  form.add("max_events", o.max_events, "For `volatile_ring`: how many events it holds.");
  form.add("max_attribute_length", o.max_attribute_length, "Longer values are cut in answers.");
}

void describe_archive(Form& form, ArchiveOptions& o) {
  form.add("max_size", o.max_size, "The most that is kept. Zero keeps nothing.");
  form.add("max_age", o.max_age, "How long it is kept. Zero keeps nothing.");
}

void describe_encryption(Form& form, Encryption& o) {
  auto& key_file = form.variable<std::filesystem::path>();
  form.add("key_file", key_file, "One key on each line, as 64 hexadecimal digits. The last is used for new files.")
      .path(PathUse::content)
      .required();
  form.add("accept_unencrypted", o.accept_unencrypted, "Also reads files from before encryption was turned on.");
  form.then([&] {
    Encryption loaded = load_key_file(key_file);
    loaded.accept_unencrypted = o.accept_unencrypted;
    o = std::move(loaded);
  });
}

detail::RegisteredType port_type(Port port, std::string name, std::string summary) {
  return {detail::OptionSlot::Kind::processor, std::move(name), std::move(summary),
          [port](Form& /*form*/, std::any& made) { made = port; }};
}

}  // namespace

void describe_parameter(Form& form, ParameterKeys& keys) {
  form.add("default", keys.fallback, "The value if no other is found.").shorthand();
  form.add("env", keys.env, "The environment variable that holds the value.");
  form.add("file", keys.file, "The file that holds the value. A line end at its end is left out.");
  form.add("secret", keys.secret, "Whether only secret options may use it. With `env` or `file` this is the default.");
  form.add("description", keys.description, "What it is for. It is shown when the value is missing.");
}

void describe_target(Form& form, Target& target) {
  ConnectionOptions& o = target.options;
  form.add("step", target.step, "The step that the connection leads to.").required().shorthand();
  form.add("name", o.name, "Identifies the queue on disk.").by_default("SOURCE->DESTINATION");
  form.add("back_pressure_count", o.back_pressure_count, "At this many flow files, its source is held back.");
  form.add("back_pressure_size", o.back_pressure_size, "At this much content, its source is held back.");
  form.add("swap_threshold", o.swap_threshold, "Flow files beyond this many wait on disk.");
  form.add("expiration", o.expiration, "Drops a queued flow file this long after it was created. Zero is never.");
  form.add("prioritizers", o.prioritizers, "Order the queue: `oldest_first`, `newest_first` or `priority_attribute`.");
}

void describe_step(Form& form, StepKeys& keys) {
  form.add("terminate", keys.terminate, "The relationships whose data is dropped.");
  form.add("retry", keys.retry, "The relationships that mean that the input is to be tried again.", describe_retry);
  form.add("scheduling", keys.scheduling, "When the step runs, and on how many threads.", describe_scheduling);
}

void describe_flow(Form& form, FlowKeys& keys) {
  form.add("failures", keys.failures, "The step that takes every `failure` which is not routed otherwise.");
  form.add("engine", keys.engine, "The options of the engine that runs the flow.", describe_engine);
  form.add("rename", keys.rename, "The new names of steps, by their old ones. They keep their state and their queues.");
  form.add("redirect", keys.redirect, "For each connection that is gone, the one that takes what it still holds.");
  form.add("discard", keys.discard, "The connections that are gone, and whose data is dropped.");
  form.add("discard_state", keys.discard_state, "The steps that are gone, and whose state is dropped.");
}

void describe_engine(Form& form, EngineOptions& o) {
  form.add("directory", o.directory, "Holds all state. `millrace run --state` goes before it.");
  form.choice("durability", o.durability, {"synced", "written", "memory"},
              "Whether data survives a power cut, only a killed process, or neither.");
  form.add("max_threads", o.max_threads, "The threads that all steps share. Zero is one for each core.");
  form.add("memory_limit", o.memory_limit, "The budget for queued data and state. What does not fit waits on disk.");
  form.add("provenance", o.provenance, "The history of what happened to each record.", describe_provenance);
  form.add("archive", o.archive, "The content that is kept for replay once it has left the flow.", describe_archive);
  form.add("encryption", o.encryption, "Encrypts the state directory.", describe_encryption);
  form.add("back_pressure_count", o.back_pressure_count, "For connections that do not set their own.");
  form.add("back_pressure_size", o.back_pressure_size, "For connections that do not set their own.");
  form.add("swap_threshold", o.swap_threshold, "For connections that do not set their own.");
  form.add("fuse_steps", o.fuse_steps, "Neighbouring record steps share one reading of each record, and one commit.");
  form.add("variables", o.variables, "What an expression sees where there is no attribute of that name.");
  form.add("bored_yield", o.bored_yield, "How long a source that found nothing rests.");
  form.add("checkpoint_interval", o.checkpoint_interval, "The longest time between checkpoints.");
  form.add("disk_limit", o.disk_limit, "Near this much queued data on disk, sources are held back. Zero is no limit.");
  form.add("disk_reserve", o.disk_reserve, "The space that is left free on the disk.");
  form.add("segment_size", o.segment_size, "The size of the log's files.");
}

std::vector<const detail::RegisteredType*> types_of(const Registry& registry, detail::OptionSlot::Kind kind) {
  static const std::array ports{
      port_type(Port::inlet, "Inlet", "The way in for the program that has loaded the flow. It sends to `success`."),
      port_type(Port::outlet, "Outlet", "The way out to the program that has loaded the flow.")};
  std::vector<const detail::RegisteredType*> types;
  for (const detail::RegisteredType& type : detail::FlowsAccess::types(registry)) {
    if (type.kind == kind) types.push_back(&type);
  }
  for (const detail::RegisteredType& port : ports) {
    if (port.kind == kind) types.push_back(&port);
  }
  std::ranges::sort(types, {}, &detail::RegisteredType::name);
  return types;
}

}  // namespace millrace::flows
