#include "records/grok.hpp"

#include "records/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace millrace::detail {
namespace {

// The names are the ones that grok users know.
constexpr std::pair<std::string_view, std::string_view> built_in[] = {
    {"DATA", ".*?"},
    {"GREEDYDATA", ".*"},
    {"SPACE", R"(\s*)"},
    {"NOTSPACE", R"(\S+)"},
    {"WORD", R"([\p{L}\p{M}\p{N}_]+)"},
    {"QUOTEDSTRING", R"("(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')"},
    {"QS", "%{QUOTEDSTRING}"},
    {"UUID", "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"},

    {"INT", R"([-+]?\d+)"},
    {"NONNEGINT", R"(\d+)"},
    {"POSINT", R"([1-9]\d*)"},
    {"BASE10NUM", R"([-+]?(?:\d+(?:\.\d+)?|\.\d+))"},
    {"NUMBER", R"(%{BASE10NUM}(?:[eE][-+]?\d+)?)"},
    {"BASE16NUM", "[-+]?(?:0[xX])?[[:xdigit:]]+"},

    {"USERNAME", R"([\w.-]+)"},
    {"USER", "%{USERNAME}"},
    {"EMAILADDRESS", R"([\w.!#$%&'*+/=?^`{|}~-]+@%{HOSTNAME})"},
    {"MAC", R"([[:xdigit:]]{2}(?:[:-][[:xdigit:]]{2}){5}|[[:xdigit:]]{4}(?:\.[[:xdigit:]]{4}){2})"},
    {"OCTET", R"(25[0-5]|2[0-4]\d|[01]?\d?\d)"},
    {"IPV4", R"((?<!\d)%{OCTET}(?:\.%{OCTET}){3}(?!\d))"},
    {"HEXTET", "[[:xdigit:]]{1,4}"},
    {"IPV6", R"((?:(?:%{HEXTET}:){6}(?:%{IPV4}|%{HEXTET}:%{HEXTET})|)"
             R"((?:%{HEXTET}(?::%{HEXTET}){0,6})?::(?:(?:%{HEXTET}:){0,6}(?:%{IPV4}|%{HEXTET}))?)(?:%[\w.-]+)?)"},
    {"IP", "%{IPV4}|%{IPV6}"},
    {"HOSTNAME", R"([[:alnum:]][\w-]{0,62}(?:\.[[:alnum:]][\w-]{0,62})*\.?)"},
    {"IPORHOST", "%{IP}|%{HOSTNAME}"},
    {"HOSTPORT", "%{IPORHOST}:%{POSINT}"},

    {"UNIXPATH", R"(/[^\s"'<>|]*)"},
    {"WINPATH", R"((?:[[:alpha:]]:|\\)\\[^"<>|?*]*)"},
    {"PATH", "%{UNIXPATH}|%{WINPATH}"},
    {"URIPROTO", "[[:alpha:]][[:alnum:]+.-]*"},
    {"URIHOST", R"((?:\[%{IPV6}\]|%{IPORHOST})(?::\d+)?)"},
    {"URIPATH", R"(/[^\s?#"]*)"},
    {"URIPARAM", R"(\?[^\s#"]*)"},
    {"URIPATHPARAM", "%{URIPATH}%{URIPARAM}?"},
    {"URI", R"(%{URIPROTO}://(?:[^\s/@]+@)?%{URIHOST}?%{URIPATH}?%{URIPARAM}?(?:#[^\s"]*)?)"},

    {"YEAR", R"(\d{4}|\d{2})"},
    {"MONTH",
     "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|"
     "nov(?:ember)?|dec(?:ember)?)"},
    {"MONTHNUM", "1[0-2]|0?[1-9]"},
    {"MONTHDAY", R"(3[01]|[12]\d|0?[1-9])"},
    {"DAY", "(?i:(?:mon|fri|sun)(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|sat(?:urday)?)"},
    {"HOUR", R"(2[0-3]|[01]?\d)"},
    {"MINUTE", R"([0-5]\d)"},
    {"SECOND", R"((?:60|[0-5]?\d)(?:[.,:]\d+)?)"},
    {"TIME", "%{HOUR}:%{MINUTE}(?::%{SECOND})?"},
    {"TZ", "[A-Z]{3,5}"},
    {"DATE_US", "%{MONTHNUM}[/-]%{MONTHDAY}[/-]%{YEAR}"},
    {"DATE_EU", "%{MONTHDAY}[./-]%{MONTHNUM}[./-]%{YEAR}"},
    {"DATE", "%{DATE_US}|%{DATE_EU}"},
    {"DATESTAMP", "%{DATE}[ -]%{TIME}"},
    {"ISO8601_TIMEZONE", "Z|[-+]%{HOUR}(?::?%{MINUTE})?"},
    {"TIMESTAMP_ISO8601", "%{YEAR}-%{MONTHNUM}-%{MONTHDAY}[T ]%{TIME}%{ISO8601_TIMEZONE}?"},
    {"HTTPDATE", R"(%{MONTHDAY}/%{MONTH}/%{YEAR}:%{TIME} [-+]\d{4})"},
    {"HTTPDERROR_DATE", "%{DAY} %{MONTH} +%{MONTHDAY} %{TIME} %{YEAR}"},
    {"SYSLOGTIMESTAMP", "%{MONTH} +%{MONTHDAY} %{TIME}"},

    {"LOGLEVEL",
     "(?i:trace|debug|fine(?:r|st)?|config|info(?:rmation)?|notice|warn(?:ing)?|err(?:or)?|severe|crit(?:ical)?|alert|"
     "fatal|emerg(?:ency)?)"},
    {"JAVACLASS", R"([[:alpha:]_$][\w$]*(?:\.[[:alpha:]_$][\w$]*)*)"},
    {"PROG", R"([^\s\[\]:]+)"},
    {"SYSLOGHOST", "%{IPORHOST}"},
    {"SYSLOGPROG", R"(%{PROG:program}(?:\[%{NONNEGINT:pid:int}\])?)"},
    {"SYSLOGBASE", "%{SYSLOGTIMESTAMP:timestamp} %{SYSLOGHOST:logsource} %{SYSLOGPROG}:"},
    {"COMMONAPACHELOG",
     R"(%{NOTSPACE:clientip} %{NOTSPACE:ident} %{NOTSPACE:auth} \[%{HTTPDATE:timestamp}\] )"
     R"re("(?:%{WORD:verb} %{NOTSPACE:request}(?: HTTP/%{BASE10NUM:httpversion})?|%{DATA:rawrequest})" )re"
     R"(%{NONNEGINT:response:int} (?:%{NONNEGINT:bytes:int}|-))"},
    {"COMBINEDAPACHELOG", R"re(%{COMMONAPACHELOG} "%{DATA:referrer}" "%{DATA:agent}")re"},
};

constexpr std::size_t longest_regex = 1U << 20U;

bool is_identifier(std::string_view name) {
  constexpr std::string_view allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  return !name.empty() && !is_digit(name.front()) && name.find_first_not_of(allowed) == std::string_view::npos;
}

std::pair<std::string_view, std::string_view> split_at_colon(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {text, {}};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

CaptureType capture_type(std::string_view name) {
  if (name.empty() || name == "string") return CaptureType::string;
  if (name == "int" || name == "long") return CaptureType::integer;
  if (name == "float" || name == "double") return CaptureType::real;
  if (name == "boolean") return CaptureType::boolean;
  throw ConfigError(fmt::format("pattern: there is no type '{}'; write int, float, boolean or string", name));
}

// The length of the escape, quotation or character class that starts `text`, inside which nothing is ours; else 1.
std::size_t literal_size(std::string_view text) {
  if (text.starts_with("\\Q")) return std::min(text.find("\\E"), text.size());
  if (text.starts_with('\\')) return std::min<std::size_t>(2, text.size());
  if (!text.starts_with('[')) return 1;
  std::size_t at = text.starts_with("[^") ? 2 : 1;
  do {
    const std::string_view rest = text.substr(std::min(at, text.size()));
    const std::size_t posix_end = rest.starts_with("[:") ? rest.find(":]") : std::string_view::npos;
    at += posix_end != std::string_view::npos ? posix_end + 2 : rest.starts_with('\\') ? 2 : 1;
  } while (at < text.size() && text[at] != ']');
  return std::min(at + 1, text.size());
}

class Expander {
 public:
  explicit Expander(const std::map<std::string, std::string>& definitions) : definitions_(definitions) {}

  void expand(std::string_view text) {
    while (!text.empty()) {
      std::size_t size = expand_reference(text);
      if (size == 0) size = expand_group(text);
      if (size == 0) {
        size = literal_size(text);
        result.regex += text.substr(0, size);
      }
      text.remove_prefix(size);
    }
    if (result.regex.size() > longest_regex) throw ConfigError("pattern: its definitions expand to more than 1 MiB");
  }

  ExpandedPattern result;

 private:
  // Each of these returns how much of the text it took.
  std::size_t expand_reference(std::string_view text) {
    if (!text.starts_with("%{")) return 0;
    const std::size_t end = text.find('}');
    const auto [name, target] = split_at_colon(text.substr(2, end - 2));
    if (!is_identifier(name)) return 0;  // Such as %{2}, which is two percent signs.
    if (end == std::string_view::npos) throw ConfigError(fmt::format("pattern: '%{{{}' has no closing '}}'", name));
    if (std::ranges::find(open_, name) != open_.end()) {
      throw ConfigError(fmt::format("pattern: %{{{}}} is defined in terms of itself", name));
    }
    open_group(target);
    open_.push_back(name);
    expand(definition(name));
    open_.pop_back();
    result.regex += ')';
    return end + 1;
  }

  std::size_t expand_group(std::string_view text) {
    if (text.starts_with("(?<=") || text.starts_with("(?<!") || text.starts_with("(?<*")) return 0;
    const std::size_t start = text.starts_with("(?<") ? 3 : text.starts_with("(?P<") ? 4 : 0;
    const std::size_t end = start == 0 ? std::string_view::npos : text.find('>');
    if (end == std::string_view::npos) return 0;
    open_group(text.substr(start, end - start));
    return end + 1;
  }

  void open_group(std::string_view target) {
    if (target.empty()) {
      result.regex += "(?:";
    } else if (is_identifier(target) && target.size() <= 32) {
      result.regex += fmt::format("(?<{}>", target);
    } else {
      const auto [field, type] = split_at_colon(target);
      check_field_name("pattern", field);
      const std::string name = fmt::format("_renamed_{}", result.renamed_groups.size());
      result.renamed_groups[name] = {std::string{field}, capture_type(type)};
      result.regex += fmt::format("(?<{}>", name);
    }
  }

  [[nodiscard]] std::string_view definition(std::string_view name) const {
    if (const auto own = definitions_.find(std::string{name}); own != definitions_.end()) return own->second;
    for (const auto& [known, regex] : built_in) {
      if (known == name) return regex;
    }
    throw ConfigError(fmt::format("pattern: %{{{}}} is not defined; correct it, or add it to the definitions", name));
  }

  const std::map<std::string, std::string>& definitions_;
  std::vector<std::string_view> open_;
};

}  // namespace

ExpandedPattern expand_grok(std::string_view pattern, const std::map<std::string, std::string>& definitions) {
  Expander expander{definitions};
  expander.expand(pattern);
  return std::move(expander.result);
}

}  // namespace millrace::detail
