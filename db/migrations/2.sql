-- The merged_* tables hold what a merge did not choose. Only a merge reads them: with them, merging
-- a merged file is the same as merging all that went into it. In format 1 the first merge created
-- them, so they may exist already.

-- Measurements that share their key with the one in `measurements`.
CREATE TABLE IF NOT EXISTS merged_rows (
  problem_id INTEGER NOT NULL,
  config TEXT NOT NULL,
  code INTEGER NOT NULL,
  status TEXT NOT NULL,
  time_us REAL,
  spread REAL,
  samples INTEGER NOT NULL,
  samples_us TEXT,
  flags TEXT,
  registers INTEGER,
  shared_bytes INTEGER,
  spill_bytes INTEGER,
  message TEXT,
  limit_s REAL,
  driver INTEGER,
  nvrtc INTEGER,
  finalist INTEGER NOT NULL,
  stored_at TEXT NOT NULL,
  fingerprint INTEGER NOT NULL,
  UNIQUE (problem_id, config, code, fingerprint)
);

-- Every spec that was merged. `version` hashes its files but for the added values.
CREATE TABLE IF NOT EXISTS merged_files (
  kernel_id INTEGER NOT NULL,
  version INTEGER NOT NULL,
  path TEXT NOT NULL,
  content TEXT NOT NULL,
  PRIMARY KEY (kernel_id, version, path)
);

-- How each final ended, with the count and the digest of the rows that were current then. Here and
-- in the next table, '' and 0 stand for none.
CREATE TABLE IF NOT EXISTS merged_finals (
  problem_id INTEGER,
  rows INTEGER,
  digest INTEGER,
  winner TEXT,
  ties INTEGER,
  baseline TEXT,
  baseline_us REAL,
  tuned_baseline_us REAL,
  PRIMARY KEY (problem_id, rows, digest, winner, ties, baseline, baseline_us, tuned_baseline_us)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS merged_baselines (
  problem_id INTEGER,
  baseline TEXT,
  baseline_us REAL,
  tuned_baseline_us REAL,
  PRIMARY KEY (problem_id, baseline, baseline_us, tuned_baseline_us)
) WITHOUT ROWID;

CREATE VIEW IF NOT EXISTS set_aside AS
SELECT k.label AS kernel, d.name AS device, p.size, config, status, time_us, spread, samples,
  samples_us, flags, finalist, cache, origin, message, driver, nvrtc, stored_at, problem_id
FROM merged_rows JOIN problems p ON p.id = problem_id
  JOIN kernels k ON k.id = kernel_id JOIN devices d ON d.id = device_id;

-- A measurement's named metrics, as a JSON object of numbers, or NULL if it has none.
ALTER TABLE measurements ADD COLUMN metrics TEXT;
ALTER TABLE merged_rows ADD COLUMN metrics TEXT;

CREATE VIEW metrics AS
SELECT k.label AS kernel, d.name AS device, p.size, m.config, j.key AS name, j.value, m.time_us,
  p.cache, p.origin, p.id AS problem_id
FROM shown_problems s JOIN problems p ON p.id = s.id JOIN measurements m ON m.problem_id = p.id
  JOIN kernels k ON k.id = p.kernel_id JOIN devices d ON d.id = p.device_id, json_each(m.metrics) j
WHERE m.stale = 0;

-- More about a row of `measurements`. `version` is that of the deep check which it passed, or 0.
-- `flaky`: its output was wrong in some launches and not in others.
CREATE TABLE checks (
  problem_id INTEGER NOT NULL,
  config TEXT NOT NULL,
  code INTEGER NOT NULL,
  version INTEGER NOT NULL,
  flaky INTEGER NOT NULL,
  max_error REAL NOT NULL,
  PRIMARY KEY (problem_id, config, code)
) WITHOUT ROWID;

CREATE INDEX flaky ON checks (config) WHERE flaky;

-- These can neither win nor be served, at any size or on any device.
CREATE VIEW flaky_configs AS
SELECT p.kernel_id, c.config, p.size
FROM checks c INDEXED BY flaky CROSS JOIN measurements m USING (problem_id, config, code)
  CROSS JOIN problems p ON p.id = c.problem_id
WHERE c.flaky AND NOT m.stale;

-- Where a configuration may be served, going by its checks at awkward sizes around a problem:
-- wherever each extent is a multiple of that in `multiple`, and from `least` to `most`. It has a
-- row for each size at which it failed, or one with '' there. `proven` is 0 where some of those
-- sizes could not be checked. All this holds only for the spec whose files hash to `spec`.
CREATE TABLE served_sizes (
  config TEXT NOT NULL,
  spec INTEGER NOT NULL,
  problem_id INTEGER NOT NULL,
  multiple TEXT NOT NULL,
  least TEXT NOT NULL,
  most TEXT NOT NULL,
  proven INTEGER NOT NULL,
  failed_size TEXT NOT NULL,
  status TEXT NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (config, spec, problem_id, multiple, least, most, proven, failed_size, status, message)
) WITHOUT ROWID;

-- Problems that were measured in format 1, which had no deep check. Their rows are served as before
-- until a run checks them.
CREATE TABLE unchecked_problems (problem_id INTEGER PRIMARY KEY);
INSERT INTO unchecked_problems SELECT id FROM problems WHERE origin = 'measured';

-- Unless 0, `cubin` is compressed with zlib, as in a `db` export, and this is its own length.
ALTER TABLE programs ADD COLUMN inflated_bytes INTEGER NOT NULL DEFAULT 0;

-- An objective is 'time' or a metric's name, whether that is to be as large as can be, and the
-- fraction by which a row may be slower than the fastest, where 0 admits all. This is the kernel's
-- own, which the views and lookups go by.
ALTER TABLE kernels ADD COLUMN objective TEXT NOT NULL DEFAULT 'time';
ALTER TABLE kernels ADD COLUMN maximizes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE kernels ADD COLUMN within REAL NOT NULL DEFAULT 0;

-- What the last Kernel Tuner cache that was imported said of its kernel and tunables, as JSON; or
-- NULL. The script that made it takes only a cache that says the same.
ALTER TABLE kernels ADD COLUMN cache_heading TEXT;

-- Winners by other objectives than the time, whose winner is in `problems`. `config` and `code`
-- name the row of `measurements`, and `settled` and `ties` are as in `problems`.
CREATE TABLE winners (
  problem_id INTEGER NOT NULL,
  objective TEXT NOT NULL,
  maximizes INTEGER NOT NULL,
  within REAL NOT NULL,
  config TEXT NOT NULL,
  code INTEGER NOT NULL,
  settled INTEGER NOT NULL,
  ties INTEGER NOT NULL,
  PRIMARY KEY (problem_id, objective, maximizes, within)
) WITHOUT ROWID;

-- Checks and timings of a few configurations at sizes between the tuned ones. No search ran there,
-- so they are kept apart from `problems` and `measurements`, and `best` and `results` never show
-- them. They hold only for the spec whose files hash to `spec`, and for the installed library
-- headers or the recording that hash to `context`. The other columns are as in those two tables.
CREATE TABLE probes (
  kernel_id INTEGER NOT NULL,
  spec INTEGER NOT NULL,
  cache TEXT NOT NULL,
  origin TEXT NOT NULL,
  device_id INTEGER NOT NULL,
  size TEXT NOT NULL,
  config TEXT NOT NULL,
  context INTEGER NOT NULL,
  status TEXT NOT NULL,
  time_us REAL,
  registers INTEGER,
  shared_bytes INTEGER,
  spill_bytes INTEGER,
  message TEXT,
  PRIMARY KEY (kernel_id, spec, cache, origin, device_id, size, config)
) WITHOUT ROWID;

-- A model that ranks the configurations in `portfolio`, a JSON list, at any size whose extents lie
-- from `least` to `most`. It was fitted to the tuned sizes and to `probes` more. `digest` hashes
-- all those times, so that a merge can tell whether it needs fitting again. `expected_loss` is the
-- mean of the time served over the best time, at probes that were left out of the fit. `version`
-- names the encoding of `model`, so that a reader can skip one that it does not know.
CREATE TABLE selectors (
  kernel_id INTEGER NOT NULL,
  spec INTEGER NOT NULL,
  cache TEXT NOT NULL,
  origin TEXT NOT NULL,
  device_id INTEGER NOT NULL,
  objective TEXT NOT NULL,
  least TEXT NOT NULL,
  most TEXT NOT NULL,
  probes INTEGER NOT NULL,
  expected_loss REAL,
  digest INTEGER NOT NULL,
  version INTEGER NOT NULL,
  portfolio TEXT NOT NULL,
  model BLOB NOT NULL,
  PRIMARY KEY (kernel_id, spec, cache, origin, device_id, objective, least, most)
);

DROP VIEW all_results;
CREATE VIEW all_results AS
SELECT k.label AS kernel, d.name AS device, p.size, m.config, m.status, m.time_us,
  m.spread, m.samples, m.samples_us, m.flags, m.finalist,
  CASE k.objective WHEN 'time' THEN m.id IS p.winner_id ELSE EXISTS (SELECT 1 FROM winners w
    WHERE (w.problem_id, w.objective, w.maximizes, w.within, w.config, w.code)
      = (p.id, k.objective, k.maximizes, k.within, m.config, m.code)) END AS winner,
  p.cache, p.origin, 'sm_' || nullif(d.arch, 0) AS arch, nullif(d.sms, 0) AS sms,
  m.registers, m.shared_bytes, m.spill_bytes, m.message, m.driver, m.nvrtc, m.stored_at,
  m.stale, p.id AS problem_id, m.metrics
FROM measurements m JOIN problems p ON p.id = m.problem_id
  JOIN kernels k ON k.id = p.kernel_id JOIN devices d ON d.id = p.device_id;

DROP VIEW best;
CREATE VIEW best AS
SELECT k.label AS kernel, d.name AS device, p.size, m.config, m.time_us,
  m.spread, m.samples, m.flags, ifnull(w.ties, p.ties) AS ties,
  ifnull(w.settled, p.settled) AS settled, p.baseline, p.baseline_us, p.tuned_baseline_us,
  ifnull(json_extract(m.metrics, '$.tflop_s'), p.flops / m.time_us / 1e6) AS tflop_s,
  ifnull(json_extract(m.metrics, '$.gb_s'), p.bytes / m.time_us / 1e3) AS gb_s,
  p.cache, p.origin, 'sm_' || nullif(d.arch, 0) AS arch, nullif(d.sms, 0) AS sms,
  ifnull(c.version, 0) > 0 AS checked, c.max_error, m.metrics, k.objective
FROM shown_problems s JOIN problems p ON p.id = s.id
  JOIN kernels k ON k.id = p.kernel_id JOIN devices d ON d.id = p.device_id
  LEFT JOIN winners w
    ON (w.problem_id, w.objective, w.maximizes, w.within) = (p.id, k.objective, k.maximizes, k.within)
  JOIN measurements m ON m.id = ifnull((SELECT id FROM measurements
    WHERE (problem_id, config, code) = (w.problem_id, w.config, w.code)), p.winner_id)
  LEFT JOIN checks c ON (c.problem_id, c.config, c.code) = (m.problem_id, m.config, m.code);

CREATE VIEW best_by_objective AS
SELECT k.label AS kernel, d.name AS device, p.size, w.objective, w.maximizes, w.within, m.config,
  CASE w.objective WHEN 'time' THEN m.time_us
    ELSE (SELECT value FROM json_each(m.metrics) WHERE key = w.objective) END AS value,
  m.time_us, m.metrics, w.ties, w.settled, ifnull(c.version, 0) > 0 AS checked, p.cache, p.origin
FROM (SELECT id AS problem_id, winner_id, 'time' AS objective, 0 AS maximizes, 0.0 AS within,
    settled, ties FROM problems
  UNION ALL SELECT problem_id, id, objective, maximizes, within, settled, ties
    FROM winners JOIN measurements USING (problem_id, config, code)) w
  JOIN shown_problems s ON s.id = w.problem_id JOIN problems p ON p.id = s.id
  JOIN measurements m ON m.id = w.winner_id
  JOIN kernels k ON k.id = p.kernel_id JOIN devices d ON d.id = p.device_id
  LEFT JOIN checks c ON (c.problem_id, c.config, c.code) = (m.problem_id, m.config, m.code);
