#pragma once

#include <millrace/monitor.hpp>

#include "job.hpp"

namespace log_pipeline {

/// What the monitor shows of each step. Any Kafka property may be a secret, so their values are hidden.
millrace::StepOptions shown_options(const Job& job);

}  // namespace log_pipeline
