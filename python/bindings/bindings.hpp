#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <rocelab/core/priority.hpp>
#include <rocelab/core/units.hpp>
#include <vector>

namespace py = pybind11;

/// A field of a bound struct, by its offset. `def_readwrite` would compile two functions for each
/// pair of struct and type, which is slow to build and to lint.
struct Field {
    void* (*locate)(py::handle owner);
    std::ptrdiff_t offset;
    py::object (*get)(void* field, py::handle owner);
    void (*set)(void* field, py::handle value);

    template <class Value>
    static py::object get_as(void* field, py::handle owner) {
        return py::cast(*static_cast<Value*>(field), py::return_value_policy::reference_internal,
                        owner);
    }
    template <class Value>
    static void set_as(void* field, py::handle value) {
        *static_cast<Value*>(field) = value.cast<Value>();
    }

    void add_to(py::handle type, const char* name) const;
};

/// A struct of settings, which starts from its defaults.
template <class T>
class Settings : public py::class_<T> {
public:
    Settings(py::module_& module, const char* name) : py::class_<T>(module, name) {
        this->def(py::init());
    }

    template <class Value, class Owner>
    Settings& field(const char* name, Value Owner::* member) {
        return field_at(name, sample_.*member);
    }

    /// The fields of its `service`, as its own.
    Settings& service() {
        return field_at("priority", sample_.service.priority)
            .field_at("dscp", sample_.service.dscp)
            .field_at("mtu", sample_.service.mtu);
    }

private:
    static void* locate(py::handle owner) { return owner.cast<T*>(); }

    template <class Value>
    Settings& field_at(const char* name, const Value& inside) {
        const auto offset =
            reinterpret_cast<const char*>(&inside) - reinterpret_cast<const char*>(&sample_);
        Field{&locate, offset, &Field::get_as<Value>, &Field::set_as<Value>}.add_to(this->ptr(),
                                                                                    name);
        return *this;
    }

    T sample_{};
};

void bind_headroom(py::module_& module);
void bind_link(py::module_& module);
void bind_qos(py::module_& module);
void bind_check(py::module_& module);
void bind_survey(py::module_& module);
void bind_scaling(py::module_& module);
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
