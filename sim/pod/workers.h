#pragma once

#include <atomic>
#include <barrier>
#include <functional>
#include <thread>
#include <vector>

namespace minitpu::sim {

// Threads that share out rounds of jobs. The caller's thread is one of them.
class Workers {
 public:
  explicit Workers(unsigned threads) : barrier_(threads) {
    while (threads_.size() + 1 < threads) {
      threads_.emplace_back([this] {
        for (barrier_.arrive_and_wait(); job_ != nullptr; barrier_.arrive_and_wait()) work();
      });
    }
  }
  ~Workers() {
    job_ = nullptr;
    barrier_.arrive_and_wait();
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // Returns once `job` has run for every index below `count`. It must not throw.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& job) {
    job_ = &job;
    count_ = count;
    next_ = 0;
    barrier_.arrive_and_wait();
    work();
  }

 private:
  void work() {
    for (std::size_t index = next_++; index < count_; index = next_++) (*job_)(index);
    barrier_.arrive_and_wait();
  }

  const std::function<void(std::size_t)>* job_ = nullptr;
  std::size_t count_ = 0;
  std::atomic<std::size_t> next_ = 0;
  std::barrier<> barrier_;
  std::vector<std::jthread> threads_;
};

}  // namespace minitpu::sim
