// The JSON Schema for editors. It accepts every file that loads, and catches the slips that need no processor to find.

#include <millrace/flows/reference.hpp>

#include "flows/model/sections.hpp"
#include "flows/reference/outline.hpp"

#include <rapidjson/prettywriter.h>

#include <algorithm>

namespace millrace {
namespace {

class SchemaWriter {
 public:
  explicit SchemaWriter(const Registry& registry) : registry_(registry) { json_.SetIndent(' ', 1); }

  std::string write() && {
    object([&] {
      member("$schema", "http://json-schema.org/draft-07/schema#");
      member("title", "A millrace flow");
      closed_map(flows::flow_outline().members, [&] {
        object("parameters",
               [&] { map_of([&] { any_of({[&] { type("null"); }, [&] { value(flows::parameter_outline()); }}); }); });
        object("steps", [&] { map_of([&] { reference("processor"); }); });
      });
      object("definitions", [&] { definitions(); });
    });
    return std::string{text_.GetString()} + '\n';
  }

 private:
  using Kind = detail::OptionSlot::Kind;
  using Outline = flows::Outline;
  using Part = std::function<void()>;

  void definitions() {
    object("parameter", [&] {
      type("string");
      member("pattern", "#\\{");
    });
    object("targets", [&] { value({.kind = Kind::list, .members = {flows::connection_outline()}}); });
    object("to", [&] {
      member("description", "The next step, a list of them, or a map of those by relationship.");
      any_of({[&] { reference("targets"); }, [&] { map_of([&] { reference("targets"); }); }});
    });
    for (const Outline& key : step_keys_) object(key.name, [&] { option(key); });
    object("processor", [&] { types(Kind::processor); });
    object("reader", [&] { types(Kind::reader); });
    object("writer", [&] { types(Kind::writer); });
  }

  /// The name of a type, or a map that has it under `type`, with that type's options.
  void types(Kind kind) {
    std::vector<Outline> all;
    Outline name{.kind = Kind::choice};
    for (const detail::RegisteredType* one : flows::types_of(registry_, kind)) {
      name.choices.push_back(all.emplace_back(flows::outline_of(*one)).name);
    }
    const auto with_options = [&] {
      type("object");
      texts("required", {"type"});
      object("properties", [&] { object("type", [&] { value(name); }); });
      array("allOf", [&] {
        for (const Outline& one : all) object([&] { options_if_chosen(one, kind == Kind::processor); });
      });
    };
    any_of({[&] { value(name); }, with_options});
  }

  void options_if_chosen(const Outline& chosen, bool is_step) {
    object("if", [&] { object("properties", [&] { object("type", [&] { member("const", chosen.name); }); }); });
    object("then", [&] {
      closed_map(chosen.members, [&] {
        object("type", [&] { member("description", chosen.help); });
        if (!is_step) return;
        object("to", [&] { reference("to"); });
        for (const Outline& key : step_keys_) object(key.name, [&] { reference(key.name); });
      });
    });
  }

  void closed_map(const std::vector<Outline>& options, const Part& further_properties) {
    std::vector<std::string> required;
    type("object");
    object("properties", [&] {
      further_properties();
      for (const Outline& one : options) {
        object(one.name, [&] { option(one); });
        if (one.is_required) required.push_back(one.name);
      }
    });
    if (!required.empty()) texts("required", required);
    string("additionalProperties");
    json_.Bool(false);
  }

  void option(const Outline& one) {
    member("description", one.default_text.empty() ? one.help : one.help + " Default: " + one.default_text);
    array("allOf", [&] { object([&] { value(one); }); });
  }

  void value(const Outline& one) {
    const auto or_parameter = [&](const Part& plain) { any_of({plain, [&] { reference("parameter"); }}); };
    const auto element = [&] { value(one.members.front()); };
    switch (one.kind) {
      case Kind::flag:
        return or_parameter([&] { type("boolean"); });
      case Kind::integer:
        return or_parameter([&] { type("integer"); });
      case Kind::number:
        return or_parameter([&] { type("number"); });
      case Kind::choice:
        return or_parameter([&] { texts("enum", one.choices); });
      case Kind::processor:
        return reference("processor");
      case Kind::reader:
        return reference("reader");
      case Kind::writer:
        return reference("writer");
      case Kind::list:
        return any_of({element, [&] {
                         type("array");
                         object("items", element);
                       }});
      case Kind::map:
        return map_of(element);
      case Kind::group: {
        const auto whole = [&] { closed_map(one.members, [] {}); };
        const auto shorthand = std::ranges::find_if(one.members, &Outline::is_shorthand);
        return shorthand == one.members.end() ? whole() : any_of({[&] { value(*shorthand); }, whole});
      }
      default:
        // An editor takes 007 for a number, but here it is text.
        return texts("type", {"string", "number", "boolean"});
    }
  }

  void map_of(const Part& element) {
    type("object");
    object("additionalProperties", element);
  }
  void any_of(std::initializer_list<Part> parts) {
    array("anyOf", [&] {
      for (const Part& part : parts) object(part);
    });
  }
  void type(const std::string& name) { member("type", name); }
  void reference(const std::string& name) { member("$ref", "#/definitions/" + name); }

  void string(const std::string& text) { json_.String(text.data(), static_cast<rapidjson::SizeType>(text.size())); }
  void member(const std::string& key, const std::string& text) {
    string(key);
    string(text);
  }
  void texts(const std::string& key, const std::vector<std::string>& all) {
    array(key, [&] {
      for (const std::string& text : all) string(text);
    });
  }
  void array(const std::string& key, const Part& items) {
    string(key);
    json_.StartArray();
    items();
    json_.EndArray();
  }
  void object(const std::string& key, const Part& members) {
    string(key);
    object(members);
  }
  void object(const Part& members) {
    json_.StartObject();
    members();
    json_.EndObject();
  }

  const Registry& registry_;
  const std::vector<Outline> step_keys_ = flows::step_outline().members;
  rapidjson::StringBuffer text_;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> json_{text_};
};

}  // namespace

std::string flow_json_schema(const Registry& registry) { return SchemaWriter{registry}.write(); }

}  // namespace millrace
