#include "network/onnx/tensor_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>

#include "network/onnx/model_file.h"
#include "network/onnx/wire.h"

namespace cnnbench::onnx {
namespace {

// Files are little-endian, as every machine with a CUDA card is.
template <class T>
T load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

double from_fp16(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const auto fraction = static_cast<double>(bits & 1023U);
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & 0x8000U) != 0 ? -size : size;
}

// `bits` holds the element in its low bytes.
void append_element(Numbers& numbers, std::int64_t type, std::uint64_t bits) {
  if (type == f16) return numbers.push_back(from_fp16(bits));
  if (type == bf16) bits <<= 16U;
  if (type == f32 || type == bf16) return numbers.reals.push_back(load<float>(&bits));
  if (type == f64) return numbers.push_back(load<double>(&bits));
  numbers.integers.push_back(type == i8    ? load<std::int8_t>(&bits)
                             : type == i16 ? load<std::int16_t>(&bits)
                             : type == i32 ? load<std::int32_t>(&bits)
                                           : load<std::int64_t>(&bits));
}

Numbers decode(std::int64_t type, std::string_view raw, const std::vector<std::int64_t>& listed) {
  Numbers numbers{.integral = !is_real_type(type)};
  const std::size_t size = element_bytes(type);
  if (type == f32 && !raw.empty()) {
    numbers.reals.resize(raw.size() / size);
    std::memcpy(numbers.reals.data(), raw.data(), numbers.reals.size() * size);
    return numbers;
  }
  for (std::size_t at = 0; at + size <= raw.size(); at += size) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &raw[at], size);
    append_element(numbers, type, bits);
  }
  for (const std::int64_t bits : listed) append_element(numbers, type, bits);
  return numbers;
}

std::string_view entry_value(const std::vector<std::string_view>& entries, std::string_view key) {
  for (const std::string_view entry : entries) {
    std::string_view name;
    std::string_view value;
    for_each_field(entry, [&](const Field& field) { (field.number == 1 ? name : value) = field.bytes; });
    if (name == key) return value;
  }
  return {};
}

}  // namespace

bool is_real_type(std::int64_t type) { return type == f32 || type == f16 || type == f64 || type == bf16; }

std::size_t element_bytes(std::int64_t type) {
  if (type == u8 || type == i8 || type == bool_type) return 1;
  if (type == u16 || type == i16 || type == f16 || type == bf16) return 2;
  if (type == f32 || type == i32 || type == u32) return 4;
  if (type == f64 || type == i64 || type == u64) return 8;
  throw ops::InvalidNode(fmt::format(
      "cnnbench does not have its element type, number {}. Export the model in fp32 or fp16", type));
}

Tensor listed_constant(std::string_view name, const Attribute& attribute) {
  const bool integral = name == "value_int" || name == "value_ints";
  require(integral || name == "value_float" || name == "value_floats",
          "cnnbench reads no constant from a " + printable(name));
  Numbers numbers = integral ? Numbers{true, {}, attribute.integers} : Numbers{false, attribute.reals};
  const Dims dims = name.ends_with('s') ? Dims{static_cast<std::int64_t>(numbers.size())} : Dims{};
  require(count_of(dims) == static_cast<std::int64_t>(numbers.size()), "it needs one value");
  return constant_of(dims, std::move(numbers));
}

Tensor TensorReader::read(std::string_view message, bool weights_too) {
  enum {
    dims_field = 1,
    data_type,
    float_data = 4,
    int32_data,
    int64_data = 7,
    name_field,
    raw_data,
    double_data,
    uint64_data,
    external_data = 13
  };
  constexpr std::size_t most_listed = 16;
  Dims dims;
  std::int64_t type = 0;
  std::string name;
  std::vector<std::string_view> external;
  for_each_field(message, [&](const Field& field) {
    if (field.number == dims_field) append_integers(field, dims, most_listed);
    if (field.number == data_type) type = field.integer;
    if (field.number == name_field) name = printable(field.bytes);
    if (field.number == external_data && external.size() < most_listed) external.push_back(field.bytes);
  });
  try {
    const auto count = static_cast<std::size_t>(count_of(dims));
    if (!weights_too && (is_real_type(type) || type == string_type)) return constant_of(dims, {});
    std::string copied = external.empty() ? "" : read_external(external, count * element_bytes(type));
    std::string_view raw;
    std::vector<std::int64_t> listed;
    for_each_field(message, [&](const Field& field) {
      const int number = field.number;
      if (number == raw_data) raw = field.bytes;
      if (number == float_data || number == double_data) copied += field.bytes;
      if (number == int32_data || number == int64_data || number == uint64_data)
        append_integers(field, listed, count);
    });
    if (raw.empty()) raw = copied;
    const std::size_t held = raw.size() / element_bytes(type) + listed.size();
    require(held == count && (raw.empty() || listed.empty()),
            fmt::format("it is {}, but holds {} values", describe(dims), held));
    Tensor tensor = constant_of(dims, decode(type, raw, listed), name);
    tensor.element = type;
    return tensor;
  } catch (const ops::InvalidNode& error) {
    throw Error(fmt::format("the tensor '{}' cannot be read: {}", name, error.what()));
  }
}

std::string TensorReader::read_external(const std::vector<std::string_view>& entries, std::uint64_t size) {
  namespace fs = std::filesystem;
  const std::string_view location = entry_value(entries, "location");
  const std::string where = fmt::format("its values are in '{}', which ", printable(location));
  std::error_code error;
  const fs::path folder = fs::canonical(folder_, error);
  const fs::path file = fs::weakly_canonical(folder / location, error);
  require(
      !error && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end(),
      where + "is outside the model's folder, or a link to there. Copy that file into the folder");
  require(fs::is_regular_file(file, error), where + "is missing. Keep that file beside the model");

  const std::string_view offset_text = entry_value(entries, "offset");
  std::uint64_t offset = 0;
  const auto parsed = std::from_chars(offset_text.data(), offset_text.data() + offset_text.size(), offset);
  const std::uint64_t length = fs::file_size(file, error);
  require((offset_text.empty() || parsed.ec == std::errc{}) && offset <= length && size <= length - offset,
          where + "is cut short. Export or download it again");
  external_bytes_ += size;
  require(external_bytes_ <= most_model_bytes, "the model's weights are over the limit of 2 GB");
  std::string bytes(size, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), static_cast<std::streamsize>(size));
  require(!stream.fail(), where + "cannot be read");
  return bytes;
}

}  // namespace cnnbench::onnx
