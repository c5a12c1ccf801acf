import os
import re

import support


class Demo(support.ExampleTest):
    def test_the_workers_grow_and_every_reply_is_checked(self):
        result = support.run("--seconds", "2", text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stderr, "")
        self.assertRegex(result.stdout, rf"^Backend: {os.environ['LEAT_BACKEND']} \(.+\)")

        rows = [line.split("|") for line in result.stdout.splitlines() if re.match(r" *\d", line)]
        workers = [int(row[2].split()[1]) for row in rows if len(row) > 1]
        self.assertEqual(len(workers), 10)
        self.assertGreater(max(workers), 3 * workers[0])
        self.assertRegex(result.stdout, r"\n([1-9]\d*) requests, \1 replies, all correct")

    def test_an_unknown_backend_is_refused(self):
        self.assert_refused(support.run(env=os.environ | {"LEAT_BACKEND": "iocp"}), "LEAT_BACKEND")


support.main()
