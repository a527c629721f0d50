// Every field of a run, once: the struct, SQL, JSON and CSV all follow from this list.
// To add one, add a line here, a column in schema/ and a row in docs/schema.md.

// What was trained
CNNBENCH_FIELD(Text, id)
CNNBENCH_FIELD(Text, workload)
CNNBENCH_FIELD(Text, engine)
CNNBENCH_FIELD(Integer, engine_revision)
CNNBENCH_FIELD(Text, precision)
CNNBENCH_FIELD(Integer, batch)  // for each GPU
CNNBENCH_FIELD(Integer, epochs)
CNNBENCH_FIELD(Real, learning_rate)
CNNBENCH_FIELD(Integer, seed)
CNNBENCH_FIELD(Integer, images)  // in the data set

// The result
CNNBENCH_FIELD(Integer, images_processed)
CNNBENCH_FIELD(Real, size_mb)
CNNBENCH_FIELD(Real, peak_memory_mb)
CNNBENCH_FIELD(Real, seconds)
CNNBENCH_FIELD(Real, images_per_second)
CNNBENCH_FIELD(Real, score)
CNNBENCH_FIELD(Real, final_loss)
CNNBENCH_FIELD(Status, status)

// Where it ran
CNNBENCH_FIELD(Text, card)     // as the driver names it; the CPU's name on the cpu engine
CNNBENCH_FIELD(Real, vram_mb)  // of one card
CNNBENCH_FIELD(Integer, gpus)
CNNBENCH_FIELD(Text, driver)
CNNBENCH_FIELD(Text, cuda)  // the runtime's version
CNNBENCH_FIELD(Text, cudnn)
CNNBENCH_FIELD(Text, source)  // `own_source` for what this program measured
CNNBENCH_FIELD(Text, date)    // from `utc_now`
CNNBENCH_FIELD(Text, note)    // the user's

// Whether to believe it
CNNBENCH_FIELD(Boolean, checked)   // true: passed the check against the reference; false: failed it
CNNBENCH_FIELD(Real, check_error)  // the check's worst error, as a share of its tolerance
CNNBENCH_FIELD(Text, failure)      // why the run failed
CNNBENCH_FIELD(Texts, flags)       // set them with `add_flag`
CNNBENCH_FIELD(Text, imported_from)  // the kind of file, for a result that cnnbench did not measure

// The card and the machine
CNNBENCH_FIELD(Text, gpu_uuid)
CNNBENCH_FIELD(Text, pci_bus_id)
CNNBENCH_FIELD(Text, pci_device_id)
CNNBENCH_FIELD(Text, pci_subsystem_id)
CNNBENCH_FIELD(Text, compute_capability)  // "8.6"
CNNBENCH_FIELD(Integer, sm_count)
CNNBENCH_FIELD(Text, driver_cuda)  // the newest CUDA that the driver supports
CNNBENCH_FIELD(Text, cublas)
CNNBENCH_FIELD(Text, os)
CNNBENCH_FIELD(Text, cpu)
CNNBENCH_FIELD(Text, host)
CNNBENCH_FIELD(Text, cnnbench_version)
CNNBENCH_FIELD(Text, cnnbench_commit)
CNNBENCH_FIELD(Boolean, mig)
CNNBENCH_FIELD(Boolean, wsl)
CNNBENCH_FIELD(Real, max_sm_clock_mhz)
CNNBENCH_FIELD(Real, application_sm_clock_mhz)
CNNBENCH_FIELD(Real, application_memory_clock_mhz)
CNNBENCH_FIELD(Real, power_limit_w)
CNNBENCH_FIELD(Real, default_power_limit_w)

// How the engine ran
CNNBENCH_FIELD(Text, kernel_path)
CNNBENCH_FIELD(Texts, plan_notes)  // such as a plan that a lack of memory changed
CNNBENCH_FIELD(Integer, skipped_updates)
CNNBENCH_FIELD(Real, warmup_seconds)
CNNBENCH_FIELD(Real, spread_percent)  // of the epochs' speeds
CNNBENCH_FIELD(Real, drift_percent)   // in speed, from the first epoch to the last; negative is slower
CNNBENCH_FIELD(Real, tflops)
CNNBENCH_FIELD(Real, peak_tflops)  // measured on this card, at this precision
CNNBENCH_FIELD(Real, peak_percent)

// Conditions while it was timed
CNNBENCH_FIELD(Real, sm_clock_mhz)      // mean
CNNBENCH_FIELD(Real, memory_clock_mhz)  // mean
CNNBENCH_FIELD(Real, max_temperature_c)
CNNBENCH_FIELD(Real, power_w)  // mean
CNNBENCH_FIELD(Real, energy_j)
CNNBENCH_FIELD(Text, energy_source)  // "counter" or "sampled"
CNNBENCH_FIELD(Real, images_per_joule)
CNNBENCH_FIELD(Texts, throttle_reasons)
CNNBENCH_FIELD(Integer, pcie_generation)
CNNBENCH_FIELD(Integer, pcie_width)
CNNBENCH_FIELD(Integer, ecc_corrected)
CNNBENCH_FIELD(Integer, ecc_uncorrected)
CNNBENCH_FIELD(Integer, other_processes)

// A soak
CNNBENCH_FIELD(Integer, soak_rounds)
CNNBENCH_FIELD(Real, soak_seconds)
CNNBENCH_FIELD(Integer, soak_failed_round)
CNNBENCH_FIELD(Real, soak_sustained_percent)  // sustained speed, as a share of the initial speed

// Several GPUs, and clusters
CNNBENCH_FIELD(Texts, rank_cards)
CNNBENCH_FIELD(Texts, rank_hosts)
CNNBENCH_FIELD(Texts, rank_gpu_uuids)
CNNBENCH_FIELD(Text, nccl)
CNNBENCH_FIELD(Real, communication_seconds)
CNNBENCH_FIELD(Text, slurm_job)
CNNBENCH_FIELD(Text, slurm_node)

// Series. The sample lists run side by side, one value to a sample.
CNNBENCH_FIELD(Reals, epoch_seconds)
CNNBENCH_FIELD(Reals, sample_seconds)  // since the first timed step
CNNBENCH_FIELD(Reals, sample_sm_clock_mhz)
CNNBENCH_FIELD(Reals, sample_memory_clock_mhz)
CNNBENCH_FIELD(Reals, sample_temperature_c)
CNNBENCH_FIELD(Reals, sample_power_w)
CNNBENCH_FIELD(Reals, sample_throttle_mask)  // NVML's bits

// Since schema 2. New fields go last, so that the released CSV columns keep their places.
CNNBENCH_FIELD(Text, task)  // "train" or "infer"
CNNBENCH_FIELD(Real, latency_ms)  // of one batch: the median
CNNBENCH_FIELD(Real, latency_p99_ms)
CNNBENCH_FIELD(Real, bandwidth_gb_s)  // of the card's memory, as measured
CNNBENCH_FIELD(Boolean, ecc_enabled)
CNNBENCH_FIELD(Integer, pcie_max_generation)  // the most that the card and its slot can agree on
CNNBENCH_FIELD(Integer, pcie_max_width)
CNNBENCH_FIELD(Texts, occupancy)  // of each hot kernel, as in "convolve_forward: 16 of 48 warps"
CNNBENCH_FIELD(Integer, shared_memory_limit_kb)
CNNBENCH_FIELD(Text, pytorch)  // its version, on the engines that run in it

// Since schema 3
CNNBENCH_FIELD(Text, input_size)  // of one image, as in "3x640x640"
CNNBENCH_FIELD(Integer, parameters)
CNNBENCH_FIELD(Integer, multiply_adds)        // of one image's forward pass
CNNBENCH_FIELD(Real, output_error)            // against the same network in fp32
CNNBENCH_FIELD(Real, latency_with_copies_ms)  // the median, from pinned host memory and back to it
// The card's own record of its memory, over its whole life
CNNBENCH_FIELD(Integer, remapped_rows)
CNNBENCH_FIELD(Integer, retired_pages)
CNNBENCH_FIELD(Text, memory_repair)  // "pending" or "failed"
CNNBENCH_FIELD(Integer, ecc_lifetime_corrected)
CNNBENCH_FIELD(Integer, ecc_lifetime_uncorrected)
// Posts
CNNBENCH_FIELD(Text, posted_card)  // in a post, which has no UUID: the same in all the runs of one card
// int8
CNNBENCH_FIELD(Real, int8_percent)  // of the multiply-adds
// Memory
CNNBENCH_FIELD(Real, timed_memory_mb)  // what the timed steps held, once the search had freed its own
