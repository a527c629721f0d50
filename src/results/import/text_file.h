#pragma once

#include <filesystem>
#include <string>

namespace cnnbench {

inline constexpr std::size_t largest_text_file = std::size_t{256} << 20U;

bool is_sqlite_file(const std::filesystem::path& path);
// Refuses a larger file before reading it. A pipe works too.
std::string read_bytes(const std::filesystem::path& path);

// A name for iconv.
std::string detect_encoding(std::string_view bytes);
// UTF-8 without a byte order mark.
std::string decode_text(const std::string& file_name, std::string bytes, const std::string& encoding);

}  // namespace cnnbench
