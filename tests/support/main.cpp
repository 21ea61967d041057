#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
using Listener = Catch::TestEventListenerBase;
#endif

#include <sys/single_threaded.h>

#include <cstdlib>
#include <iostream>

namespace {

bool may_have_threads = false;

/// The thread sanitizer leaves out tests that claim [one thread], so one that runs alone is held to it.
struct ThreadClaims final : Listener {
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& test) override {
    Listener::testCaseStarting(test);
    if (test.tagsAsString().find("[one thread]") == std::string::npos) may_have_threads = true;
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(ThreadClaims)

// NOLINTNEXTLINE(bugprone-exception-escape): only if Catch2 cannot set itself up
int main(int argc, char** argv) {
  const bool all_claim_it =
      std::getenv("MILLRACE_ONE_THREAD") != nullptr;  // NOLINT(concurrency-mt-unsafe): no thread yet
  const bool had_one_thread = __libc_single_threaded != 0;
  const int status = Catch::Session().run(argc, argv);
  if ((may_have_threads && !all_claim_it) || !had_one_thread || __libc_single_threaded != 0) return status;
  std::cerr << "this test has started a thread, so it must not claim [one thread] or ONE_THREAD\n";
  return 1;
}
