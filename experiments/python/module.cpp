#include "experiments/python/module.h"

#include "assay/core/version.h"
#include "engine/core/printable.h"
#include "engine/formats/input_guard.h"

namespace assay::python {
namespace {

// A message may quote a name from a file, and Python takes only UTF-8.
void raise_as(const char* type, const Error& error) {
  PyErr_SetString(py::module_::import("assay._errors").attr(type).ptr(),
                  printable_lines(error.what()).c_str());
}

void translate_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const OutputIsInput& error) {
    raise_as("InputError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace
}  // namespace assay::python

PYBIND11_MODULE(_native, module) {
  using namespace assay::python;
  py::register_local_exception_translator(translate_error);
  module.attr("version") = assay::version();
  bind_tensors(module);
  bind_studies(module);
  bind_engine(module);
}
