-- The network's size, and more figures of inference. docs/schema.md describes each column.
-- These two ranked every record at its word. `cnnbench export` gives the ranking.
DROP VIEW IF EXISTS median_scores;
DROP VIEW IF EXISTS ok_runs;

ALTER TABLE runs ADD COLUMN posted_card TEXT;
ALTER TABLE runs ADD COLUMN input_size TEXT;
ALTER TABLE runs ADD COLUMN parameters INTEGER;
ALTER TABLE runs ADD COLUMN multiply_adds INTEGER;
ALTER TABLE runs ADD COLUMN output_error REAL;
ALTER TABLE runs ADD COLUMN latency_with_copies_ms REAL;
ALTER TABLE runs ADD COLUMN int8_percent REAL;
ALTER TABLE runs ADD COLUMN timed_memory_mb REAL;

-- The card's own record of its memory.
ALTER TABLE runs ADD COLUMN remapped_rows INTEGER;
ALTER TABLE runs ADD COLUMN retired_pages INTEGER;
ALTER TABLE runs ADD COLUMN memory_repair TEXT;
ALTER TABLE runs ADD COLUMN ecc_lifetime_corrected INTEGER;
ALTER TABLE runs ADD COLUMN ecc_lifetime_uncorrected INTEGER;
