#pragma once

#include <millrace/session.hpp>

namespace millrace::detail {

/// Whether it lists several records.
[[nodiscard]] bool is_bundle(const RecordTable& records);

/// Replaces a bundle that was taken by one flow file for each record, in its place in the same queue. Each has what
/// stands before the first record and after the last, such as a CSV header or JSON's brackets, so that it reads as the
/// bundle did.
void requeue_records_singly(Session& session, FlowFile bundle);

}  // namespace millrace::detail
