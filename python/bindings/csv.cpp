#include <fmt/format.h>
#include <pybind11/numpy.h>

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "calls.hpp"

namespace {

/// One column of a table, whose numbers are written as Python's `repr` writes them.
class CsvColumn {
public:
    /// An array of 64-bit integers or doubles, or a list of cells that are quoted already.
    explicit CsvColumn(py::handle column) {
        if (py::isinstance<py::list>(column)) {
            texts_ = column.cast<std::vector<std::string_view>>();
        } else if (py::isinstance<py::array_t<double>>(column)) {
            copy(column, reals_);
        } else {
            copy(column, integers_);
        }
    }

    [[nodiscard]] std::size_t rows() const {
        return texts_.size() + reals_.size() + integers_.size();
    }

    void write(std::size_t row, std::string& out) const {
        if (!texts_.empty()) out += texts_[row];
        if (!integers_.empty()) write_integer(integers_[row], out);
        if (!reals_.empty()) write_real(reals_[row], out);
    }

private:
    template <class Number>
    static void copy(py::handle column, std::vector<Number>& numbers) {
        const auto array = column.cast<py::array_t<Number, py::array::c_style>>();
        numbers.assign(array.data(), array.data() + array.size());
    }

    static void write_integer(std::int64_t number, std::string& out) {
        const fmt::format_int digits(number);
        out.append(digits.data(), digits.size());
    }

    /// NaN is an empty cell.
    static void write_real(double number, std::string& out) {
        if (std::isnan(number)) return;
        if (std::abs(number) >= 1e16 || number != std::trunc(number)) {
            out += fmt::to_string(number);
            return;
        }
        if (std::signbit(number)) out += '-';
        write_integer(static_cast<std::int64_t>(std::abs(number)), out);
        out += ".0";
    }

    std::vector<std::string_view> texts_;
    std::vector<double> reals_;
    std::vector<std::int64_t> integers_;
};

/// Python's `csv` makes an object of each number, which took a fifth as long as the run.
std::string csv_rows(const py::list& table) {
    std::vector<CsvColumn> columns;
    for (const py::handle column : table) {
        if (columns.emplace_back(column).rows() != columns.front().rows())
            throw std::length_error("the columns of a table differ in length");
    }
    std::string out;
    const std::size_t rows = columns.empty() ? 0 : columns.front().rows();
    for (std::size_t row = 0; row < rows; ++row) {
        for (const CsvColumn& column : columns) {
            column.write(row, out);
            out += ',';
        }
        out.back() = '\n';
    }
    return out;
}

}

void bind_csv(py::module_& module) { define(module, "csv_rows", &csv_rows); }
