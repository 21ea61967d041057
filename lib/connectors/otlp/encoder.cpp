#include "connectors/otlp/encoder.hpp"

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "connectors/otlp/fields.hpp"

#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>
#include <cctype>

namespace millrace::otlp {

enum Encoder::Role : std::uint8_t {
  time,
  observed_time,
  severity,
  severity_number,
  body,
  trace_id,
  span_id,
  flags,
  event_name,
  attributes,
  resource,
  scope,
  in_resource,
};

struct Encoder::Parts {
  [[nodiscard]] Value operator[](Role role) const { return fields[role] != nullptr ? fields[role]->value : Value{}; }

  std::array<const Field*, in_resource> fields{};
  std::array<std::size_t, in_resource> ranks{};
  /// Of the first two roles.
  std::array<Timestamp, 2> times{};
};

namespace {

using protozero::pbf_writer;

/// A count of seconds that is taken for milliseconds lies before this, and stays an attribute.
constexpr Timestamp first_likely_time{std::chrono::seconds{100'000'000}};

void put_text(pbf_writer& writer, field::Number number, std::string_view text) {
  writer.add_string(number, text.data(), text.size());
}

/// protozero leaves out a message that stays empty, which would shift an array's items.
template <class Fill>
void put_message(pbf_writer& writer, field::Number number, bool is_empty, Fill fill) {
  if (is_empty) return put_text(writer, number, "");
  pbf_writer message{writer, number};
  fill(message);
}

void put_pair(pbf_writer& writer, field::Number number, std::string_view key, Value value);

void put_value(pbf_writer& writer, field::Number number, Value value) {
  put_message(writer, number, value.is_null(), [&](pbf_writer& any) {
    if (value.kind() == Value::Kind::array) {
      put_message(any, field::value::array, value.items().empty(), [&](pbf_writer& list) {
        for (const Value item : value.items()) put_value(list, field::list::items, item);
      });
    } else if (value.kind() == Value::Kind::record) {
      put_message(any, field::value::pairs, value.fields().empty(), [&](pbf_writer& list) {
        for (const Field& inner : value.fields()) put_pair(list, field::list::items, inner.name, inner.value);
      });
    } else if (const Maybe<bool> truth = value.boolean()) {
      any.add_bool(field::value::boolean, *truth);
    } else if (const Maybe<std::int64_t> whole = value.integer()) {
      any.add_int64(field::value::integer, *whole);
    } else if (const Maybe<double> real = value.kind() == Value::Kind::real ? value.real() : std::nullopt) {
      any.add_double(field::value::real, *real);
    } else {
      // Also a number that would lose digits.
      put_text(any, field::value::string, value.text());
    }
  });
}

void put_pair(pbf_writer& writer, field::Number number, std::string_view key, Value value) {
  pbf_writer pair{writer, number};
  put_text(pair, field::pair::key, key);
  put_value(pair, field::pair::value, value);
}

/// Most pairs are a short name with a short text or an integer, so every length in them takes one byte. This appends
/// such a pair to a message that is being written, in one piece. False for any other pair.
bool append_short_pair(std::string& message, field::Number number, std::string_view key, Value value) {
  constexpr std::size_t framing = 8;
  constexpr std::size_t longest = 0x80;
  std::string_view payload = value.text();
  if (key.size() + payload.size() + protozero::max_varint_length + framing > longest) return false;
  std::array<char, protozero::max_varint_length> varint{};
  if (!value.is_string()) {
    const Maybe<std::int64_t> whole = value.integer();
    if (!whole) return false;
    const int size = protozero::add_varint_to_buffer(varint.data(), static_cast<std::uint64_t>(*whole));
    payload = {varint.data(), static_cast<std::size_t>(size)};
  }

  std::array<char, longest> pair;
  char* end = pair.data();
  const auto begin_field = [&](field::Number inner, std::size_t size) {
    *end++ = static_cast<char>(inner << 3U | 2U);
    *end++ = static_cast<char>(size);
  };
  const std::size_t value_size = payload.size() + (value.is_string() ? 2 : 1);
  begin_field(number, key.size() + value_size + 4);
  begin_field(field::pair::key, key.size());
  end += key.copy(end, key.size());
  begin_field(field::pair::value, value_size);
  if (value.is_string()) {
    begin_field(field::value::string, payload.size());
  } else {
    *end++ = static_cast<char>(field::value::integer << 3U);
  }
  end += payload.copy(end, payload.size());
  message.append(pair.data(), static_cast<std::size_t>(end - pair.data()));
  return true;
}

std::int32_t number_of_severity(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::int32_t>, 15> levels{{{"info", 9},
                                                                              {"error", 17},
                                                                              {"warn", 13},
                                                                              {"debug", 5},
                                                                              {"warning", 13},
                                                                              {"trace", 1},
                                                                              {"fatal", 21},
                                                                              {"notice", 10},
                                                                              {"err", 17},
                                                                              {"crit", 18},
                                                                              {"alert", 19},
                                                                              {"critical", 21},
                                                                              {"emerg", 21},
                                                                              {"emergency", 21},
                                                                              {"panic", 21}}};
  for (const auto& [name, number] : levels) {
    if (detail::equal_in_any_case(text, name)) return number;
  }
  return 0;
}

bool is_hex(Value value, std::size_t bytes) {
  const auto is_digit = [](unsigned char c) { return std::isxdigit(c) != 0; };
  return value.is_string() && value.text().size() == 2 * bytes && std::ranges::all_of(value.text(), is_digit);
}

void put_hex(pbf_writer& writer, field::Number number, std::string_view digits) {
  std::array<char, 16> bytes{};
  for (std::size_t at = 0; 2 * at < digits.size(); ++at) {
    bytes.at(at) = static_cast<char>(detail::leading_hex<std::uint8_t>(digits.substr(2 * at)).value_or(0));
  }
  put_text(writer, number, {bytes.data(), digits.size() / 2});
}

bool is_scope(Value value) {
  const auto is_known = [](const Field& inner) {
    if (inner.name == "attributes") return inner.value.kind() == Value::Kind::record;
    return (inner.name == "name" || inner.name == "version") && inner.value.is_string();
  };
  return value.kind() == Value::Kind::record && std::ranges::all_of(value.fields(), is_known);
}

}  // namespace

Encoder::Encoder(const PutOTLP::Options& options) : options_(options) {
  const auto know = [&](Role role, const std::string& chosen, std::initializer_list<const char*> usual) {
    if (!chosen.empty()) return void(meanings_.insert_or_assign(chosen, Meaning{role}));
    std::size_t rank = 0;
    for (const char* name : usual) meanings_.try_emplace(name, Meaning{role, rank++});
  };
  know(time, options.time_field, {"time", "timestamp", "@timestamp", "ts"});
  know(severity, options.severity_field, {"severity", "level"});
  know(body, options.body_field, {"body", "message", "msg"});
  for (const auto& [role, name] : {std::pair{observed_time, "observed_time"},
                                   {severity_number, "severity_number"},
                                   {trace_id, "trace_id"},
                                   {span_id, "span_id"},
                                   {flags, "trace_flags"},
                                   {event_name, "event_name"},
                                   {attributes, "attributes"},
                                   {resource, "resource"},
                                   {scope, "scope"}}) {
    know(role, "", {name});
  }
  for (const auto& [attribute, name] : options.resource_fields) know(in_resource, name, {});
}

const Encoder::Meaning* Encoder::meaning_of(std::string_view name, std::size_t place) {
  if (place < recent_.size() && detail::is_same_name(recent_[place].first, name)) return recent_[place].second;
  recent_.resize(std::max(recent_.size(), place + 1));
  const auto found = meanings_.find(name);
  recent_[place] = {std::string{name}, found == meanings_.end() ? nullptr : &found->second};
  return recent_[place].second;
}

bool Encoder::can_play(Role role, Value value, Parts& parts) const {
  switch (role) {
    case time:
    case observed_time: {
      const std::optional<Timestamp> moment = time_in(value, options_.time_unit);
      if (!moment || *moment < (Value::of_number(value.text()) ? first_likely_time : Timestamp{Duration{1}}))
        return false;
      parts.times.at(role) = *moment;
      return true;
    }
    case severity:
    case event_name:
      return value.is_string();
    case severity_number:
      return value.integer() >= 1 && value.integer() <= 24;
    case flags:
      return value.integer() >= 0 && value.integer() <= UINT32_MAX;
    case trace_id:
      return is_hex(value, 16);
    case span_id:
      return is_hex(value, 8);
    case attributes:
    case resource:
      return value.kind() == Value::Kind::record;
    case scope:
      return is_scope(value);
    default:
      return !value.is_null();
  }
}

std::string& Encoder::logs_for(const Record& record, const Parts& parts) {
  const bool has_own_key = parts.fields[resource] != nullptr || parts.fields[scope] != nullptr;
  const bool is_usual = !has_own_key && options_.resource_fields.empty();
  if (is_usual && usual_logs_ != nullptr) return *usual_logs_;
  key_.first.clear();
  key_.second.clear();
  pbf_writer of_resource{key_.first};
  const Value own = parts[resource];
  const auto from_field = [&](std::string_view attribute) -> const Value* {
    if (options_.resource_fields.empty()) return nullptr;
    const auto named = options_.resource_fields.find(std::string{attribute});
    return named == options_.resource_fields.end() ? nullptr : record.find(named->second);
  };
  for (const auto& [attribute, name] : options_.resource_fields) {
    if (const Value* value = record.find(name)) put_pair(of_resource, field::resource::attributes, attribute, *value);
  }
  for (const Field& inner : own.fields()) {
    if (from_field(inner.name) == nullptr) put_pair(of_resource, field::resource::attributes, inner.name, inner.value);
  }
  for (const auto& [attribute, text] : options_.resource) {
    if (own.find(attribute) != nullptr || from_field(attribute) != nullptr) continue;
    put_pair(of_resource, field::resource::attributes, attribute, Value::of_string(text));
  }

  if (const Value given = parts[scope]; !given.is_null()) {
    pbf_writer of_scope{key_.second};
    put_text(of_scope, field::scope::name, given["name"].text());
    put_text(of_scope, field::scope::version, given["version"].text());
    for (const Field& inner : given["attributes"].fields())
      put_pair(of_scope, field::scope::attributes, inner.name, inner.value);
  }
  std::string& logs = logs_[key_];
  if (is_usual) usual_logs_ = &logs;
  return logs;
}

void Encoder::add(const Record& record, Timestamp now) {
  const std::span<const Field> fields = record.fields();
  Parts parts;
  for (std::size_t place = 0; place < fields.size(); ++place) {
    const Meaning* const meaning = meaning_of(fields[place].name, place);
    if (meaning == nullptr || meaning->role == in_resource) continue;
    const Role role = meaning->role;
    const bool is_taken = parts.fields.at(role) != nullptr && parts.ranks.at(role) < meaning->rank;
    if (is_taken || !can_play(role, fields[place].value, parts)) continue;
    parts.fields.at(role) = &fields[place];
    parts.ranks.at(role) = meaning->rank;
  }
  const auto is_attribute = [&](std::size_t place) {
    const Meaning* const meaning = recent_[place].second;
    return meaning == nullptr || (meaning->role != in_resource && parts.fields.at(meaning->role) != &fields[place]);
  };
  // Names must differ, so on a clash the object stays one attribute.
  for (std::size_t place = 0; parts.fields[attributes] != nullptr && place < fields.size(); ++place) {
    if (is_attribute(place) && parts[attributes].find(fields[place].name) != nullptr)
      parts.fields[attributes] = nullptr;
  }

  std::string& encoded = logs_for(record, parts);
  pbf_writer logs{encoded};
  pbf_writer log{logs, field::scope_logs::logs};
  if (parts.fields[time] != nullptr) log.add_fixed64(field::log::time, parts.times[time].time_since_epoch().count());
  const Timestamp observed = parts.fields[observed_time] != nullptr ? parts.times[observed_time] : now;
  log.add_fixed64(field::log::observed_time, observed.time_since_epoch().count());
  const std::string_view level = parts[severity].text();
  const auto rank = parts.fields[severity_number] != nullptr
                        ? static_cast<std::int32_t>(*parts[severity_number].integer())
                        : number_of_severity(level);
  if (rank != 0) log.add_enum(field::log::severity_number, rank);
  if (!level.empty()) put_text(log, field::log::severity, level);
  if (parts.fields[body] != nullptr) put_value(log, field::log::body, parts[body]);
  if (parts.fields[trace_id] != nullptr) put_hex(log, field::log::trace_id, parts[trace_id].text());
  if (parts.fields[span_id] != nullptr) put_hex(log, field::log::span_id, parts[span_id].text());
  if (parts.fields[flags] != nullptr)
    log.add_fixed32(field::log::flags, static_cast<std::uint32_t>(*parts[flags].integer()));
  if (parts.fields[event_name] != nullptr) put_text(log, field::log::event_name, parts[event_name].text());
  const auto put_attribute = [&](const Field& one) {
    if (append_short_pair(encoded, field::log::attributes, one.name, one.value)) return;
    put_pair(log, field::log::attributes, one.name, one.value);
  };
  for (const Field& inner : parts[attributes].fields()) put_attribute(inner);
  for (std::size_t place = 0; place < fields.size(); ++place) {
    if (is_attribute(place)) put_attribute(fields[place]);
  }
}

std::string_view Encoder::finish() {
  body_.clear();
  usual_logs_ = nullptr;
  std::erase_if(logs_, [](const auto& entry) { return entry.second.empty(); });
  for (auto& [key, logs] : logs_) {
    std::string scope_part;
    pbf_writer of_scope{scope_part};
    put_text(of_scope, field::scope_logs::scope, key.second);
    pbf_writer request{body_};
    pbf_writer resource_logs{request, field::request::resource_logs};
    put_text(resource_logs, field::resource_logs::resource, key.first);
    resource_logs.add_bytes_vectored(field::resource_logs::scope_logs, scope_part, logs);
    logs.clear();
    if (logs_.size() > 1) logs.shrink_to_fit();
  }
  return body_;
}

}  // namespace millrace::otlp
