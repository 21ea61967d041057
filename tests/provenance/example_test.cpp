#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

#include <millrace/testing/repository_check.hpp>

#include <sqlite_repository.hpp>

TEST_CASE("the example's repository passes the conformance suite") {
  const TemporaryDirectory directory;
  const auto open = [&](const std::string& name) { return std::make_shared<SqliteRepository>(directory / name); };
  // SQLite writes to the real disk, whose power cannot be cut.
  CHECK(millrace::testing::check_repository({.open = open, .crash = [] {}}) == std::vector<std::string>{});
}

TEST_CASE("the conformance suite does not pass a repository whose crashes were left untested") {
  const TemporaryDirectory directory;
  const auto open = [&](const std::string& name) { return std::make_shared<SqliteRepository>(directory / name); };
  const std::vector<std::string> broken = millrace::testing::check_repository({.open = open});
  REQUIRE(broken.size() == 1);
  CHECK_THAT(broken[0], mentions("`crash` is not set"));
}
