#include "results/import/reader.h"

#include "results/import/input.h"
#include "results/import/text_file.h"

namespace cnnbench {
namespace {

// The first word beyond ASCII lets the user see whether the guess was right.
std::string describe_guess(const std::string& encoding, std::string_view text) {
  const auto word = match(R"(\w{0,20}+[\x80-\xFF][\w\x80-\xFF]*+)", text);
  if (!word) return fmt::format("Assumed the encoding {}.", encoding);
  return fmt::format("Assumed the encoding {}, which gives {}. If that is wrong, add --encoding.", encoding,
                     quoted_value(word[0]));
}

}  // namespace

void read_results(const std::string& file_name, std::string bytes, const ImportOptions& options,
                  ResultSink& sink) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0"))
    throw Error(file_name + " is a workbook or an archive. Save the sheet as CSV, and import that.");
  if (bytes.starts_with("\x1F\x8B")) throw Error(file_name + " is compressed. Unpack it with gunzip first.");
  const std::string encoding = options.encoding.empty() ? detect_encoding(bytes) : options.encoding;
  const std::string text = decode_text(file_name, std::move(bytes), encoding);
  if (trimmed(text).empty()) throw Error(file_name + " is empty.");
  if (options.encoding.empty() && encoding != "UTF-8") sink.remark(describe_guess(encoding, text));

  Input input{text, options, sink, options.source.empty() ? match("[^/]*$", file_name)[0] : options.source};
  try {
    read_leading_json(input);
    const std::string lack = read_tables(input);
    read_benchmark_log(input);
    read_posts_and_records(input);
    read_printed_runs(input);
    read_gpu_insights_payloads(input);
    if (input.is_recognised) return;
    input.here = text;
    input.part.clear();
    if (text.find('\0') < 4)
      refuse("found no results. If this is UTF-16 without its mark, add --encoding utf-16le or utf-16be");
    refuse("found no results. {}", lack.empty() ? "It holds no post, report, table or log" : lack);
  } catch (const Error& error) {
    if (input.is_storing) throw;
    throw Error(fmt::format("{}, {}: {}.", file_name, input.place(), error.what()));
  }
}

}  // namespace cnnbench
