// Typed access to a saved report. A missing field is empty or zero; a wrong one is an `Error`
// that names it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace prof::compare {

using Json = nlohmann::json;

const Json &member(const Json &object, std::string_view key);
const Json &list_at(const Json &object, std::string_view key);
std::string text_at(const Json &object, const std::string &key);
double number_at(const Json &object, const std::string &key, double if_missing = 0);
std::vector<double> numbers_at(const Json &object, const std::string &key, size_t count,
                               double least = 0);

/// `key` is what an error calls it.
double checked_number(const Json &number, const std::string &key, double least = 0,
                      double most = 0x1p62);

} // namespace prof::compare
