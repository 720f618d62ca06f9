"""A merge of some of a job's shards."""

import shutil

from cli.scripted import ScriptedTest


class MissingShards(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.script([5, 3])

    def notes(self, *files):
        return [line for line in self.tune("merge", *files).stderr.splitlines() if "lack" in line]

    def test_the_missing_one_is_named(self):
        for i in range(4):
            self.search("--shard", f"{i}/4", "--db", "t.db", "--cover", 0, sizes="64..512")
        [note] = self.notes(*(f"t.shard-{i}-of-4.db" for i in (0, 1, 3)))
        self.assertIn("shard 2 of 4 (t.shard-2-of-4.db)", note)
        self.assertEqual(self.notes(*self.home.glob("t.shard-*")), [])

    def test_jobs_are_told_apart_by_name_and_not_by_folder(self):
        self.search("--db", "plain.db", "--cover", 0)
        names = ["x/a.shard-0-of-2.db", "y/a.shard-1-of-2.db", "b.shard-1-of-3", "c.shard-7-of-2"]
        names += ["a.shard-0-of-10000.db", "d.shard-0-of-99999999999999999999.db"]
        for name in names:
            shutil.copy(self.home / "plain.db", self.write(name, ""))
        few, many = self.notes("plain.db", *names)
        self.assertIn("shards 0, 2 of 3 (b.shard-0-of-3, ...)", few)
        self.assertIn("19, 20 and 9979 more of 10000", many)
