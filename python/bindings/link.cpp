#include <rocelab/link/phy.hpp>
#include <rocelab/link/snr.hpp>

#include "bindings.hpp"

void bind_link(py::module_& module) {
    using namespace rocelab;
    py::enum_<Modulation>(module, "Modulation")
        .value("nrz", Modulation::nrz)
        .value("pam4", Modulation::pam4);
    module.def("ber_from_snr", &ber_from_snr);
    module.def("snr_from_ber", &snr_from_ber);

    Settings<FecCode>(module, "FecCode")
        .field("n", &FecCode::n)
        .field("k", &FecCode::k)
        .field("symbol_bits", &FecCode::symbol_bits)
        .field("interleave", &FecCode::interleave)
        .def_static("named", &FecCode::named)
        .def_static("for_speed", &FecCode::for_speed)
        .def_static("usual_interleave", &FecCode::usual_interleave)
        .def("check", &FecCode::check)
        .def("correctable", &FecCode::correctable)
        .def("data_bits", &FecCode::data_bits)
        .def("codewords_touched", &FecCode::codewords_touched)
        .def("latency", &FecCode::latency);
    py::class_<BitErrors>(module, "BitErrors")
        .def(py::init([](double ber, std::optional<double> burst, bool precoding) {
            return BitErrors{ber, burst, precoding};
        }));
    module.def("codeword_errors", [](const FecCode& code, const BitErrors& errors) {
        CodewordErrors found = codeword_errors(code, errors);
        return std::tuple(std::move(found.histogram), found.uncorrectable, found.post_fec_ber);
    });
    module.def("frame_loss_ratio", &frame_loss_ratio);
    module.def("frame_loss_given", &detail::frame_loss_given);
    module.def("ber_for_frame_loss", &ber_for_frame_loss);

    py::class_<Phy>(module, "Phy")
        .def(py::init([](const FecCode& fec, Time latency, const BitErrors& errors,
                         const std::vector<std::pair<Time, double>>& points,
                         const std::string& label) {
            Phy::Params params{fec, latency, errors, {}, label};
            for (const auto& [time, ber] : points) params.ber_over_time.push_back({time, ber});
            return Phy(std::move(params));
        }));
}
