"""The ranks of a job share one experiment, with nobody to coordinate them."""

import harness
from harness import SECOND
from launching import LaunchTest


def open_mpi(rank, count, job):
    return {
        "OMPI_COMM_WORLD_RANK": str(rank),
        "OMPI_COMM_WORLD_SIZE": str(count),
        "PMIX_NAMESPACE": job,
    }


def mpich(rank, count, _job):
    return {"PMI_RANK": str(rank), "PMI_SIZE": str(count)}


def slurm(rank, count, job):
    return {"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": str(count), "SLURM_JOB_ID": job}


class Cluster(LaunchTest):
    def run_job(self, system, count, job, *arguments, ranks=None):
        """Starts the ranks all at once, and gives their statuses."""
        started = [
            self.start(*arguments, env=system(rank, count, job)) for rank in ranks or range(count)
        ]
        return {launcher.wait() for launcher in started}

    def ranks(self, experiment="exp"):
        report = self.report("--ranks", experiment=experiment)
        self.assertLessEqual(harness.warning_codes(report), {"perf-refused", "unsampled-cpu"})
        return sorted((row["rank"], row["exit_status"]) for row in report["ranks"])

    def test_creating_refusing_and_replacing(self):
        for system in (open_mpi, mpich, slurm):
            name = system.__name__
            self.assertEqual(self.run_job(system, 12, "1", "-o", name, "true"), {0})
            self.assertEqual(self.run_job(system, 12, "2", "-o", name, "true"), {125})
            self.assertEqual(self.ranks(name), [(rank, 0) for rank in range(12)])
            for job, count, program, status in (("3", 12, "false", 1), ("4", 5, "true", 0)):
                self.assertEqual(self.run_job(system, count, job, "-O", name, program), {status})
                self.assertEqual(self.ranks(name), [(rank, status) for rank in range(count)])
        self.assertEqual(len(list(self.work.iterdir())), 3)

    def test_each_job_gets_one_default_name(self):
        for number, system in enumerate((open_mpi, open_mpi, mpich, mpich), start=1):
            self.assertEqual(self.run_job(system, 8, str(number), "true"), {0})
            self.assertEqual(len(self.ranks(f"prof.{number}.exp")), 8)
        self.assertEqual(len(list(self.work.iterdir())), 4)

    def test_hosts_sum_and_missing_ranks_are_reported(self):
        self.run_job(slurm, 4, "1", "-o", "exp", "true", ranks=[0, 1])
        self.run_job(slurm, 4, "1", "-o", "other", "true", ranks=[2, 3])
        self.assertIn("missing-ranks", harness.warning_codes(self.report()))
        report = self.report("other", "--ranks")
        self.assertEqual(len(report["ranks"]), 4)
        self.assertNotIn("missing-ranks", harness.warning_codes(report))

    def test_open_mpi_with_a_known_imbalance(self):
        self.need("mpirun.openmpi", "mpicc.openmpi")
        program = harness.build("programs/uneven_ranks.c", compiler="mpicc.openmpi")
        mpirun = ["mpirun.openmpi", "--oversubscribe", "-n", "4"]
        # Shared memory alone, so that the ranks need no network between them.
        local = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1", "HOME": str(self.work)}
        for output in ("-o", "-O"):
            done = self.execute(*mpirun, harness.PROF, "collect", output, "exp", program, env=local)
            self.assertEqual(done.stderr.count("prof display"), 1)
        report = self.report("--ranks")
        self.assertEqual(sorted(row["rank"] for row in report["ranks"]), [0, 1, 2, 3])
        work = harness.row(report, "uneven_work", "rank_functions")
        for key, seconds in (("total_min", 0.1), ("total_mean", 0.25), ("total_max", 0.4)):
            self.assert_near(work[key]["cpu"], seconds * SECOND, 0.12)
        self.assertEqual(work["total_max_rank"], 3)


if __name__ == "__main__":
    harness.main()
