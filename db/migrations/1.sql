-- A kernel with one choice of options. `label` is its name, then the options that differ from
-- their defaults. `files` holds its spec and sources as they were when it was last tuned.
CREATE TABLE kernels (
  id INTEGER PRIMARY KEY,
  label TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  options TEXT NOT NULL,
  script TEXT NOT NULL,
  files_hash INTEGER NOT NULL
);

CREATE TABLE files (
  kernel_id INTEGER NOT NULL REFERENCES kernels,
  path TEXT NOT NULL,
  content TEXT NOT NULL,
  PRIMARY KEY (kernel_id, path)
);

-- A GPU model. Numbers that are not known are 0.
CREATE TABLE devices (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  arch INTEGER NOT NULL,
  sms INTEGER NOT NULL,
  max_shared INTEGER NOT NULL,
  l2_bytes INTEGER NOT NULL,
  memory_bytes INTEGER NOT NULL,
  UNIQUE (name, arch, sms)
);

-- The measurements that may be ranked together. `settled`: the winner comes from finals, and
-- nothing has been measured since. `volume` is the product of the size's extents.
CREATE TABLE problems (
  id INTEGER PRIMARY KEY,
  kernel_id INTEGER NOT NULL REFERENCES kernels,
  device_id INTEGER NOT NULL REFERENCES devices,
  size TEXT NOT NULL,
  volume REAL NOT NULL,
  cache TEXT NOT NULL,
  origin TEXT NOT NULL,
  winner_id INTEGER REFERENCES measurements,
  settled INTEGER NOT NULL DEFAULT 0,
  ties INTEGER NOT NULL DEFAULT 0,
  baseline TEXT,
  baseline_us REAL,
  tuned_baseline_us REAL,
  flops REAL,
  bytes REAL,
  UNIQUE (kernel_id, size, device_id, cache, origin)
);

-- For lookups. The condition always holds; it keeps out other queries, which this order would slow.
CREATE INDEX volumes ON problems (kernel_id, device_id, volume, size, cache, origin)
  WHERE volume <> 0;

-- `code` hashes the sources, flags, launch plan, inputs and reference. `stale`: the kernel's
-- stored spec no longer gives that hash for this configuration, or no longer allows it.
-- `flags`: the GPU was shared or throttled while it was timed.
CREATE TABLE measurements (
  id INTEGER PRIMARY KEY,
  problem_id INTEGER NOT NULL REFERENCES problems,
  config TEXT NOT NULL,
  code INTEGER NOT NULL,
  stale INTEGER NOT NULL,
  status TEXT NOT NULL,
  time_us REAL,
  spread REAL,
  samples INTEGER NOT NULL,
  samples_us TEXT,
  finalist INTEGER NOT NULL,
  flags TEXT,
  registers INTEGER,
  shared_bytes INTEGER,
  spill_bytes INTEGER,
  message TEXT,
  limit_s REAL,
  driver INTEGER,
  nvrtc INTEGER,
  stored_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
  UNIQUE (problem_id, config, code)
);

CREATE INDEX ranking ON measurements (problem_id, stale, time_us);
CREATE INDEX failures ON measurements (config, status) WHERE time_us IS NULL;

-- Searches that ran to their end, by a hash of spec, strategy, budget, seed and limits.
CREATE TABLE searches (
  problem_id INTEGER NOT NULL REFERENCES problems,
  hash INTEGER NOT NULL,
  PRIMARY KEY (problem_id, hash)
) WITHOUT ROWID;

-- The winners' CUBINs. `unit` hashes sources, macros, flags and entries. `names` holds each
-- step's kernel and `symbols` each variable to fill, every one ended by a zero byte.
CREATE TABLE programs (
  unit INTEGER NOT NULL,
  arch INTEGER NOT NULL,
  names BLOB NOT NULL,
  symbols BLOB NOT NULL,
  cubin BLOB NOT NULL,
  checksum INTEGER NOT NULL,
  PRIMARY KEY (unit, arch)
);

-- Of the problems with one kernel, device name and size, the one that `results` and `best` show:
-- measured before imported before replayed, then cold before warm.
CREATE VIEW shown_problems AS
SELECT p.id FROM problems p JOIN devices d ON d.id = p.device_id
WHERE p.id = (
  SELECT q.id FROM problems q JOIN devices e ON e.id = q.device_id
  WHERE q.kernel_id = p.kernel_id AND q.size = p.size AND e.name = d.name
    AND EXISTS (SELECT 1 FROM measurements m WHERE m.problem_id = q.id AND m.stale = 0)
  ORDER BY q.origin <> 'measured', q.origin, q.cache, e.sms DESC, e.arch DESC
  LIMIT 1);

CREATE VIEW all_results AS
SELECT k.label AS kernel, d.name AS device, p.size, m.config, m.status, m.time_us,
  m.spread, m.samples, m.samples_us, m.flags, m.finalist, m.id IS p.winner_id AS winner,
  p.cache, p.origin, 'sm_' || nullif(d.arch, 0) AS arch, nullif(d.sms, 0) AS sms,
  m.registers, m.shared_bytes, m.spill_bytes, m.message, m.driver, m.nvrtc, m.stored_at,
  m.stale, p.id AS problem_id
FROM measurements m JOIN problems p ON p.id = m.problem_id
  JOIN kernels k ON k.id = p.kernel_id JOIN devices d ON d.id = p.device_id;

CREATE VIEW results AS
SELECT * FROM all_results WHERE stale = 0 AND problem_id IN shown_problems;

CREATE VIEW best AS
SELECT k.label AS kernel, d.name AS device, p.size, m.config, m.time_us,
  m.spread, m.samples, m.flags, p.ties, p.settled, p.baseline, p.baseline_us, p.tuned_baseline_us,
  p.flops / m.time_us / 1e6 AS tflop_s, p.bytes / m.time_us / 1e3 AS gb_s,
  p.cache, p.origin, 'sm_' || nullif(d.arch, 0) AS arch, nullif(d.sms, 0) AS sms
FROM shown_problems s JOIN problems p ON p.id = s.id JOIN measurements m ON m.id = p.winner_id
  JOIN kernels k ON k.id = p.kernel_id JOIN devices d ON d.id = p.device_id;
