#pragma once

#include <array>
#include <rocelab/fluid/bottleneck.hpp>

namespace rocelab::inline v1::fluid::detail {

/// In the order of `Parameter`.
inline constexpr std::array parameter_names{
    "g",    "rai",  "timer", "byte_counter", "cnp_interval", "alpha_interval",
    "kmin", "kmax", "pmax",  "delay"};

/// Calls `visit` with each parameter's field, in the order of `Parameter`.
template <class Model, class Visitor>
auto with_parameters(Model& model, Visitor visit) {
    auto& dcqcn = model.dcqcn;
    return visit(dcqcn.g, dcqcn.rai, dcqcn.timer, dcqcn.byte_counter, dcqcn.cnp_interval,
                 dcqcn.alpha_interval, model.red.kmin, model.red.kmax, model.red.pmax, model.delay);
}

/// A model's parameters as bare scalars, which may then be given derivatives or differ by lane.
template <class Scalar>
class Parameters {
public:
    explicit Parameters(const Bottleneck& model)
        : values_(with_parameters(model,
                                  [](const auto&... fields) { return Values{bare(fields)...}; })) {}

    Scalar& operator[](Parameter name) { return values_.at(static_cast<std::size_t>(name)); }
    const Scalar& operator[](Parameter name) const {
        return values_.at(static_cast<std::size_t>(name));
    }

    void copy_to(Bottleneck& model) const {
        with_parameters(model, [&](auto&... fields) {
            auto value = values_.begin();
            (assign(fields, *value++), ...);
        });
    }

private:
    using Values = std::array<Scalar, parameter_names.size()>;

    static double bare(double number) { return number; }
    static double bare(const auto& quantity) { return quantity.value(); }
    static void assign(double& field, double value) { field = value; }
    template <class Quantity>
    static void assign(Quantity& field, double value) {
        field = Quantity::from_value(value);
    }

    Values values_;
};

}
