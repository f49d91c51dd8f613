#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <rocelab/core/priority.hpp>
#include <rocelab/core/units.hpp>
#include <rocelab/scenario/service.hpp>
#include <vector>

namespace py = pybind11;

template <class T>
py::class_<T> settings(py::module_& module, const char* name) {
    return py::class_<T>(module, name).def(py::init());
}

/// With the fields of its `service` as its own.
template <class T>
py::class_<T> with_service(py::module_& module, const char* name) {
    using rocelab::Service;
    auto bound = settings<T>(module, name);
    const auto forward = [&]<class Field>(const char* key, Field Service::* field) {
        bound.def_property(
            key, [field](const T& self) { return self.service.*field; },
            [field](T& self, const Field& value) { self.service.*field = value; });
    };
    forward("priority", &Service::priority);
    forward("dscp", &Service::dscp);
    forward("mtu", &Service::mtu);
    return bound;
}

void bind_headroom(py::module_& module);
void bind_link(py::module_& module);
void bind_qos(py::module_& module);
void bind_check(py::module_& module);
void bind_jobs(py::module_& module);
void bind_scenario(py::module_& module);
void bind_result(py::module_& module);
void bind_fluid(py::module_& module);
void bind_simulation(py::module_& module);
void bind_solver(py::module_& module);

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
