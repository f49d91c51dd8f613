#include <rocelab/core/parse.hpp>
#include <rocelab/scenario/limits.hpp>
#include <rocelab/version.hpp>
#include <string>

#include "calls.hpp"

namespace {

template <class Quantity>
void bind_quantity(py::module_& module, const std::string& name) {
    define(module, ("parse_" + name).c_str(), &rocelab::parse<Quantity>);
    define(module, ("format_" + name).c_str(), [](Quantity quantity, int digits) {
        return fmt::format(fmt::runtime(fmt::format("{{:.{}}}", digits)), quantity);
    });
}

}

PYBIND11_MODULE(_core, module) {
    module.attr("version") = rocelab::version;
    module.attr("most_threads") = rocelab::limits::threads;
    module.attr("longest_time") = rocelab::limits::time;
    const auto& error =
        py::register_exception<rocelab::InputError>(module, "InputError", PyExc_ValueError);
    // A message may quote the name of a file, or a line of it, that is not UTF-8.
    static const py::handle input_error = error;
    // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
    py::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            if (thrown) std::rethrow_exception(thrown);
        } catch (const rocelab::InputError& complaint) {
            const py::object text =
                py::bytes(complaint.what()).attr("decode")("utf-8", "backslashreplace");
            PyErr_SetObject(input_error.ptr(), text.ptr());
        }
    });
    error.attr("__module__") = "rocelab";
    error.attr("__doc__") = "Input that cannot be used. The message names the place and the value.";

    bind_quantity<rocelab::Time>(module, "time");
    bind_quantity<rocelab::Bytes>(module, "size");
    bind_quantity<rocelab::Rate>(module, "rate");
    bind_quantity<rocelab::Length>(module, "length");
    bind_components(module);
    bind_controllers(module);
    bind_headroom(module);
    bind_csv(module);
    bind_huge_pages(module);
    bind_link(module);
    bind_qos(module);
    bind_replay(module);
    bind_scenario(module);
    bind_resolve(module);
    bind_nic_components(module);
    bind_switch_components(module);
    bind_uet_components(module);
    bind_check(module);
    bind_survey(module);
    bind_result(module);
    bind_fluid(module);
    bind_simulation(module);
}
