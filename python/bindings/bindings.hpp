#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <rocelab/core/priority.hpp>
#include <rocelab/core/units.hpp>
#include <vector>

#include "box.hpp"

namespace py = pybind11;

/// In Python a value of an enumeration is its name.
template <class Enum>
struct ByName {
    Enum value{};

    ByName() = default;
    ByName(Enum given) : value(given) {}
    operator Enum() const { return value; }
};

void bind_headroom(py::module_& module);
void bind_csv(py::module_& module);
void bind_huge_pages(py::module_& module);
void bind_link(py::module_& module);
void bind_qos(py::module_& module);
void bind_replay(py::module_& module);
void bind_resolve(py::module_& module);
void bind_check(py::module_& module);
void bind_trace(py::module_& module);
void bind_survey(py::module_& module);
void bind_components(py::module_& module);
void bind_nic_components(py::module_& module);
void bind_switch_components(py::module_& module);
void bind_uet_components(py::module_& module);
void bind_controllers(py::module_& module);
void bind_scenario(py::module_& module);
void bind_result(py::module_& module);
void bind_fluid(py::module_& module);
void bind_simulation(py::module_& module);

namespace pybind11::detail {

/// In Python a quantity is a number of seconds, bytes, metres or bit/s.
template <class Unit>
struct type_caster<boost::units::quantity<Unit>> {
    PYBIND11_TYPE_CASTER(boost::units::quantity<Unit>, const_name("float"));

    bool load(handle source, bool convert) {
        make_caster<double> number;
        if (!number.load(source, convert)) return false;
        value = boost::units::quantity<Unit>::from_value(cast_op<double>(number));
        return true;
    }

    static handle cast(const boost::units::quantity<Unit>& quantity, return_value_policy /*policy*/,
                       handle /*parent*/) {
        return PyFloat_FromDouble(quantity.value());
    }
};

template <class Enum>
struct type_caster<ByName<Enum>> {
    PYBIND11_TYPE_CASTER(ByName<Enum>, const_name("str"));

    bool load(handle source, bool convert) {
        make_caster<std::string> text;
        if (!text.load(source, convert)) return false;
        for (int index = 0; const std::string_view each : names_of(rocelab::detail::Tag<Enum>{})) {
            value = static_cast<Enum>(index++);
            if (each == cast_op<std::string&>(text)) return true;
        }
        return false;
    }

    static handle cast(ByName<Enum> named, return_value_policy /*policy*/, handle /*parent*/) {
        return str(rocelab::detail::name_of(named.value)).release();
    }
};

template <>
struct type_caster<rocelab::Priorities> {
    PYBIND11_TYPE_CASTER(rocelab::Priorities, const_name("list[int]"));

    bool load(handle source, bool convert) {
        make_caster<std::vector<int>> members;
        if (!members.load(source, convert)) return false;
        for (const int priority : cast_op<std::vector<int>&>(members))
            value = value | rocelab::Priorities{priority};
        return true;
    }

    static handle cast(rocelab::Priorities priorities, return_value_policy /*policy*/,
                       handle /*parent*/) {
        list members;
        for (const int priority : priorities) members.append(priority);
        return members.release();
    }
};

}
