#include "provenance/store.hpp"
#include "provenance/store/history.hpp"
#include "support/catch.hpp"
#include "support/seeds.hpp"

#include <random>

namespace {

using Event = const mr::ProvenanceEvent&;

/// A random question, and what it means in plain terms.
class Question {
 public:
  /// Its conditions are taken from `like`, so that it mostly finds something.
  Question(std::mt19937_64& random, Event like) {
    const auto sometimes = [&](auto add) {
      if (random() % 5 == 0) add();
    };
    sometimes([&] {
      // A whole name uses the index, and a pattern does not.
      query.processor = random() % 2 == 0 ? like.processor : like.processor.substr(0, 2) + '*';
      conditions_.emplace_back([&like](Event event) { return event.processor == like.processor; });
    });
    sometimes([&] {
      query.types = {like.type, mr::EventType::join};
      conditions_.emplace_back(
          [&like](Event event) { return event.type == like.type || event.type == mr::EventType::join; });
    });
    sometimes([&] {
      query.relationship = like.relationship;
      conditions_.emplace_back([&like](Event event) { return event.relationship == like.relationship; });
    });
    sometimes([&] {
      if (like.transit_uri.find_first_of("*?") != std::string::npos) return;
      query.transit_uri = like.transit_uri;
      conditions_.emplace_back([&like](Event event) { return event.transit_uri == like.transit_uri; });
    });
    for (const char* name : {"order", "site"}) {
      sometimes([&] {
        const std::string value = query.attributes[name] = like.after.attributes.find(name).value_or("none");
        conditions_.emplace_back([name, value](Event event) {
          return event.after.attributes.find(name) == value ||
                 (event.before && event.before->attributes.find(name) == value);
        });
      });
    }
    sometimes([&] {
      query.flow_file = like.flow_file;
      conditions_.emplace_back([&like](Event event) { return event.flow_file == like.flow_file; });
    });
    sometimes([&] { query.since = like.time - std::chrono::seconds{random() % 100}; });
    sometimes([&] { query.until = like.time + std::chrono::seconds{random() % 100}; });
    sometimes([&] { query.start = like.id; });
    query.newest_first = random() % 2 == 0;
  }

  /// The events before the id `end` that it should find, in order.
  [[nodiscard]] std::vector<mr::EventId> answer(mr::EventId end) const {
    std::vector<mr::EventId> ids;
    for (Event event : sample().events()) {
      if (event.id < end && allows(event)) ids.push_back(event.id);
    }
    if (query.newest_first) std::ranges::reverse(ids);
    return ids;
  }

  mr::EventQuery query;

 private:
  [[nodiscard]] bool allows(Event event) const {
    const mr::EventId start = query.start.value_or(event.id);
    return (query.newest_first ? event.id <= start : event.id >= start) &&
           event.time >= query.since.value_or(event.time) && (!query.until || event.time < *query.until) &&
           std::ranges::all_of(conditions_, [&](const auto& condition) { return condition(event); });
  }

  std::vector<std::function<bool(Event)>> conditions_;
};

/// Writes the sample to a repository in random strides, as an engine would, with all its reasons to touch the disk.
struct Writer {
  void write_some(std::size_t most) {
    const std::size_t count = std::min<std::size_t>(random() % (most + 1), sample_batches().size() - written);
    store.feed(sample_batches().subspan(written, count));
    written += count;
    if (random() % 4 == 0) store.repository->sync();
    if (random() % 16 == 0) store.stop();
  }

  /// The first id that is not written yet.
  [[nodiscard]] mr::EventId end() const { return written == 0 ? 0 : sample_batches()[written - 1].last() + 1; }

  Store& store;
  std::mt19937_64& random;
  std::size_t written = 0;
};

/// Pages through the answer, and calls `between_pages` after each page but the last.
std::vector<mr::EventId> ask(mr::ProvenanceRepository& repository, mr::EventQuery query,
                             const std::function<void()>& between_pages) {
  mr::testing::RepositorySource source{repository};
  std::vector<mr::EventId> ids;
  while (true) {
    const mr::EventPage page = source.questions().search(query);
    for (Event event : page.events) ids.push_back(event.id);
    if (!page.next) return ids;
    REQUIRE(page.events.size() == query.limit);
    query.start = page.next;
    between_pages();
  }
}

}  // namespace

TEST_CASE("every search finds what a plain list would, in both orders and across pages, while events are written",
          "[one thread]") {
  using mr::ProvenanceKind;
  const ProvenanceKind kind = GENERATE(ProvenanceKind::write_ahead, ProvenanceKind::encrypted_write_ahead,
                                       ProvenanceKind::persistent, ProvenanceKind::volatile_ring);
  const std::uint64_t seed = GENERATE(take(rounds_of(3, 1), values({2U, 1U, 3U})));
  CAPTURE(kind, seed);
  std::mt19937_64 random{seed};
  Store store{{.kind = kind,
               .indexed_attributes = {"order"},
               .max_age = std::chrono::years{100},
               .rollover_size = mr::ByteSize{std::uint64_t{2048} << (3 * seed - 3)},
               .journal_count = 3,
               .merge_threads = 1}};
  mr::ProvenanceRepository& repository = store.open();
  Writer writer{store, random};
  // The persistent repository shows what it has rolled over, which is a prefix.
  const auto visible_end = [&] {
    if (kind != ProvenanceKind::persistent) return writer.end();
    const std::size_t shown = store.stored().size();
    return shown == 0 ? 0 : sample_batches()[shown - 1].last() + 1;
  };

  while (writer.written < sample_batches().size()) {
    writer.write_some(30);
    const auto& events = sample().events();
    const auto known = static_cast<std::size_t>(
        std::ranges::lower_bound(events, writer.end(), {}, &mr::ProvenanceEvent::id) - events.begin());
    Event like = events[random() % std::max<std::size_t>(known, 1)];
    Question question{random, like};
    question.query.limit = 1 + random() % (question.answer(writer.end()).size() / 2 + 2) + known / 200;
    CAPTURE(writer.written, like.id, question.query.newest_first, question.query.limit);

    // Newest first, later pages lie before what is written meanwhile. Oldest first, they take it in.
    const mr::EventId at_first_page = visible_end();
    const auto found = ask(repository, question.query, [&] { writer.write_some(2); });
    REQUIRE(found == question.answer(question.query.newest_first ? at_first_page : visible_end()));
    mr::testing::RepositorySource source{repository};
    if (like.id < visible_end()) REQUIRE(source.questions().event(like.id) == like);

    if (kind == ProvenanceKind::volatile_ring) continue;
    // What the tool sees: the files, and the log's copy of what may not be in them yet.
    mr::detail::provenance::History beside{{store.options, store.volume(), store.identity},
                                           sample_batches().first(writer.written)};
    REQUIRE(ask(beside, question.query, [] {}) == question.answer(writer.end()));
  }
}
