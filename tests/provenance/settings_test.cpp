#include "provenance/store.hpp"
#include "support/catch.hpp"

#include <millrace/errors.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>

using namespace std::chrono_literals;
using namespace millrace::literals;
using enum mr::ProvenanceKind;

namespace {

/// Holds up the opening of files with one extension until `count` threads are at it together.
class Rendezvous final : public mr::FileSystem {
 public:
  Rendezvous(mr::FileSystem& disk, std::string extension, int count)
      : disk_(&disk), extension_(std::move(extension)), missing_(count) {}

  [[nodiscard]] bool met() {
    const std::lock_guard lock{mutex_};
    return missing_ <= 0 && !gave_up_;
  }

  std::unique_ptr<mr::File> open(const std::filesystem::path& path, mr::OpenMode mode) override {
    if (path.string().ends_with(extension_)) {
      std::unique_lock lock{mutex_};
      --missing_;
      arrival_.notify_all();
      gave_up_ = !arrival_.wait_for(lock, 60s, [this] { return missing_ <= 0 || gave_up_; }) || gave_up_;
    }
    return disk_->open(path, mode);
  }
  bool exists(const std::filesystem::path& path) override { return disk_->exists(path); }
  std::vector<std::string> list(const std::filesystem::path& path) override { return disk_->list(path); }
  void rename(const std::filesystem::path& from, const std::filesystem::path& to) override { disk_->rename(from, to); }
  void remove(const std::filesystem::path& path) override { disk_->remove(path); }
  void create_directories(const std::filesystem::path& path) override { disk_->create_directories(path); }
  void sync_directory(const std::filesystem::path& path) override { disk_->sync_directory(path); }
  std::uint64_t available(const std::filesystem::path& path) override { return disk_->available(path); }
  std::unique_ptr<mr::File> lock(const std::filesystem::path& path) override { return disk_->lock(path); }

 private:
  mr::FileSystem* disk_;
  std::string extension_;
  std::mutex mutex_;
  std::condition_variable arrival_;
  int missing_;
  bool gave_up_ = false;
};

std::uint64_t size_on_disk(mr::ProvenanceOptions options) {
  Store store{std::move(options)};
  store.run(sample_batches());
  return store.disk.used().bytes;
}

std::vector<std::string> problems_of(const mr::EngineOptions& options) {
  std::vector<std::string> problems;
  mr::detail::check_provenance_options(options, problems);
  return problems;
}

}  // namespace

TEST_CASE("write-ahead events are searchable at once, and persistent ones after the rollover") {
  const auto some = sample_batches().first(10);
  Store ahead;
  ahead.open();
  ahead.feed(some);
  CHECK(ahead.stored() == firsts_of(some));

  Store store{{.kind = persistent}};
  store.open();
  store.feed(some);
  store.clock.advance(29s);
  CHECK(store.repository->maintain() == 1s);
  CHECK(store.stored().empty());
  store.clock.advance(1s);
  store.repository->maintain();
  CHECK(store.stored() == firsts_of(some));
  CHECK(store.files(".journal").empty());
}

TEST_CASE("files roll over by time") {
  Store store{{.kind = GENERATE(write_ahead, persistent), .rollover_time = 5s}};
  CHECK_FALSE(store.open().maintain());
  for (const mr::EventBatch& batch : sample_batches().first(3)) {
    store.feed({&batch, 1});
    CHECK(store.repository->maintain() <= 5s);
    store.clock.advance(5s);
    store.repository->maintain();
  }
  CHECK(store.stored().size() == 3);
  CHECK(store.files(".index").size() == 3);
  // Nothing is due now but the first file's expiry.
  CHECK(store.repository->maintain() == std::chrono::days{30} - 14s);
}

TEST_CASE("files roll over by size") {
  Store store{{.kind = GENERATE(write_ahead, persistent), .rollover_size = 16_KiB, .compress = false}};
  store.run(sample_batches());
  auto files = store.files(".events");
  REQUIRE(files.size() > 5);
  files.pop_back();
  for (const auto& path : files) {
    CHECK(store.disk.read_file(path).size() >= 16 * 1024);
    CHECK(store.disk.read_file(path).size() < 20 * 1024);
  }
}

TEST_CASE("events go when they are too old") {
  Store store{{.kind = GENERATE(write_ahead, persistent, volatile_ring), .max_age = 1h}};
  store.run(sample_batches().first(100));
  store.feed(sample_batches().subspan(100, 1));
  store.stop();
  // The commits are a second apart.
  store.clock.advance(1h + 100s);
  CHECK(store.repository->maintain() == 1s);
  CHECK(store.stored() == firsts_of(sample_batches().subspan(100, 1)));
  store.clock.advance(1s);
  CHECK_FALSE(store.repository->maintain());
  CHECK(store.stored().empty());
  CHECK(store.disk.used().bytes == 0);
  CHECK(store.repository->last_stored() == sample_batches()[100].last());
}

TEST_CASE("the oldest events go when there are too many") {
  const mr::ProvenanceKind kind = GENERATE(write_ahead, persistent, volatile_ring);
  Store store{{.kind = kind, .max_size = 64_KiB}};
  store.run(sample_batches());
  store.repository->maintain();
  const auto kept = store.stored();
  CHECK(kept == firsts_of(sample_batches().last(kept.size())));
  CHECK(kept.size() > 50);
  CHECK(kept.size() < sample_batches().size() / 2);
  CHECK(store.disk.used() <= 64_KiB);

  mr::testing::RepositorySource source{*store.repository};
  const auto events = source.questions().search().events;
  const auto old = std::ranges::find_if(events, [&](const auto& event) { return event.before.has_value(); });
  CHECK(source.questions().lineage(old->flow_file).unknown_origins == std::vector{old->flow_file});
}

TEST_CASE("the volatile ring holds the newest events that fit") {
  Store store{{.kind = volatile_ring, .max_events = 500}};
  store.run(sample_batches());
  const std::size_t kept = store.stored().size();
  std::size_t events = 0;
  for (const mr::EventBatch& batch : sample_batches().last(kept)) events += batch.count();
  CHECK(events <= 500);
  CHECK(events + sample_batches().last(kept + 1).front().count() > 500);
  CHECK(store.disk.operations() == 0);
}

TEST_CASE("compression makes the files smaller, and the persistent repository's the smallest") {
  CHECK(size_on_disk({}) < size_on_disk({.compress = false}) * 3 / 4);
  CHECK(size_on_disk({.kind = persistent}) < size_on_disk({}));
  CHECK(size_on_disk({.kind = persistent, .compress = false}) > size_on_disk({}));
}

TEST_CASE("with always_sync, what was appended survives a power cut") {
  const bool always = GENERATE(true, false);
  Store store{{.kind = GENERATE(write_ahead, persistent), .always_sync = always}};
  store.open();
  store.feed(sample_batches().first(5));
  store.disk.cut_power();
  CHECK(store.open().last_stored() == (always ? sample_batches()[4].last() : 0));
}

TEST_CASE("directories take turns, and one that is given up is still searched") {
  Store store{{.kind = GENERATE(write_ahead, persistent), .directories = {"/one", "/two/"}, .rollover_size = 8_KiB}};
  store.run(sample_batches().first(300));
  const std::size_t in_one = store.files(".events", "/one").size();
  CHECK(in_one > 1);
  CHECK(in_one - store.files(".events", "/two").size() <= 1);
  CHECK(store.files(".events").empty());

  store.options.provenance.directories = {};
  store.run(sample_batches().subspan(300));
  CHECK(store.stored() == firsts_of(sample_batches()));
  CHECK(store.files(".events", "/one").size() == in_one);
  CHECK(store.warnings.empty());
}

TEST_CASE("a directory that has gone missing is warned of") {
  Store store{{.directories = {"/unmounted"}}};
  store.run(sample_batches().first(1));
  Store moved;
  for (const auto& [path, bytes] : store.snapshot()) moved.disk.write_file(path, bytes);
  moved.open();
  REQUIRE(moved.warnings.size() == 1);
  CHECK_THAT(moved.warnings.front(), mentions("'/unmounted' is missing"));

  moved.disk.create_directories("/unmounted");
  moved.open();
  CHECK(moved.files().empty());
}

TEST_CASE("a directory serves one state directory") {
  Store store{{.directories = {"/shared"}}};
  store.open();
  mr::EngineOptions other = store.options;
  other.directory = "/other";
  CHECK_THROWS_WITH(mr::detail::open_provenance(other, store.volume(), 18), mentions("another engine is using"));
  store.run(sample_batches().first(1));
  store.repository.reset();
  CHECK_THROWS_WITH(mr::detail::open_provenance(other, store.volume(), 18), mentions("another state directory"));
}

TEST_CASE("a search for an indexed attribute reads little, also in files from before it was indexed") {
  Store store{{.rollover_size = 4_KiB}};
  store.run(sample_batches());
  const mr::EventScope scope{.attributes = {{"order", "order-0"}}};
  CHECK(store.stored(scope).size() == sample_batches().size());

  store.options.provenance.indexed_attributes = {"order"};
  store.open();
  CHECK(store.stored(scope).size() == sample_batches().size());
  while (store.repository->maintain() == mr::Duration::zero()) continue;
  CHECK(store.stored(scope).size() < sample_batches().size() / 3);
  CHECK(store.stored(scope).front() == sample_batches().front().first());
  CHECK(store.stored({.attributes = {{"order", "order-none"}}}).empty());
}

TEST_CASE("the journal count is the number of journals") {
  const std::size_t count = GENERATE(1U, 5U, 16U);
  Store store{{.kind = persistent, .always_sync = true, .journal_count = count}};
  store.open();
  store.feed(sample_batches().first(40));
  CHECK(store.files(".journal").size() == count);
  store.disk.cut_power();
  store.options.provenance.journal_count = 2;
  store.open();
  CHECK(store.stored() == firsts_of(sample_batches().first(40)));
}

TEST_CASE("index threads work side by side") {
  Store store{{.rollover_size = 16_KiB, .index_threads = 3}};
  store.run(sample_batches());
  for (const auto& path : store.files(".index")) store.disk.remove(path);
  Rendezvous rendezvous{store.disk, ".index.unfinished", 3};
  store.file_system = &rendezvous;
  store.open();
  CHECK(rendezvous.met());
  CHECK(store.stored() == firsts_of(sample_batches()));
  store.repository.reset();
}

TEST_CASE("merge threads work side by side, while appends go on") {
  Store store{{.kind = persistent, .rollover_size = 16_KiB, .merge_threads = 3}};
  Rendezvous rendezvous{store.disk, ".events.unfinished", 3};
  store.file_system = &rendezvous;
  store.run(sample_batches());
  CHECK(rendezvous.met());
  CHECK(store.stored() == firsts_of(sample_batches()));
  store.repository.reset();
}

TEST_CASE("bad provenance options are all reported") {
  CHECK(problems_of({}).empty());
  CHECK(problems_of({.durability = mr::Durability::memory}).empty());
  const auto problems = problems_of({.provenance = {.kind = encrypted_write_ahead,
                                                    .max_age = 0s,
                                                    .max_size = 100_B,
                                                    .directories = {"a", "./a/", ""},
                                                    .rollover_time = 0s,
                                                    .rollover_size = 0_B,
                                                    .index_threads = 0,
                                                    .journal_count = 1000,
                                                    .merge_threads = 0,
                                                    .max_events = 0,
                                                    .max_attribute_length = 0}});
  const std::string all = mr::ConfigError{problems}.what();
  for (const char* subject :
       {"needs a key", "max_age", "max_size", "listed twice", "empty path", "rollover_time", "rollover_size",
        "index_threads", "journal_count is 1000", "merge_threads", "max_events", "max_attribute_length"}) {
    CHECK_THAT(all, mentions(subject));
  }
  CHECK_THAT(problems_of({.durability = mr::Durability::memory, .provenance = {.kind = persistent}}).at(0),
             mentions("keeps nothing on disk"));
}
