#include "model/item_codec.hpp"

#include "base/ticks.hpp"
#include "model/attribute_access.hpp"

#include <millrace/relationship.hpp>

namespace millrace::detail {
namespace {

enum Flag : std::uint8_t {
  new_times = 1,
  has_content = 2,
  has_table = 4,
  new_attributes = 8,
  is_penalized = 16,
  is_unstored = 32,
  is_piece = 64,
};

/// Any other reference to a layer is its index plus `first_known`.
enum LayerReference : std::uint8_t { no_layer = 0, layer_follows = 1, first_known = 2 };

}  // namespace

void ItemEncoder::add(const Item& item, std::uint64_t sequence) {
  char* const start = out_.room(1 + 12 * longest_varint);
  char* out = put_delta(put_delta(start + 1, format_as(item.id), cursor_.id), sequence, cursor_.sequence);
  unsigned flags = item.stored ? 0 : is_unstored;
  if (ticks_of(item.entered) != cursor_.entered || ticks_of(item.lineage_start) != cursor_.lineage_start) {
    flags |= new_times;
    out = put_delta(out, ticks_of(item.entered), cursor_.entered);
    out = put_delta(out, ticks_of(item.lineage_start), cursor_.lineage_start);
  }
  if (item.content.address.size > 0) {
    flags |= has_content;
    out = cursor_.addresses.put(out, item.content.address);
  }
  if (item.table.address.size > 0) {
    flags |= has_table;
    out = cursor_.addresses.put(out, item.table.address);
  }
  if (item.penalized_until != Duration::zero()) {
    flags |= is_penalized;
    out = put_varint(out, ticks_of(item.penalized_until));
  }
  if (item.is_piece()) {
    flags |= is_piece;
    out = put_varint(out, item.bundle_sequence);
  }
  const AttributeLayer* layer = AttributeAccess::top(item.attributes).get();
  *start = static_cast<char>(layer == last_layer_ ? flags : flags | new_attributes);
  out_.advance_to(out);
  if (layer != last_layer_) add_layer(layer);
  last_layer_ = layer;
}

void ItemEncoder::add_layer(const AttributeLayer* layer) {
  if (layer == nullptr) return out_.varint(no_layer);
  if (const auto number = layers_.find(*layer)) return out_.varint(first_known + *number);
  out_.varint(layer_follows);
  add_layer(layer->base.get());
  out_.string(layer->bytes());
  layers_.add(*layer);
}

Item ItemDecoder::next() {
  Item item;
  read(item);
  return item;
}

void ItemDecoder::read(Item& item) {
  const std::uint8_t flags = in_.byte();
  const auto has = [flags](Flag flag) { return (flags & flag) != 0; };
  item.id = FlowFileId{in_.delta(cursor_.id)};
  item.sequence = in_.delta(cursor_.sequence);
  if (has(new_times)) {
    in_.delta(cursor_.entered);
    in_.delta(cursor_.lineage_start);
  }
  item.entered = time_from_ticks(cursor_.entered);
  item.lineage_start = time_from_ticks(cursor_.lineage_start);
  if (has(has_content)) cursor_.addresses.read(in_, item.content.address);
  if (has(has_table)) cursor_.addresses.read(in_, item.table.address);
  if (has(is_penalized)) item.penalized_until = duration_from_ticks(in_.varint());
  if (has(is_piece)) item.bundle_sequence = in_.varint();
  if (has(new_attributes)) last_attributes_ = AttributeAccess::from(read_layer(true));
  item.attributes = last_attributes_;
  item.stored = !has(is_unstored);
  item.records = stated_records(item);
  item.rejected = item.attributes.find(reason_attribute).has_value();
}

Shared<const AttributeLayer> ItemDecoder::read_layer(bool may_have_base) {
  const std::uint64_t reference = in_.varint();
  if (reference == no_layer) return {};
  if (reference != layer_follows) {
    if (reference - first_known >= layers_.size()) throw_malformed();
    const Shared<const AttributeLayer>& layer = layers_[reference - first_known];
    if (layer->base && !may_have_base) throw_malformed();
    return layer;
  }
  Shared<const AttributeLayer> base;
  if (may_have_base) {
    base = read_layer(false);
  } else if (in_.varint() != no_layer) {
    throw_malformed();
  }
  return layers_.emplace_back(AttributeLayer::make(in_.string(), std::move(base)));
}

}  // namespace millrace::detail
