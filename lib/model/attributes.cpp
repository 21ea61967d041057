#include <millrace/attributes.hpp>

#include "base/encoding.hpp"

#include <millrace/errors.hpp>

#include <algorithm>
#include <new>

namespace millrace {
namespace {

using detail::AttributeLayer;
using detail::ByteReader;
using Layer = detail::Shared<const AttributeLayer>;

constexpr std::size_t size_limit = std::size_t{16} << 20U;

struct Entry {
  std::string_view name;
  /// Nothing hides the base's entry.
  std::optional<std::string_view> value;
};

[[gnu::always_inline]] inline Entry read_entry(ByteReader& reader) {
  Entry entry{reader.string(), std::nullopt};
  if (const std::uint64_t length = reader.varint(); length > 0) entry.value = reader.raw(length - 1);
  return entry;
}

/// Most entries have a value, and lengths of one byte each. This passes those of another name without decoding them.
[[gnu::always_inline]] inline std::string_view skip_others(std::string_view entries, std::string_view name) {
  const auto byte_at = [&](std::size_t place) -> std::size_t { return static_cast<std::uint8_t>(entries[place]); };
  while (!entries.empty()) {
    const std::size_t name_size = byte_at(0);
    if (name_size >= 0x80 || name_size + 1 >= entries.size()) break;
    if (name_size == name.size() && (name.empty() || entries[name_size] == name.back())) break;
    const std::size_t value_size = byte_at(name_size + 1) - 1;
    if (value_size >= 0x7F || name_size + value_size + 2 > entries.size()) break;
    entries.remove_prefix(name_size + value_size + 2);
  }
  return entries;
}

std::size_t varint_size(std::size_t value) { return (std::bit_width(value | 1U) + 6U) / 7U; }

std::size_t entry_size(const Entry& entry) {
  const std::size_t value = entry.value ? varint_size(entry.value->size() + 1) + entry.value->size() : 1;
  return varint_size(entry.name.size()) + entry.name.size() + value;
}

char* put_entry(char* out, const Entry& entry) {
  out = detail::put_string(out, entry.name);
  if (!entry.value) return detail::put_varint(out, 0);
  return detail::put_raw(detail::put_varint(out, entry.value->size() + 1), *entry.value);
}

AttributeLayer* allocate(std::size_t capacity, Layer base) {
  auto* layer = new (::operator new(sizeof(AttributeLayer) + capacity)) AttributeLayer;
  layer->base = std::move(base);
  return layer;
}

/// The base stays shared, and only the overlay is written anew. `change(i)` is the i-th of `count` entries.
template <class Change>
Layer apply(const Layer& top, std::size_t count, Change change) {
  const bool overlaid = top && top->base;
  const auto changed_from = [&](std::size_t first, std::string_view name) {
    while (first < count && change(first).name != name) ++first;
    return first < count;
  };
  const auto for_each_entry = [&](auto visit) {
    for (ByteReader old{overlaid ? top->bytes() : std::string_view{}}; !old.done();) {
      if (const Entry entry = read_entry(old); !changed_from(0, entry.name)) visit(entry);
    }
    for (std::size_t index = 0; index < count; ++index) {
      if (const Entry entry = change(index); !changed_from(index + 1, entry.name)) visit(entry);
    }
  };

  const Layer& base = overlaid ? top->base : top;
  std::size_t size = 0;
  for_each_entry([&](const Entry& entry) { size += entry_size(entry); });
  if (size + (base ? base->size : 0) > size_limit) {
    throw UsageError("a flow file's attributes may take 16 MiB at most; put large values in its content");
  }
  AttributeLayer* layer = allocate(size, base);
  layer->size = static_cast<std::uint32_t>(size);
  char* out = reinterpret_cast<char*>(layer + 1);
  for_each_entry([&](const Entry& entry) { out = put_entry(out, entry); });
  return Layer::adopt(layer);
}

}  // namespace

Layer AttributeLayer::make(std::string_view bytes, Layer base) {
  AttributeLayer* layer = allocate(bytes.size(), std::move(base));
  layer->size = static_cast<std::uint32_t>(bytes.size());
  put_raw(reinterpret_cast<char*>(layer + 1), bytes);
  return Layer::adopt(layer);
}

void AttributeLayer::dispose(const AttributeLayer* layer) noexcept {
  layer->~AttributeLayer();
  ::operator delete(const_cast<AttributeLayer*>(layer));
}

Attributes::Attributes(std::initializer_list<Attribute> attributes)
    : Attributes(std::span{attributes.begin(), attributes.size()}) {}

Attributes::Attributes(std::span<const Attribute> attributes) : Attributes(Attributes{}.with(attributes)) {}

Attributes::Attributes(const std::map<std::string, std::string>& attributes) {
  std::vector<Attribute> views;
  views.reserve(attributes.size());
  for (const auto& [name, value] : attributes) views.push_back({name, value});
  *this = with(views);
}

std::optional<std::string_view> Attributes::find(std::string_view name) const {
  for (const AttributeLayer* layer = top_.get(); layer != nullptr; layer = layer->base.get()) {
    for (ByteReader reader{skip_others(layer->bytes(), name)}; !reader.done();) {
      if (const Entry entry = read_entry(reader); entry.name == name) return entry.value;
    }
  }
  return std::nullopt;
}

std::vector<Attribute> Attributes::list() const {
  std::vector<Entry> entries;
  for (const AttributeLayer* layer = top_.get(); layer != nullptr; layer = layer->base.get()) {
    for (ByteReader reader{layer->bytes()}; !reader.done();) entries.push_back(read_entry(reader));
  }
  // Stable, so that the overlay's entry comes first among equal names.
  std::ranges::stable_sort(entries, {}, &Entry::name);
  std::vector<Attribute> attributes;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const Entry& entry = entries[index];
    if (entry.value && (index == 0 || entries[index - 1].name != entry.name)) {
      attributes.push_back({entry.name, *entry.value});
    }
  }
  return attributes;
}

Attributes Attributes::with(std::span<const Attribute> changes) const {
  if (changes.empty()) return *this;
  Attributes changed;
  changed.top_ =
      apply(top_, changes.size(), [&](std::size_t index) { return Entry{changes[index].name, changes[index].value}; });
  return changed;
}

Attributes Attributes::without(std::string_view name) const {
  if (!find(name)) return *this;
  Attributes changed;
  changed.top_ = apply(top_, 1, [&](std::size_t /*index*/) { return Entry{name, std::nullopt}; });
  return changed;
}

bool operator==(const Attributes& left, const Attributes& right) {
  return left.top_ == right.top_ || left.list() == right.list();
}

}  // namespace millrace
