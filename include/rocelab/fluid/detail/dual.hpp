#pragma once

#include <Eigen/Core>

namespace rocelab::inline v1::fluid::detail {

/// A number with its derivatives along N directions.
template <int N>
struct Dual {
    using Slopes = Eigen::Matrix<double, 1, N>;

    double value = 0;
    Slopes slopes = Slopes::Zero();

    Dual(double constant) : value(constant) {}
    Dual(double number, Slopes derivatives) : value(number), slopes(std::move(derivatives)) {}
    static Dual variable(double number, int direction) { return {number, Slopes::Unit(direction)}; }

    friend double value_of(const Dual& x) { return x.value; }
    friend Dual chain(const Dual& x, double result, double slope) {
        return {result, slope * x.slopes};
    }

    friend Dual operator+(const Dual& a, const Dual& b) {
        return {a.value + b.value, a.slopes + b.slopes};
    }
    friend Dual operator-(const Dual& a, const Dual& b) {
        return {a.value - b.value, a.slopes - b.slopes};
    }
    friend Dual operator*(const Dual& a, const Dual& b) {
        return {a.value * b.value, b.value * a.slopes + a.value * b.slopes};
    }
    friend Dual operator/(const Dual& a, const Dual& b) {
        const double ratio = a.value / b.value;
        return {ratio, (a.slopes - ratio * b.slopes) / b.value};
    }
};

}
