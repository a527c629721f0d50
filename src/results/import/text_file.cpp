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
  // uchardet's table of UTF-8 leaves out U+10000 to U+1FFFF, so it is shown a letter for each emoji.
  const std::string shown = substituted(R"(\xF0[\x90-\x9F][\x80-\xBF]{2})", bytes, "é");
  const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector(uchardet_new(), uchardet_delete);
  // uchardet is sure of UTF-8 once it has seen five characters beyond ASCII, and a file may have just one.
  constexpr int readings = 5;
  for (int i = 0; i < readings; ++i) uchardet_handle_data(detector.get(), shown.data(), shown.size());
  uchardet_data_end(detector.get());
  return uchardet_get_charset(detector.get());
}

std::string decode_text(const std::string& file_name, std::string bytes, const std::string& encoding) {
  if (!is_read_as_utf8(encoding)) {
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
