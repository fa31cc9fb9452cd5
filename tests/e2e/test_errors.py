"""How prof reports its own failures."""

import subprocess

import harness

HOSTILE = "a\x1b[2J\nb"


class Errors(harness.ProfTest):
    def test_an_error_is_one_line_of_text(self):
        for status, arguments in (
            (2, [HOSTILE]),
            (2, ["display", HOSTILE]),
            (2, ["compare", HOSTILE, HOSTILE]),
            (125, ["collect", "-p", HOSTILE, "true"]),
            (125, ["collect", "-o", f"/nowhere/{HOSTILE}", "true"]),
            (127, ["collect", HOSTILE]),
        ):
            with self.subTest(arguments):
                message = self.prof(*arguments, status=status).stderr
                self.assertIn(r"a\x1b[2J\x0ab", message)
                self.assertEqual(message.count("\n"), 1)

    def test_the_status_survives_an_unwritable_standard_error(self):
        for status, arguments in ((2, ["display", "/nowhere"]), (125, ["collect"])):
            with self.subTest(arguments), open("/dev/full", "w") as full:
                ended = subprocess.run([harness.PROF, *arguments], stderr=full, check=False)
                self.assertEqual(ended.returncode, status)


if __name__ == "__main__":
    harness.main()
