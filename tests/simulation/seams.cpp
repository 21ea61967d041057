// Takes from the system all that would make two runs of one seed differ: random bytes, the order of threads, and the
// time. CMakeLists.txt has the linker send each call of X to __wrap_X, and __real_X is then the original. Threads that
// belong to no Interleaver go straight on to that.

#include "simulation/seams.hpp"

#include "simulation/interleaver.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>

namespace {

using Executor = Interleaver::Executor;

Chance entropy{0};

millrace::Duration duration_of(const timespec& time) {
  return std::chrono::seconds{time.tv_sec} + millrace::Duration{time.tv_nsec};
}

template <typename Lock>
int acquire(Lock* lock, int (*attempt)(Lock*), int (*block)(Lock*)) {
  Interleaver* const interleaver = Interleaver::current();
  if (interleaver == nullptr) return block(lock);
  interleaver->may_interrupt();
  while (attempt(lock) != 0) interleaver->await(lock);
  return 0;
}

template <typename Lock>
int let_go(Lock* lock, int (*unlock)(Lock*)) {
  const int result = unlock(lock);
  if (Interleaver* const interleaver = Interleaver::current()) {
    interleaver->release(lock);
    interleaver->may_interrupt();
  }
  return result;
}

}  // namespace

void seed_entropy(std::uint64_t seed) { entropy = Chance{seed}; }

extern "C" {

int __wrap_getentropy(void* buffer, std::size_t length) {
  std::generate_n(static_cast<unsigned char*>(buffer), length, [] { return entropy.below(256); });
  return 0;
}

// Locks.

int __real_pthread_mutex_lock(pthread_mutex_t*);
int __wrap_pthread_mutex_lock(pthread_mutex_t* lock) {
  return acquire(lock, ::pthread_mutex_trylock, __real_pthread_mutex_lock);
}

int __real_pthread_mutex_unlock(pthread_mutex_t*);
int __wrap_pthread_mutex_unlock(pthread_mutex_t* lock) { return let_go(lock, __real_pthread_mutex_unlock); }

int __real_pthread_rwlock_rdlock(pthread_rwlock_t*);
int __wrap_pthread_rwlock_rdlock(pthread_rwlock_t* lock) {
  return acquire(lock, ::pthread_rwlock_tryrdlock, __real_pthread_rwlock_rdlock);
}

int __real_pthread_rwlock_wrlock(pthread_rwlock_t*);
int __wrap_pthread_rwlock_wrlock(pthread_rwlock_t* lock) {
  return acquire(lock, ::pthread_rwlock_trywrlock, __real_pthread_rwlock_wrlock);
}

int __real_pthread_rwlock_unlock(pthread_rwlock_t*);
int __wrap_pthread_rwlock_unlock(pthread_rwlock_t* lock) { return let_go(lock, __real_pthread_rwlock_unlock); }

// std::condition_variable. Its timed waits are inline, and call the C library.

static void await_signal(pthread_cond_t* condition, pthread_mutex_t* lock, millrace::Duration deadline) {
  // Nothing may run between the unlock and the wait, or a signal could be missed.
  __real_pthread_mutex_unlock(lock);
  Interleaver::current()->release(lock);
  Interleaver::current()->await(condition, deadline);
  __wrap_pthread_mutex_lock(lock);
}

int __real_pthread_cond_clockwait(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*);
int __wrap_pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* lock, clockid_t clock,
                                  const timespec* until) {
  if (Interleaver::current() == nullptr) return __real_pthread_cond_clockwait(condition, lock, clock, until);
  const millrace::Duration deadline = duration_of(*until);
  await_signal(condition, lock, deadline);
  return Interleaver::current()->elapsed() >= deadline ? ETIMEDOUT : 0;
}

// A C++ library that was built for a C library without that call uses this one, with the system's clock.
int __real_pthread_cond_timedwait(pthread_cond_t*, pthread_mutex_t*, const timespec*);
int __wrap_pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* lock, const timespec* until) {
  if (Interleaver::current() == nullptr) return __real_pthread_cond_timedwait(condition, lock, until);
  return __wrap_pthread_cond_clockwait(condition, lock, CLOCK_REALTIME, until);
}

using Condition = std::condition_variable;
using HeldLock = std::unique_lock<std::mutex>;

void __real__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(Condition*, HeldLock&);
void __wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(Condition* condition, HeldLock& lock) {
  if (Interleaver::current() == nullptr) {
    return __real__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(condition, lock);
  }
  await_signal(condition->native_handle(), lock.mutex()->native_handle(), millrace::detail::never);
}

void __real__ZNSt18condition_variable10notify_allEv(Condition*);
void __wrap__ZNSt18condition_variable10notify_allEv(Condition* condition) {
  if (Interleaver::current() == nullptr) return __real__ZNSt18condition_variable10notify_allEv(condition);
  Interleaver::current()->release(condition->native_handle());
}

void __wrap__ZNSt18condition_variable10notify_oneEv(Condition* condition) {
  __wrap__ZNSt18condition_variable10notify_allEv(condition);
}

// std::chrono::steady_clock::now and system_clock::now, by which the engine's stops and waits time out.

std::int64_t __real__ZNSt6chrono3_V212steady_clock3nowEv();
std::int64_t __wrap__ZNSt6chrono3_V212steady_clock3nowEv() {
  const Interleaver* const interleaver = Interleaver::current();
  return interleaver != nullptr ? interleaver->elapsed().count() : __real__ZNSt6chrono3_V212steady_clock3nowEv();
}

std::int64_t __real__ZNSt6chrono3_V212system_clock3nowEv();
std::int64_t __wrap__ZNSt6chrono3_V212system_clock3nowEv() {
  const Interleaver* const interleaver = Interleaver::current();
  return interleaver != nullptr ? interleaver->elapsed().count() : __real__ZNSt6chrono3_V212system_clock3nowEv();
}

// std::this_thread::sleep_for.

int __real_nanosleep(const timespec*, timespec*);
int __wrap_nanosleep(const timespec* time, timespec* left) {
  Interleaver* const interleaver = Interleaver::current();
  if (interleaver == nullptr) return __real_nanosleep(time, left);
  interleaver->await(time, interleaver->elapsed() + duration_of(*time));
  return 0;
}

// Executor::start, Executor::start_on_demand and Executor::stop.

void __real__ZN8millrace6detail8Executor5startEmPKc(Executor*, std::size_t, const char*);
void __wrap__ZN8millrace6detail8Executor5startEmPKc(Executor* executor, std::size_t threads, const char* name) {
  if (Interleaver::current() == nullptr) return __real__ZN8millrace6detail8Executor5startEmPKc(executor, threads, name);
  Interleaver::current()->start(*executor, threads);
}

void __real__ZN8millrace6detail8Executor15start_on_demandEmPKc(Executor*, std::size_t, const char*);
void __wrap__ZN8millrace6detail8Executor15start_on_demandEmPKc(Executor* executor, std::size_t most, const char* name) {
  if (Interleaver::current() != nullptr) return Interleaver::current()->start(*executor, most);
  __real__ZN8millrace6detail8Executor15start_on_demandEmPKc(executor, most, name);
}

void __real__ZN8millrace6detail8Executor4stopEv(Executor*);
void __wrap__ZN8millrace6detail8Executor4stopEv(Executor* executor) {
  if (Interleaver* const interleaver = Interleaver::current()) interleaver->stop(*executor);
  __real__ZN8millrace6detail8Executor4stopEv(executor);
}

}  // extern "C"
