// `heddle._native`: the C++ wrapper as it is, with the interpreter lock released around all that takes time. The
// package's own interface is in Python. Text that need not be UTF-8, such as paths and diagnostics, crosses as bytes.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <future>
#include <heddle/heddle.hpp>

namespace {

namespace nb = nanobind;
using namespace heddle;

template <typename Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Triple = std::array<uint32_t, 3>;

nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }
std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

template <typename Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

nb::tuple describe(const Log& log) {
  nb::list diagnostics;
  for (const auto& [severity, file, line, column, message] : log.diagnostics) {
    diagnostics.append(nb::make_tuple(static_cast<int>(severity), bytes_of(file), line, column, bytes_of(message)));
  }
  return nb::make_tuple(bytes_of(log.text), diagnostics, bytes_of(log.printed));
}

void raise_failure(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(static_cast<PyObject*>(type), nb::make_tuple(error.status(), describe(error.log())).ptr());
  }
}

/// Python runs its signal handlers only when asked, so this thread keeps asking while another runs the kernel.
nb::bytes run_until_interrupted(const Kernel& kernel, const Launch& launch) {
  std::future<std::string> printed = std::async(std::launch::async, [&] { return kernel.run(launch); });
  while (unlocked([&] { return printed.wait_for(std::chrono::milliseconds(50)); }) != std::future_status::ready) {
    if (PyErr_CheckSignals() == 0) continue;
    launch.cancel();
    unlocked([&] { printed.wait(); });
    throw nb::python_error();
  }
  return bytes_of(printed.get());
}

void bind_options(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(nb::init())
      .def("target", [](Options& options, const std::string& name) { options.target(name); })
      .def("flag", [](Options& options, const nb::bytes& word) { options.flag(text_of(word)); })
      .def("header", [](Options& options, const nb::bytes& name, const nb::bytes& contents) {
        options.header(text_of(name), text_of(contents));
      });
}

void bind_launch(nb::module_& module) {
  const auto construct = [](Launch* launch, Triple grid, Triple block, size_t dynamic_shared, double timeout) {
    Launch made({grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]});
    new (launch) Launch(std::move(made.dynamic_shared(dynamic_shared).timeout(timeout)));
  };
  // A conversion would be a copy, and the kernel's stores would be lost with it.
  const auto in_place = nb::arg("memory").noconvert();
  nb::class_<Launch>(module, "Launch")
      .def("__init__", construct)
      .def("signed", [](Launch& launch, int64_t number) { launch.value(number); })
      .def("unsigned", [](Launch& launch, uint64_t number) { launch.value(number); })
      .def("real", [](Launch& launch, double number) { launch.value(number); })
      .def("struct", [](Launch& launch, const nb::bytes& bytes) { launch.bytes(bytes.data(), bytes.size()); })
      .def("shared", [](Launch& launch, size_t size) { launch.shared(size); })
      .def("null", [](Launch& launch) { launch.buffer(static_cast<void*>(nullptr), 0); })
      .def(
          "buffer", [](Launch& launch, const Bytes<uint8_t>& memory) { launch.buffer(memory.data(), memory.size()); },
          in_place, nb::keep_alive<1, 2>())
      .def(
          "read_only_buffer",
          [](Launch& launch, const Bytes<const uint8_t>& memory) { launch.buffer(memory.data(), memory.size()); },
          in_place, nb::keep_alive<1, 2>());
}

void bind_kernel(nb::module_& module) {
  const auto parameters = [](const Kernel& kernel) {
    nb::list all;
    for (const auto& [name, kind, size, type] : kernel.parameters()) all.append(nb::make_tuple(name, kind, size, type));
    return all;
  };
  nb::class_<Kernel>(module, "Kernel")
      .def("symbol", &Kernel::symbol)
      .def("readable_name", &Kernel::readable_name)
      .def("parameters", parameters)
      .def("figure", &Kernel::figure, nb::call_guard<nb::gil_scoped_release>())
      .def("run", run_until_interrupted);
}

void bind_program(nb::module_& module) {
  const auto read = [](const Program& program, const std::string& symbol, const Bytes<uint8_t>& memory, size_t offset) {
    unlocked([&] { program.read_variable(symbol, memory.data(), memory.size(), offset); });
  };
  const auto write = [](const Program& program, const std::string& symbol, const nb::bytes& bytes, size_t offset) {
    const std::string given = text_of(bytes);
    unlocked([&] { program.write_variable(symbol, given.data(), given.size(), offset); });
  };
  nb::class_<Program>(module, "Program")
      .def("log", [](const Program& program) { return describe(program.log()); })
      .def("code", [](const Program& program,
                      const std::string& kind) { return bytes_of(unlocked([&] { return program.code(kind); })); })
      .def("report",
           [](const Program& program, const std::string& format) {
             return bytes_of(unlocked([&] { return program.report(format); }));
           })
      .def("kernels", &Program::kernels)
      .def("kernel", &Program::kernel)
      .def("read_variable", read)
      .def("write_variable", write);
}

}  // namespace

NB_MODULE(_native, module) {
  const auto failure = nb::steal(PyErr_NewException("heddle._native.NativeError", nullptr, nullptr));
  module.attr("NativeError") = failure;
  nb::register_exception_translator(raise_failure, failure.ptr());
  bind_options(module);
  bind_launch(module);
  bind_kernel(module);
  bind_program(module);
  module.def("version", heddle_version);
  module.def("targets", targets);
  module.def("compile", [](const nb::bytes& name, const nb::bytes& source, const Options& options) {
    return unlocked([&, name = text_of(name), source = text_of(source)] { return compile(name, source, options); });
  });
}
