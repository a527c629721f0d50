#include "results/import/text_file.h"

#include <iconv.h>
#include <uchardet/uchardet.h>

#include <array>
#include <fstream>

#include "record/unicode.h"
#include "results/import/input.h"

namespace cnnbench {

bool is_sqlite_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::array<char, 16> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return std::string_view(start.data(), start.size()) == std::string_view("SQLite format 3", start.size());
}

std::string read_bytes(const std::filesystem::path& path) {
  std::error_code unknown;
  bool is_too_large = std::filesystem::file_size(path, unknown) > largest_text_file && !unknown;
  std::string bytes;
  std::ifstream file(path, std::ios::binary);
  for (std::array<char, 1U << 16U> block{}; file && !is_too_large;
       is_too_large = bytes.size() > largest_text_file)
    bytes.append(block.data(), static_cast<std::size_t>(file.read(block.data(), block.size()).gcount()));
  if (is_too_large)
    refuse("{} is over 256 MiB, the most for a text file. Split it, or import its database.", path.string());
  if (!file.eof()) refuse("Cannot read {}: {}.", path.string(), std::generic_category().message(errno));
  return bytes;
}

std::string detect_encoding(std::string_view bytes) {
  // Valid UTF-8 needs no guess, and uchardet would guess wrongly at a short file with a single accent.
  if (is_utf8(bytes)) return "UTF-8";
  const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector(uchardet_new(), uchardet_delete);
  uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
  uchardet_data_end(detector.get());
  // It tells scripts apart, but a few accents do not show which Latin code page they are in.
  const std::string name = uchardet_get_charset(detector.get());
  const char* latin = "^(|ISO-8859-([1-49]|1[0356])|WINDOWS-125[0478]|IBM8(52|65)|MAC-CENT.*|VISCII)$";
  return match(latin, name) ? "WINDOWS-1252" : name;
}

std::string decode_text(const std::string& file_name, std::string bytes, const std::string& encoding) {
  if (encoding != "UTF-8") {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1)
      refuse("{}: the encoding \"{}\" is unknown. See --encoding and `iconv --list`.", file_name, encoding);
    std::string text(3 * bytes.size(), ' ');
    char *from = bytes.data(), *to = text.data();
    std::size_t unread = bytes.size(), room = text.size();
    iconv(converter, &from, &unread, &to, &room);
    iconv(converter, nullptr, nullptr, &to, &room);
    iconv_close(converter);
    if (unread > 0)
      refuse("{} is not in the encoding \"{}\" at byte {}. If it is text, add --encoding.", file_name,
             encoding, bytes.size() - unread);
    bytes = text.erase(text.size() - room);
  }
  bytes.erase(0, match(R"(^(?:\xEF\xBB\xBF)*+)", bytes)[0].size());
  return is_utf8(bytes) ? std::move(bytes) : mended_utf8(bytes);
}

}  // namespace cnnbench
