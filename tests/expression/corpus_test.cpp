// Expressions and record paths beside NiFi's own answers.

#include <millrace/records.hpp>
#include <millrace/template.hpp>

#include "support/catch.hpp"
#include "support/corpus.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

namespace {

namespace mr = millrace;

bool is_as_expected(mr::Value value, mr::Value expected) {
  if (value.is_temporal()) return value.text() == expected["$date"].text();
  if (const std::optional<std::string> bytes = value.bytes()) {
    std::string hex;
    for (const unsigned char byte : *bytes) hex += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    return hex == expected["$bytes"].text();
  }
  if (value.kind() != expected.kind() || value.fields().size() != expected.fields().size()) return false;
  const auto has_field = [&](const mr::Field& field) { return is_as_expected(field.value, expected[field.name]); };
  return (value.is_number() ? value == expected : value.text() == expected.text()) &&
         std::ranges::equal(value.items(), expected.items(), is_as_expected) &&
         std::ranges::all_of(value.fields(), has_field);
}

/// An error in the place of NiFi's value is allowed in one case of fifty. Another value never is.
void compare_with_nifi(const std::string& name, mr::Value (*answer)(mr::Value question, mr::Record& storage)) {
  if (corpus_is_absent()) return;
  std::ifstream file{corpus() / "nifi-expressions" / name};
  REQUIRE(file);
  std::size_t cases = 0;
  std::size_t refused = 0;
  for (std::string line; std::getline(file, line); ++cases) {
    mr::Record storage;
    const mr::Value question = mr::parse_json(line, storage);
    try {
      const mr::Value value = answer(question, storage);
      INFO(line << "\ngives " << to_json(value));
      CHECK(is_as_expected(value, question["expected"]));
    } catch (const mr::Error&) {
      if (question["error"].is_null()) ++refused;
    }
  }
  CHECK(cases > 0);
  CHECK(50 * refused <= cases);
}

}  // namespace

TEST_CASE("expressions give NiFi's answers") {
  compare_with_nifi("expressions.jsonl", [](mr::Value question, mr::Record& storage) {
    std::map<std::string, std::string> attributes;
    for (const auto& [name, value] : question["attributes"].fields()) attributes.emplace(name, value.text());
    const mr::AttributeScope scope{mr::Attributes{attributes}};
    return mr::Value::of_string(storage.keep(mr::Template{question["expression"].text()}.expand(scope)));
  });
}

TEST_CASE("record paths give NiFi's answers") {
  compare_with_nifi("record-paths.jsonl", [](mr::Value question, mr::Record& storage) {
    storage.assign(question["record"].fields());
    const std::vector<mr::Value> values = mr::RecordPath{question["path"].text()}.select(storage);
    return mr::Value::of_array(storage.keep(values));
  });
}
