// SPDX-License-Identifier: GPL-2.0-only
// Sampling the calling thread with ustack's PMU, and reading what perf would.
#pragma once

#include "support/test.hpp"

#include <atomic>
#include <cstring>
#include <ctime>
#include <functional>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace ustack::test {

inline perf_event_attr sampling_attributes() {
    return {.type = static_cast<std::uint32_t>(
                std::stoul(must(read_file("/sys/bus/event_source/devices/ustack/type")))),
            .size = sizeof(perf_event_attr),
            .sample_period = 1000000,
            .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN};
}

// Until `done`, or for so long that it never will be.
inline void spin_until(const std::function<bool()> &done) {
    const std::clock_t end = std::clock() + 20 * CLOCKS_PER_SEC;
    while (!done() && std::clock() < end) {
    }
}

struct PerfRecord {
    std::uint16_t misc;
    std::vector<std::uint64_t> words;
};

class PerfBuffer {
public:
    explicit PerfBuffer(perf_event_attr attributes, int cpu = -1)
        : event_(static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, 0))),
          map_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0)) {
        if (map_ == MAP_FAILED)
            throw std::runtime_error("cannot open and map a perf event");
    }
    PerfBuffer(const PerfBuffer &) = delete;
    PerfBuffer &operator=(const PerfBuffer &) = delete;
    ~PerfBuffer() { munmap(map_, size_); }

    // Empties the buffer, and returns its records of one type.
    std::vector<PerfRecord> read(std::uint32_t type) {
        auto &control = *static_cast<perf_event_mmap_page *>(map_);
        const auto word_at = [&](std::uint64_t position) {
            return static_cast<const std::uint64_t *>(
                map_)[(control.data_offset + position % control.data_size) / word];
        };
        std::vector<PerfRecord> records;
        const std::uint64_t head = std::atomic_ref(control.data_head);
        for (std::uint64_t tail = control.data_tail; tail < head;) {
            const auto header = std::bit_cast<perf_event_header>(word_at(tail));
            PerfRecord record{.misc = header.misc};
            for (std::size_t at = word; at < header.size; at += word)
                record.words.push_back(word_at(tail + at));
            if (header.type == type)
                records.push_back(std::move(record));
            tail += header.size;
        }
        std::atomic_ref(control.data_tail) = head;
        return records;
    }

    [[nodiscard]] int fd() const { return event_.get(); }

private:
    static constexpr std::size_t word = sizeof(std::uint64_t);
    const std::size_t size_ = (1 + 1024) * std::size_t{4096};
    Fd event_;
    void *map_;
};

} // namespace ustack::test
