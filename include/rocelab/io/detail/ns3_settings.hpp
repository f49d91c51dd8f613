#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <rocelab/io/ns3_files.hpp>
#include <span>
#include <string>
#include <vector>

namespace rocelab::inline v1::io::detail {

/// The keys and values of an ns-3 RDMA config file. It notes which were asked for, so that none is
/// passed over in silence.
class Ns3Settings {
public:
    using Values = std::span<const std::string>;

    Ns3Settings(const std::filesystem::path& path, Warnings& warnings) : name_(path.string()) {
        TextFile file(path);
        file.located([&] {
            Entry* open = nullptr;
            while (file.next()) open = read_line(file, open, warnings);
        });
    }

    /// Calls `use` with the key's values if the file has it, and puts the place before a complaint.
    template <class Use>
    bool with(std::string_view key, Use use) {
        const auto found = entries_.find(key);
        if (found == entries_.end()) return false;
        Entry& entry = found->second;
        entry.used = true;
        rocelab::detail::at_place(entry.place, [&] { use(Values(entry.values)); });
        return true;
    }

    template <class Use>
    bool with_one(std::string_view key, Use use) {
        return with(key, [&](Values values) {
            require(values.size() == 1, "{} takes one value, but has {}", key,
                    values.empty() ? "none" : excerpt(fmt::format("{}", fmt::join(values, " "))));
            use(std::string_view(values[0]));
        });
    }

    // A missing key takes its customary value, and is listed in `defaulted`.
    double number(std::string_view key, double customary, double low, double high) {
        return get(key, customary, [&](std::string_view text) {
            const double value = to_number(key, text);
            rocelab::detail::require_within(key, value, low, high);
            return value;
        });
    }

    int integer(std::string_view key, int customary, int low, int high) {
        return get(key, customary, [&](std::string_view text) {
            return static_cast<int>(to_integer(key, text, low, high));
        });
    }

    bool flag(std::string_view key, bool customary) {
        return integer(key, customary ? 1 : 0, 0, 1) == 1;
    }

    Rate rate(std::string_view key, Rate customary, Rate low) {
        return get(key, customary, [&](std::string_view text) {
            const Rate value = rocelab::detail::at_place(key, [&] { return parse<Rate>(text); });
            rocelab::detail::require_within(key, value, low, rocelab::detail::fastest_rate);
            return value;
        });
    }

    /// A count, then that many pairs of a rate in bit/s and a value.
    std::map<Rate, double> table(std::string_view key) {
        std::map<Rate, double> rows;
        with(key, [&](Values values) {
            require(!values.empty(), "{} has no values", key);
            const auto count = to_integer(key, values[0], 0, 1000);
            require(std::ssize(values) == 1 + 2 * count,
                    "{} announces {} pairs of rate and value, but {} numbers follow", key, count,
                    values.size() - 1);
            for (std::size_t at = 1; at < values.size(); at += 2) {
                rows[to_number("a rate", values[at]) * 1_bps] =
                    to_number("a value", values[at + 1]);
            }
        });
        return rows;
    }

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const std::string& place(std::string_view key) const {
        const auto found = entries_.find(key);
        return found == entries_.end() ? name_ : found->second.place;
    }
    [[nodiscard]] const std::vector<std::string>& defaulted() const { return defaulted_; }

    [[nodiscard]] std::vector<std::string> unused() const {
        std::vector<std::string> keys;
        for (const auto& [key, entry] : entries_) {
            if (!entry.used) keys.push_back(key);
        }
        return keys;
    }

private:
    struct Entry {
        std::string place;
        std::vector<std::string> values;
        bool used = false;
    };

    static constexpr auto known_keys = std::to_array<std::string_view>({"ACK_HIGH_PRIO",
                                                                        "ALPHA_RESUME_INTERVAL",
                                                                        "BUFFER_SIZE",
                                                                        "CC_MODE",
                                                                        "CLAMP_TARGET_RATE",
                                                                        "DATA_RATE",
                                                                        "DCTCP_RATE_AI",
                                                                        "ENABLE_QCN",
                                                                        "ENABLE_TRACE",
                                                                        "ERROR_RATE_PER_LINK",
                                                                        "EWMA_GAIN",
                                                                        "FAST_REACT",
                                                                        "FAST_RECOVERY_TIMES",
                                                                        "FCT_OUTPUT_FILE",
                                                                        "FLOW_FILE",
                                                                        "GLOBAL_T",
                                                                        "HAS_WIN",
                                                                        "INT_MULTI",
                                                                        "KMAX_MAP",
                                                                        "KMIN_MAP",
                                                                        "L2_ACK_INTERVAL",
                                                                        "L2_BACK_TO_ZERO",
                                                                        "L2_CHUNK_SIZE",
                                                                        "LINK_DELAY",
                                                                        "LINK_DOWN",
                                                                        "MIN_RATE",
                                                                        "MI_THRESH",
                                                                        "MULTI_RATE",
                                                                        "PACKET_PAYLOAD_SIZE",
                                                                        "PAUSE_TIME",
                                                                        "PFC_OUTPUT_FILE",
                                                                        "PINT_LOG_BASE",
                                                                        "PINT_PROB",
                                                                        "PMAX_MAP",
                                                                        "QLEN_MON_END",
                                                                        "QLEN_MON_FILE",
                                                                        "QLEN_MON_START",
                                                                        "RATE_AI",
                                                                        "RATE_BOUND",
                                                                        "RATE_DECREASE_INTERVAL",
                                                                        "RATE_HAI",
                                                                        "RP_TIMER",
                                                                        "SAMPLE_FEEDBACK",
                                                                        "SIMULATOR_STOP_TIME",
                                                                        "TOPOLOGY_FILE",
                                                                        "TRACE_FILE",
                                                                        "TRACE_OUTPUT_FILE",
                                                                        "USE_DYNAMIC_PFC_THRESHOLD",
                                                                        "U_TARGET",
                                                                        "VAR_WIN"});

    static const std::string_view* find_key(std::string_view word) {
        using rocelab::detail::lower_case;
        const auto* found = std::ranges::find(known_keys, lower_case(word), lower_case);
        return found == known_keys.end() ? nullptr : found;
    }

    /// Keys may share a line, and numbers may run on into the next. Returns the entry they would
    /// join.
    Entry* read_line(const TextFile& file, Entry* open, Warnings& warnings) {
        std::string_view first = file.words()[0];
        const bool runs_on =
            open != nullptr && (open->values.empty() || rocelab::detail::take_number(first));
        if (find_key(file.words()[0]) == nullptr && !runs_on) {
            require(warnings.size() < 200,
                    "too many unknown keys; this is not an ns-3 RDMA config file");
            warnings.push_back(fmt::format("{}: {} is not a known key, so this line is ignored",
                                           file.place(), excerpt(file.words()[0])));
            return nullptr;
        }
        for (const std::string_view word : file.words()) {
            const std::string_view* key = find_key(word);
            if (key == nullptr) {
                if (word != "=") open->values.emplace_back(word);
                continue;
            }
            open = &entries_[std::string(*key)];
            if (!open->place.empty()) {
                warnings.push_back(fmt::format("{}: {} replaces its value from {}", file.place(),
                                               *key, open->place));
            }
            *open = {file.place(), {}, false};
        }
        return open;
    }

    template <class T, class Convert>
    T get(std::string_view key, T customary, Convert convert) {
        T value = customary;
        if (!with_one(key, [&](std::string_view text) { value = convert(text); })) {
            defaulted_.push_back(fmt::format("{} {}", key, customary));
        }
        return value;
    }

    std::string name_;
    std::map<std::string, Entry, std::less<>> entries_;
    std::vector<std::string> defaulted_;
};

}
