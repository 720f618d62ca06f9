-- Each size's winner, with one tunable picked out of its configuration:
--   sqlite3 -readonly -header -column ~/.local/share/tune/tune.db < best.sql
SELECT device, size, round(time_us, 1) AS us, json_extract(config, '$.BM') AS BM, config
FROM best
WHERE kernel = 'matmul'
ORDER BY device, time_us;
