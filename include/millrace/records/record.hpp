#pragma once

#include <millrace/errors.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace {

/// One record cannot be held or written. A record processor rejects that record, with what() as the reason, and goes
/// on with its neighbours.
class RecordError : public Error {
 public:
  using Error::Error;
};

struct Field;

/// A view of one value in a record. It owns nothing, like std::string_view, and lasts until the record that it came
/// from is cleared or read into again.
///
/// A number is kept as its text, so every digit of it reaches the output.
class Value {
 public:
  /// A number is an `integer` if it is written with neither a point nor an exponent, however large it is.
  enum class Kind : std::uint8_t { null, boolean, integer, real, string, array, record };

  constexpr Value() = default;

  static constexpr Value of_boolean(bool value) { return {Kind::boolean, value ? "true" : "false"}; }
  /// `text` must be valid UTF-8.
  static constexpr Value of_string(std::string_view text) { return {Kind::string, text}; }
  /// Nothing, unless `text` is a number as JSON spells it.
  static std::optional<Value> of_number(std::string_view text);
  static Value of_array(std::span<const Value> items) { return {Kind::array, items.data(), items.size()}; }
  /// The names must differ from each other.
  static Value of_record(std::span<const Field> fields);

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(size_and_kind_ & 0xFFU); }
  [[nodiscard]] bool is_null() const { return kind() == Kind::null; }
  [[nodiscard]] bool is_number() const { return kind() == Kind::integer || kind() == Kind::real; }
  [[nodiscard]] bool is_string() const { return kind() == Kind::string; }

  /// A string's characters, or the spelling of a number or boolean. Empty for every other kind.
  [[nodiscard]] std::string_view text() const {
    return kind() < Kind::array ? std::string_view{static_cast<const char*>(data_), size()} : std::string_view{};
  }

  /// Each gives nothing if the value is of another kind or does not fit. real() takes any number.
  [[nodiscard]] std::optional<bool> boolean() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::optional<double> real() const;

  /// Each is empty if the value is of another kind.
  [[nodiscard]] std::span<const Value> items() const;
  [[nodiscard]] std::span<const Field> fields() const;

  /// The field of that name, or nullptr. A name is plain text: `a.b` is no path.
  [[nodiscard]] const Value* find(std::string_view name) const;
  /// The field of that name, or null, so that look-ups chain: `record["user"]["id"]`.
  Value operator[](std::string_view name) const;

 private:
  constexpr Value(Kind kind, std::string_view text) : Value(kind, text.data(), text.size()) {}
  constexpr Value(Kind kind, const void* data, std::size_t size)
      : data_(data), size_and_kind_(std::uint64_t{size} << 8U | static_cast<std::uint8_t>(kind)) {}

  [[nodiscard]] std::size_t size() const { return size_and_kind_ >> 8U; }

  const void* data_ = nullptr;
  // One word, because copying what was just stored in smaller parts stalls the processor.
  std::uint64_t size_and_kind_ = 0;
};

struct Field {
  std::string_view name;
  Value value;
};

namespace detail {

/// Stands in for a vector, whose push_back GCC does not inline, at the cost of a call for each field.
class FieldList {
 public:
  FieldList() = default;
  FieldList(FieldList&& other) noexcept { *this = std::move(other); }
  FieldList& operator=(FieldList&& other) noexcept {
    places_.swap(other.places_);
    std::swap(size_, other.size_);
    return *this;
  }

  [[gnu::always_inline]] void add(std::string_view name, Value value) {
    if (size_ == places_.size()) places_.resize(2 * size_ + 8);
    // Copying a whole Field that was just stored in parts would stall on those stores.
    Field& added = places_[size_++];
    added.name = {name.data(), name.size()};
    added.value = value;
  }

  /// Places that are added hold whatever they held last.
  void resize(std::size_t size) {
    if (size > places_.size()) places_.resize(size);
    size_ = size;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<Field> fields() { return {places_.data(), size_}; }
  [[nodiscard]] std::span<const Field> fields() const { return {places_.data(), size_}; }

 private:
  std::vector<Field> places_;
  std::size_t size_ = 0;
};

}  // namespace detail

/// Fields in order, each name once. A reader fills one Record again and again with views of its input, and so
/// allocates nothing; a copy of a Record owns all that it holds, and may be kept.
class Record {
 public:
  Record();
  Record(const Record& other);
  Record(Record&& other) noexcept;
  Record& operator=(Record other) noexcept;
  ~Record();

  [[nodiscard]] std::span<const Field> fields() const { return list_.fields(); }
  [[nodiscard]] Value value() const { return Value::of_record(fields()); }
  [[nodiscard]] const Value* find(std::string_view name) const { return value().find(name); }
  Value operator[](std::string_view name) const { return value()[name]; }

  /// Replaces the field of that name, or adds it at the end. Copies both name and value, so either may be a
  /// temporary. Throws RecordError for what JSON cannot hold: text that is not UTF-8, NaN, an infinity.
  void set(std::string_view name, Value value);
  void set(std::string_view name, std::string_view text) { set(name, Value::of_string(text)); }
  void set(std::string_view name, std::floating_point auto number) { put(name, keep_real(number)); }
  template <std::integral Integer>
  void set(std::string_view name, Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      put(name, Value::of_boolean(number));
    } else {
      put(name, *Value::of_number(keep(std::to_string(number))));
    }
  }

  /// Says whether there was such a field.
  bool remove(std::string_view name);

  /// Drops every field and all that was kept.
  void clear();

  // For readers, which know that their views outlast the record's use. These check nothing.

  /// Adds a field whose name is not there yet.
  [[gnu::always_inline]] void append(Field field) { list_.add(field.name, field.value); }
  /// `fields` must not be a view of this record's own list.
  void assign(std::span<const Field> fields);

  /// Copies text, or one level of a list, to storage that lasts until clear().
  std::string_view keep(std::string_view text);
  std::span<const Value> keep(std::span<const Value> items);
  std::span<const Field> keep(std::span<const Field> fields);

 private:
  struct Storage;

  template <typename Element>
  Element* copy_of(std::span<const Element> elements);
  Value deep_copy(Value value);
  Value keep_real(double number);
  std::string_view keep_checked(std::string_view text);
  void put(std::string_view name, Value value);

  detail::FieldList list_;
  std::unique_ptr<Storage> storage_;
};

/// The value as compact JSON.
std::string to_json(Value value);
inline std::string to_json(const Record& record) { return to_json(record.value()); }

inline Value Value::of_record(std::span<const Field> fields) { return {Kind::record, fields.data(), fields.size()}; }

inline std::span<const Value> Value::items() const {
  if (kind() != Kind::array) return {};
  return {static_cast<const Value*>(data_), size()};
}

inline std::span<const Field> Value::fields() const {
  if (kind() != Kind::record) return {};
  return {static_cast<const Field*>(data_), size()};
}

inline const Value* Value::find(std::string_view name) const {
  for (const Field& field : fields()) {
    if (field.name == name) return &field.value;
  }
  return nullptr;
}

inline Value Value::operator[](std::string_view name) const {
  const Value* found = find(name);
  return found != nullptr ? *found : Value{};
}

}  // namespace millrace
