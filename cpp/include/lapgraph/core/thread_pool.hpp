// The process's worker threads. OpenMP would hang in a forked child; this pool starts afresh.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace lapgraph::detail {

class ThreadPool {
 public:
  /// Calls work(0) here, and work(w) on those workers 0 < w < threads that wake before it returns.
  /// So work, which must not throw, has to draw its tasks from a shared queue. While the pool
  /// serves another caller, work(0) runs alone.
  template <class Work>
  static void run(int threads, Work& work) {
    ThreadPool& pool = instance();
    if (pool.busy_.exchange(true)) return work(0);
    Job job{[](void* state, int worker) { (*static_cast<Work*>(state))(worker); }, &work, threads};
    pool.offer(job);
    work(0);
    pool.job_ = nullptr;
    while (pool.working_ > 0) std::this_thread::yield();
    pool.busy_ = false;
  }

 private:
  struct Job {
    void (*call)(void* state, int worker);
    void* state;
    int threads;
  };

  /// Never destroyed: its threads outlive main, and in a forked child they do not exist.
  static ThreadPool& instance() {
    static std::atomic<ThreadPool*> current{nullptr};
#ifndef _WIN32
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
#endif
    ThreadPool* pool = current;
    if (pool != nullptr) return *pool;
    auto fresh = std::make_unique<ThreadPool>();
    return current.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
  }

  void offer(Job& job) {
    try {
      for (; started_ < job.threads; ++started_) {
        std::thread([this, id = started_, seen = offers_.load()] { serve(id, seen); }).detach();
      }
    } catch (const std::exception&) {
      // The system has no more threads to give; those we have will do the work.
    }
    job_ = &job;
    {
      const std::lock_guard lock(mutex_);
      ++offers_;
    }
    wake_.notify_all();
  }

  /// The runtime allocates a thread's exception state at its first throw, and aborts if it cannot.
  /// That throw may well be std::bad_alloc, so the state is touched while there is still memory.
  static bool can_throw() {
    void* volatile room = std::malloc(4096);
    if (room == nullptr) return false;
    std::free(room);
    const volatile int in_flight = std::uncaught_exceptions();
    return in_flight == 0;
  }

  void serve(int worker, unsigned seen) {
    if (!can_throw()) return;
    for (bool wanted = true;;) {
      await_offer(seen, wanted);
      seen = offers_;
      ++working_;
      const Job* job = job_;
      wanted = job == nullptr || worker < job->threads;
      if (job != nullptr && wanted) job->call(job->state, worker);
      --working_;
    }
  }

  /// A solver's loops follow each other within microseconds, far sooner than a thread wakes.
  void await_offer(unsigned seen, bool expect_soon) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::microseconds(expect_soon ? 300 : 0);
    while (offers_ == seen && Clock::now() < deadline) std::this_thread::yield();
    if (offers_ != seen) return;
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return offers_ != seen; });
  }

  std::atomic<bool> busy_{false};
  std::atomic<const Job*> job_{nullptr};
  std::atomic<unsigned> offers_{0};
  std::atomic<int> working_{0};
  int started_ = 1;
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace lapgraph::detail
