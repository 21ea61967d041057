#pragma once

#include <millrace/http/put_otlp.hpp>
#include <millrace/records/record.hpp>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace millrace::otlp {

/// Makes the body of an export request of records. `options` must outlast it.
class Encoder {
 public:
  explicit Encoder(const PutOTLP::Options& options);

  /// `now` is its observed time, unless it has one.
  void add(const Record& record, Timestamp now);
  /// Empty if nothing was added. It lasts until the next call, and the next add() begins another request.
  [[nodiscard]] std::string_view finish();

 private:
  /// What a field is used for. Those of the first few have a place in Parts.
  enum Role : std::uint8_t;
  struct Meaning {
    Role role;
    /// Of two fields that can play a role, that with the lower rank does.
    std::size_t rank = 0;
  };
  struct Parts;

  [[nodiscard]] const Meaning* meaning_of(std::string_view name, std::size_t place);
  [[nodiscard]] bool can_play(Role role, Value value, Parts& parts) const;
  [[nodiscard]] std::string& logs_for(const Record& record, const Parts& parts);

  const PutOTLP::Options& options_;
  std::map<std::string, Meaning, std::less<>> meanings_;
  /// Of the last record's fields, which are usually those of the next.
  std::vector<std::pair<std::string, const Meaning*>> recent_;
  /// By their encoded resource and scope.
  std::map<std::pair<std::string, std::string>, std::string> logs_;
  std::pair<std::string, std::string> key_;
  /// Those of `logs_` whose records have no resource or scope of their own, once there are some.
  std::string* usual_logs_ = nullptr;
  std::string body_;
};

}  // namespace millrace::otlp
