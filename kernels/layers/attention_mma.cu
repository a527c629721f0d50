// Attention with mma.sync, for a block of four warps. The next tile of keys and values is copied to shared
// memory while this one is multiplied.
#include "kernels/layers/online_softmax.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/mma.cuh"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels::layers {
namespace {

constexpr int mma_threads = token_tile / warp_queries * warp_size;
constexpr int key_steps = token_tile / step_keys;

// `Channels` of each of a tile's tokens. An odd number of vectors to a row keeps ldmatrix free of bank
// conflicts.
template <int Channels>
struct TokenTile {
  static constexpr int vectors = Channels / 8;
  static constexpr unsigned row_bytes = (vectors + 1) * vector_bytes;
  static constexpr unsigned bytes = token_tile * row_bytes;

  // With zeros beyond the tensor.
  template <class T>
  __device__ __forceinline__ static void start_copy(SharedAddress to, const StridedTensor& tensor,
                                                    const Pixel& first, int tokens, int channel,
                                                    int channels) {
    constexpr int rows_at_once = mma_threads / vectors;
    const T* head = address_of<T>(tensor, {first.image, first.y, 0}, 0);
    const unsigned vector = threadIdx.x % vectors;
    const unsigned pitch = tensor.pixel_stride / 8;
#pragma unroll
    for (int round = 0; round < token_tile / rows_at_once; ++round) {
      const unsigned row = round * rows_at_once + threadIdx.x / vectors;
      const bool exists =
          static_cast<int>(first.x + row) < tokens && static_cast<int>(channel + 8 * vector) < channels;
      cp_async(to + (row * row_bytes + vector * vector_bytes), head,
               exists ? (first.x + row) * pitch + channel / 8 + vector : 0, exists);
    }
  }
};

// A deep head's keys come in chunks of `Depth` channels, and its queries are then copied again with each. A
// wide head's values are shared among blocks, which each work the scores out.
template <class T, int Depth, int Values, bool Chunked>
class WarpAttention {
 public:
  using KeyTile = TokenTile<Depth>;
  using ValueTile = TokenTile<Values>;
  // Two stages, each with keys, values and queries. Only deep heads use the second one's queries.
  static constexpr unsigned stage_bytes = 2 * KeyTile::bytes + ValueTile::bytes;
  static constexpr unsigned shared_bytes = 2 * stage_bytes - (Chunked ? 0 : KeyTile::bytes);

  __device__ __forceinline__ explicit WarpAttention(const Attention& task)
      : task_(task), first_(first_query(task.of)), chunks_(Chunked ? divide_up(task.of.depth, Depth) : 1) {}

  __device__ __forceinline__ void run() {
    const int keys = task_.of.keys;
    const bool has_queries = static_cast<int>(own_first().x) < task_.of.queries;
    unsigned stage = 0;
    follow_earlier_kernels();
    start_copies(stage, 0, 0);
    for (int key = 0; key < keys; key += token_tile) {
      Scores scores{};
      for (int chunk = 0; chunk < chunks_; ++chunk, stage ^= 1U) {
        cp_async_wait<0>();
        __syncthreads();
        const bool is_last = chunk + 1 == chunks_;
        if (!is_last || key + token_tile < keys)
          start_copies(stage ^ 1U, is_last ? key + token_tile : key, is_last ? 0 : chunk + 1);
        if (!has_queries) continue;
        if (Chunked || key == 0) load_queries(stage);
        if (key + token_tile <= keys) {
          take_tile<true>(stage, key, is_last, scores);
        } else {
          take_tile<false>(stage, key, is_last, scores);
        }
      }
    }
    __syncthreads();
    if (has_queries)
      softmax_.store(task_.of, own_first(), blockIdx.y * Values,
                     keys_of(0) + warp_index() * warp_queries * 2 * Values);
  }

 private:
  using Scores = Array<Accumulators, 2 * key_steps>;

  __device__ __forceinline__ static SharedAddress keys_of(unsigned stage) {
    return SharedAddress::of_vector(0) + stage * stage_bytes;
  }
  __device__ __forceinline__ static SharedAddress values_of(unsigned stage) {
    return keys_of(stage) + KeyTile::bytes;
  }
  __device__ __forceinline__ static SharedAddress queries_of(unsigned stage) {
    return values_of(stage) + ValueTile::bytes;
  }

  [[nodiscard]] __device__ __forceinline__ Pixel own_first() const {
    return {first_.image, first_.y, first_.x + warp_index() * warp_queries};
  }

  __device__ __forceinline__ void start_copies(unsigned stage, unsigned key, int chunk) const {
    const Products& of = task_.of;
    const Pixel first_key{first_.image, first_.y, key};
    if (Chunked || key == 0)
      KeyTile::template start_copy<T>(queries_of(stage), of.query, first_, of.queries, chunk * Depth,
                                      of.depth);
    KeyTile::template start_copy<T>(keys_of(stage), of.key, first_key, of.keys, chunk * Depth, of.depth);
    if (chunk + 1 == chunks_)
      ValueTile::template start_copy<T>(values_of(stage), task_.value, first_key, of.keys,
                                        blockIdx.y * Values, of.output.padded_channels);
    cp_async_commit();
  }

  __device__ __forceinline__ void load_queries(unsigned stage) {
    const SharedAddress own =
        queries_of(stage) + ((warp_index() * warp_queries + lane_index() % 16) * KeyTile::row_bytes +
                             lane_index() / 16 * vector_bytes);
#pragma unroll
    for (int k = 0; k < Depth / 16; ++k) queries_[k] = ldmatrix(own + 2 * k * vector_bytes);
  }

  // In a last tile that is not full, the steps without keys are skipped.
  template <bool Full>
  __device__ __forceinline__ void take_tile(unsigned stage, int key, bool is_last_chunk, Scores& scores) {
    const int count = Full ? token_tile : task_.of.keys - key;
    const int lane = lane_index();
    const SharedAddress keys =
        keys_of(stage) + ((lane % 8 + lane / 16 * 8) * KeyTile::row_bytes + lane / 8 % 2 * vector_bytes);
#pragma unroll
    for (int step = 0; step < key_steps; ++step) {
      if (16 * step >= count) break;
#pragma unroll
      for (int k = 0; k < Depth / 16; ++k) {
        const uint4 columns = ldmatrix(keys + (16 * step * KeyTile::row_bytes + 2 * k * vector_bytes));
        mma<T>(scores[2 * step], queries_[k], columns.x, columns.y);
        mma<T>(scores[2 * step + 1], queries_[k], columns.z, columns.w);
      }
    }
    if (!is_last_chunk) return;
    softmax_.template exponentiate<Full>(task_, own_first(), key, scores.at);

    const SharedAddress values =
        values_of(stage) + (lane % 16 * ValueTile::row_bytes + lane / 16 * vector_bytes);
#pragma unroll
    for (int step = 0; step < key_steps; ++step) {
      if (16 * step >= count) break;
      const uint4 weights = softmax_.operand_of(scores[2 * step], scores[2 * step + 1]);
#pragma unroll
      for (int pair = 0; pair < Values / 16; ++pair) {
        const uint4 columns =
            ldmatrix<true>(values + (16 * step * ValueTile::row_bytes + 2 * pair * vector_bytes));
        mma<T>(softmax_.sums[0][2 * pair], weights, columns.x, columns.y);
        mma<T>(softmax_.sums[0][2 * pair + 1], weights, columns.z, columns.w);
      }
    }
  }

  const Attention& task_;
  const Pixel first_;
  const int chunks_;
  uint4 queries_[Depth / 16] = {};
  OnlineSoftmax<T, Values> softmax_;
};

template <class T, int Depth, int Values, bool Chunked>
__global__ void __launch_bounds__(mma_threads, Chunked ? 2 : (Depth < 64 ? 4 : 3))
    attention_mma_kernel([[maybe_unused]] const CNNBENCH_GRID_CONSTANT Attention task) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  WarpAttention<T, Depth, Values, Chunked>(task).run();
#endif
}

template <int Depth, int Values, bool Chunked = false>
void launch_attention(const Attention& task, cudaStream_t stream) {
  const auto launch_for = [&](auto type) {
    using T = decltype(type);
    launch_early(attention_mma_kernel<T, Depth, Values, Chunked>, product_grid(task.of, Values), mma_threads,
                 WarpAttention<T, Depth, Values, Chunked>::shared_bytes, stream, task);
  };
  task.of.element == Element::f16 ? launch_for(__half{}) : launch_for(__nv_bfloat16{});
}

}  // namespace

void attention_on_tensor_cores(const Attention& task, cudaStream_t stream) {
  const int depth = task.of.depth;
  const int values = task.of.output.padded_channels;
  if (depth > 64 || values > 64) return launch_attention<64, 128, true>(task, stream);
  if (depth > 32) return launch_attention<64, 64>(task, stream);
  if (values > 32) return launch_attention<32, 64>(task, stream);
  launch_attention<32, 32>(task, stream);
}

}  // namespace cnnbench::kernels::layers
