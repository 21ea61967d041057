#include "provenance/store.hpp"
#include "provenance/store/history.hpp"
#include "support/catch.hpp"
#include "support/seeds.hpp"

#include <millrace/errors.hpp>
#include <millrace/testing/repository_check.hpp>

using namespace millrace::literals;
using enum mr::ProvenanceKind;

namespace {

mr::ProvenanceOptions small_files(mr::ProvenanceKind kind) {
  return {.kind = kind, .indexed_attributes = {"order"}, .rollover_size = 32_KiB, .journal_count = 3};
}

void flip_byte(Store& store, const std::filesystem::path& path, std::size_t offset) {
  std::string bytes = store.disk.read_file(path);
  bytes.at(offset) ^= 1;
  store.disk.write_file(path, bytes);
}

}  // namespace

TEST_CASE("every built-in repository passes the conformance suite") {
  const mr::ProvenanceKind kind = GENERATE(write_ahead, encrypted_write_ahead, persistent, volatile_ring);
  const bool with_defaults = GENERATE(true, false);
  CAPTURE(kind, with_defaults);
  Store store{with_defaults ? mr::ProvenanceOptions{.kind = kind} : small_files(kind), 11};
  const auto broken = mr::testing::check_repository({
      .open =
          [&](const std::string& name) {
            store.options.directory = "/" + name;
            store.open();
            return std::move(store.repository);
          },
      .durable = kind != volatile_ring,
      .crash = [&] { store.disk.cut_power(); },
  });
  CHECK(broken == std::vector<std::string>{});
}

TEST_CASE("a crash at any moment keeps what was synced, with no gap and no double") {
  const mr::ProvenanceKind kind = GENERATE(write_ahead, encrypted_write_ahead, persistent);
  const std::uint64_t seed = GENERATE(range(0U, rounds_of(8, 2)));
  CAPTURE(kind, seed);
  mr::ProvenanceOptions options = small_files(kind);
  options.rollover_size = 8_KiB;
  if (seed % 2 == 1) options.directories = {"/one", "/two"};
  Store store{options, seed};

  // The allowance grows, so that crashes strike recovery as well as every step of writing, and the sample is finished.
  mr::EventId synced = 0;
  int crashes = 0;
  for (std::uint64_t allowance = 1 + seed;; ++allowance, ++crashes) {
    store.repository.reset();
    store.disk.restore_power();
    if (allowance % 3 == 0) {
      store.disk.kill_process_after(allowance);
    } else {
      store.disk.cut_power_after(allowance);
    }
    try {
      store.repository = mr::detail::open_provenance(store.options, store.volume(), store.identity);
      REQUIRE(store.repository->last_stored() >= synced);
      // The engine's next checkpoint relies on what was recovered.
      synced = store.repository->last_stored();
      for (auto rest = still_to_feed(*store.repository); !rest.empty(); rest = still_to_feed(*store.repository)) {
        store.feed(rest.first(std::min<std::size_t>(rest.size(), 5)));
        store.repository->sync();
        synced = store.repository->last_stored();
      }
      store.stop();
      break;
    } catch (const mr::StorageError& error) {
      INFO(error.what());
      REQUIRE_FALSE(store.disk.powered());
    }
  }
  CHECK(crashes > 10);
  store.open();
  CHECK(store.stored() == firsts_of(sample_batches()));
}

TEST_CASE("a full disk loses no event, and feeding goes on once there is room") {
  Store store{small_files(GENERATE(write_ahead, persistent))};
  mr::ProvenanceRepository& repository = store.open();
  int refusals = 0;
  for (std::uint64_t capacity = 0;; capacity += 1500) {
    store.disk.set_capacity(mr::ByteSize{capacity});
    try {
      store.feed(still_to_feed(repository));
      store.stop();
      break;
    } catch (const mr::DiskFullError&) {
      ++refusals;
    }
  }
  CHECK(refusals > 10);
  CHECK(store.stored() == firsts_of(sample_batches()));
  store.disk.set_capacity(1_GiB);
  store.open();
  CHECK(store.stored() == firsts_of(sample_batches()));
}

TEST_CASE("a sync that failed is never trusted") {
  Store store{{.kind = GENERATE(write_ahead, persistent), .journal_count = 1}};
  store.open();
  store.feed(sample_batches().first(10));
  store.repository->sync();
  store.feed(sample_batches().subspan(10, 10));
  store.disk.fail_next_sync();
  REQUIRE_THROWS_AS(store.repository->sync(), mr::StorageError);
  REQUIRE_THROWS_WITH(store.repository->sync(), mentions("restart the engine"));

  CHECK(store.open().last_stored() == sample_batches()[9].last());
  store.feed(still_to_feed(*store.repository));
  store.stop();
  store.disk.cut_power();
  store.open();
  CHECK(store.stored() == firsts_of(sample_batches()));
}

TEST_CASE("an index that is deleted or damaged is rebuilt") {
  Store store{small_files(GENERATE(write_ahead, encrypted_write_ahead, persistent))};
  store.run(sample_batches());
  const mr::EventScope scope{.flow_files = {sample().events().front().flow_file}};
  const auto found = store.stored(scope);
  const auto indexes = store.files(".index");
  REQUIRE(indexes.size() > 2);
  REQUIRE_FALSE(found.empty());
  const std::string damaged_index = store.disk.read_file(indexes.front());

  SECTION("deleted while stopped") {
    for (const auto& path : indexes) store.disk.remove(path);
    store.open();
  }
  SECTION("deleted while running") { store.disk.remove(indexes.front()); }
  SECTION("cut short") {
    store.disk.write_file(indexes.front(), damaged_index.substr(0, damaged_index.size() - 1));
    store.open();
  }
  SECTION("swapped for another") {
    store.disk.write_file(indexes.front(), store.disk.read_file(indexes.back()));
    store.open();
  }
  SECTION("garbled past its summary") {
    const std::size_t kept = 300;
    store.disk.write_file(indexes.front(), damaged_index.substr(0, kept).append(damaged_index.size() - kept, 'x'));
    store.open();
  }
  CHECK(store.stored(scope) == found);
  CHECK(store.stored() == firsts_of(sample_batches()));
  while (store.repository->maintain() == mr::Duration::zero()) continue;
  CHECK(store.files(".index") == indexes);
  CHECK(store.disk.read_file(indexes.front()).size() == damaged_index.size());
  CHECK_FALSE(store.disk.read_file(indexes.front()).ends_with("xxxx"));
}

TEST_CASE("damage to synced events is reported, and nothing is changed") {
  Store store{{.kind = GENERATE(write_ahead, encrypted_write_ahead, persistent), .journal_count = 1}};
  store.open();
  store.feed(sample_batches().first(20));
  store.repository->sync();
  store.disk.kill_process();
  store.disk.restore_power();
  const std::filesystem::path file = store.files().front();
  // The header, the head frame, and the one block.
  flip_byte(store, file, GENERATE(20U, 165U, 600U));

  const auto before = store.snapshot();
  CHECK_THROWS_WITH(store.open(), mentions(file) && mentions("is damaged at offset"));
  CHECK(store.snapshot() == before);
}

TEST_CASE("a finished file that was altered is reported") {
  Store store{small_files(encrypted_write_ahead)};
  store.run(sample_batches());
  const std::filesystem::path file = store.files(".events").front();

  SECTION("by the search that reads it") {
    flip_byte(store, file, 600);
    store.open();
    CHECK_THROWS_WITH(store.stored(), mentions(file) && mentions("is damaged at offset"));
    CHECK_FALSE(store.stored({.first = sample_batches().back().first()}).empty());
  }
  SECTION("at the start, if it was cut short") {
    store.disk.write_file(file, store.disk.read_file(file).substr(0, 1000));
    CHECK_THROWS_WITH(store.open(), mentions(file) && mentions("is damaged at offset 1000"));
    store.disk.remove(file);
    CHECK(store.open().last_stored() == sample_batches().back().last());
  }
  SECTION("at the start, if another took its place") {
    store.disk.write_file(file, store.disk.read_file(store.files(".events").back()));
    CHECK_THROWS_WITH(store.open(), mentions(file) && mentions("renamed"));
  }
}

TEST_CASE("keys rotate, and a wrong or missing one changes nothing") {
  Store store{small_files(encrypted_write_ahead)};
  store.run(sample_batches().first(300));
  store.options.encryption = keys("b", {"a", "b"});
  store.open();
  store.feed(sample_batches().subspan(300));
  store.repository->sync();
  store.disk.kill_process();
  store.disk.restore_power();
  const auto before = store.snapshot();

  store.options.encryption = keys("b", {"b"});
  CHECK_THROWS_WITH(store.open(), mentions("needs the key 'a'"));
  store.options.encryption = {"b", [](std::string_view) { return mr::EncryptionKey{}; }};
  CHECK_THROWS_WITH(store.open(), mentions("was not encrypted with the key"));
  CHECK(store.snapshot() == before);

  store.options.encryption = keys("b", {"a", "b"});
  store.open();
  CHECK(store.stored() == firsts_of(sample_batches()));
}

TEST_CASE("history carries over between the repositories on disk, and the others say that they leave it out") {
  Store store{small_files(persistent)};
  store.open();
  store.feed(sample_batches().first(200));
  store.repository->sync();
  store.disk.cut_power();
  store.options.provenance.kind = write_ahead;
  store.run(sample_batches().subspan(200, 200));
  CHECK(store.files(".journal").empty());
  store.options.provenance.kind = persistent;
  store.run(sample_batches().subspan(400));
  CHECK(store.stored() == firsts_of(sample_batches()));
  CHECK(store.warnings.empty());

  const auto before = store.snapshot();
  store.options.provenance.kind = GENERATE(volatile_ring, none);
  store.repository = mr::detail::open_provenance(store.options, store.volume(), store.identity);
  REQUIRE(store.warnings.size() == 1);
  CHECK_THAT(store.warnings.front(), mentions(Store::home) && mentions("earlier runs"));
  CHECK(store.snapshot() == before);
}

TEST_CASE("a reader sees files, journals and the log as one history, and writes nothing") {
  Store store{small_files(GENERATE(write_ahead, persistent))};
  store.open();
  store.feed(sample_batches().first(400));
  store.repository->sync();
  store.feed(sample_batches().subspan(400, 3));
  // Waits for merges.
  static_cast<void>(store.stored());
  store.disk.remove(store.files(".index").front());
  const std::uint64_t operations = store.disk.operations();

  const mr::EngineOptions bare{.directory = "/state", .clock = &store.clock};
  store.repository = std::make_shared<mr::detail::provenance::History>(
      mr::detail::provenance::Site{bare, store.volume(), store.identity}, sample_batches().subspan(395));
  CHECK(store.stored() == firsts_of(sample_batches()));
  CHECK(store.disk.operations() == operations);
}
