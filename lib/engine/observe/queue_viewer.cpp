#include "engine/observe/queue_viewer.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

QueuedFlowFile describe_queued(const Item& item, Duration now) {
  return {item.id, item.content.address.size, item.attributes, item.entered, item.penalized_until > now, item.records};
}

}  // namespace

std::vector<QueuedFlowFile> QueueViewer::list(Connection& connection, std::size_t count) const {
  std::vector<QueuedFlowFile> listed;
  const Duration now = env_.clock.elapsed();
  visit_queued(connection, count, [&](const Item& item) {
    listed.push_back(describe_queued(item, now));
    return listed.size() < count;
  });
  return listed;
}

std::vector<QueuedFlowFile> QueueViewer::list_taken(const Connection& connection, std::size_t count) const {
  std::vector<QueuedFlowFile> listed;
  const Duration now = env_.clock.elapsed();
  for (const Item& item : taken_from(connection)) {
    if (listed.size() < count) listed.push_back(describe_queued(item, now));
  }
  return listed;
}

std::optional<std::string> QueueViewer::peek(Connection& connection, FlowFileId id, ByteSize size) const {
  std::optional<std::string> content;
  const auto read_if_wanted = [&](const Item& item) {
    if (item.id != id) return true;
    Span wanted = item.content;
    wanted.address.size = std::min(wanted.address.size, size.bytes);
    content = storage_.read(wanted);
    return false;
  };
  visit_queued(connection, SIZE_MAX, read_if_wanted);
  if (content) return content;
  const std::scoped_lock files{storage_.files_mutex};
  static_cast<void>(std::ranges::all_of(taken_from(connection), read_if_wanted));
  return content;
}

std::vector<Item> QueueViewer::taken_from(const Connection& connection) const {
  std::vector<Item> items;
  FlowLock lock{flow_.mutex};
  transactions_.for_each_taken([&](const Connection& origin, const Item& item) {
    if (&origin == &connection) items.push_back(item);
  });
  lock.unlock();
  std::ranges::sort(items, {}, &Item::sequence);
  return items;
}

bool QueueViewer::holds(Connection& connection, FlowFileId id) const {
  bool found = false;
  visit_queued(connection, SIZE_MAX, [&](const Item& item) {
    found = item.id == id;
    return !found;
  });
  return found;
}

void QueueViewer::visit_queued(Connection& connection, std::size_t expected,
                               const std::function<bool(const Item&)>& visit) const {
  // No swap file and no content goes meanwhile.
  const std::scoped_lock files{storage_.files_mutex};
  FlowLock lock{flow_.mutex};
  Queue& queue = connection.queue;
  std::vector<Page> pages(1);
  std::size_t count = (pages.front().items = queue.list_front(expected)).size();
  for (auto page = queue.backlog().begin(); page != queue.backlog().end() && count < expected; ++page) {
    count += pages.emplace_back(*page).count;
  }
  lock.unlock();

  for (Page& page : pages) {
    if (page.file) page.items = read_swap_file(env_.volume, env_.options.directory, *page.file);
    if (!std::ranges::all_of(page.items, visit)) return;
    page.items = {};
  }
}

}  // namespace millrace::detail
