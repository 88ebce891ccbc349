// SPDX-License-Identifier: GPL-2.0-only
// A synthetic chain, and three stock libraries. They come without headers, so calls go by name.
#include "workloads.hpp"

#include "base/error.hpp"

#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <stdexcept>

namespace ustack::bench {
namespace {

template <typename Returns = void *, typename... Arguments>
Returns call(void *library, const char *name, Arguments... arguments) {
    void *function = dlsym(library, name);
    if (function == nullptr)
        throw std::runtime_error(text("no function {}", name));
    return reinterpret_cast<Returns (*)(Arguments...)>(function)(arguments...);
}

void require(bool succeeded, const char *what) {
    if (!succeeded)
        throw std::runtime_error(text("{} failed", what));
}

template <int Depth>
[[gnu::noipa]] void descend() {
    if constexpr (Depth > 0) {
        descend<Depth - 1>();
    } else {
        for (int i = 0; i < 50; ++i) {
            void *block = std::malloc(1);
            benchmark::DoNotOptimize(block);
            std::free(block);
        }
    }
    benchmark::ClobberMemory();
}

void run_python(void *library) {
    call<void>(library, "Py_InitializeEx", 0);
    const char *script =
        "import json, re, argparse, decimal\n"
        "json.loads(json.dumps([{'k': [i] * 99} for i in range(300)], indent=1))\n";
    require(call<int>(library, "PyRun_SimpleString", script) == 0, "the Python script");
}

void run_sqlite(void *library) {
    void *database = nullptr;
    require(call<int>(library, "sqlite3_open", ":memory:", &database) == 0, "sqlite3_open");
    const char *script =
        "create table t(a, b); create index i on t(b);"
        "insert into t with recursive n(x) as (select 1 union all select x + 1 from n limit 500)"
        "  select x % 17, hex(x) || x from n;"
        "select a, group_concat(b) from t where a in (select a from t where b > '5') group by a;";
    require(call<int>(library, "sqlite3_exec", database, script, nullptr, nullptr, nullptr) == 0,
            "the SQL script");
    call<int>(library, "sqlite3_close", database);
}

void run_llvm(void *library) {
    const std::string_view source = R"(
        define i64 @sum(ptr %p, i64 %n) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %s = phi i64 [0, %entry], [%t, %loop]
          %q = getelementptr i64, ptr %p, i64 %i
          %v = load i64, ptr %q
          %t = add i64 %s, %v
          %next = add i64 %i, 1
          %done = icmp eq i64 %next, %n
          br i1 %done, label %exit, label %loop
        exit:
          ret i64 %t
        })";
    void *buffer = call(library, "LLVMCreateMemoryBufferWithMemoryRangeCopy", source.data(),
                        source.size(), "sum");
    void *module = nullptr;
    char *message = nullptr;
    require(call<int>(library, "LLVMParseIRInContext", call(library, "LLVMContextCreate"), buffer,
                      &module, &message) == 0,
            "parsing IR");
    require(call(library, "LLVMRunPasses", module, "default<O3>", nullptr,
                 call(library, "LLVMCreatePassBuilderOptions")) == nullptr,
            "optimising IR");
}

} // namespace

const std::vector<Workload> &workloads() {
    static const std::vector<Workload> all{
        // The harness adds the other frames of 32.
        {"synthetic", nullptr, [](void *) { descend<24>(); }, 1},
        {"python", "libpython3*.so.1.0", run_python, 23},
        {"sqlite", "libsqlite3.so.0", run_sqlite, 7},
        {"llvm", "libLLVM.so.*", run_llvm, 7},
    };
    return all;
}

} // namespace ustack::bench
