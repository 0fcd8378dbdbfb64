// The JSON library is slow to compile, so only this file uses it.
#include <nlohmann/json.hpp>

#include "cli/report.h"

namespace minitpu::cli {

std::string to_json(const Report& report) {
  using Json = nlohmann::ordered_json;
  Json object = Json::object();
  for (const Report::Entry& entry : report.entries) {
    std::visit([&](const auto& value) { object[Json::json_pointer(entry.path)] = value; },
               entry.value);
  }
  // A file's name in a message need not be UTF-8.
  return object.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace minitpu::cli
