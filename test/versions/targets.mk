# conda-forge's builds of the other supported versions. They need micromamba.
OTHER_VERSIONS = 16 17 18

.PHONY: test-assertions test-assertions-sample test-versions $(OTHER_VERSIONS:%=test-version-%)

# All would take CI beyond its twenty minutes.
test-assertions-sample: export TEST_SHARE = 0.15

test-assertions test-assertions-sample:
	@test/bin/packages build test
	@test/bin/on-server assertions test/bin/suites regress pgtap test/integration \
		test/remote/test_snowflake_*.py

test-versions: $(OTHER_VERSIONS:%=test-version-%)

# Only this server has TimescaleDB.
VERSION_17_TESTS = test/integration/test_hypertable_batches.py \
	test/integration/test_references.py::test_a_hypertable_is_rebuilt

VERSION_18_TESTS = test/integration/test_random_changes.py
test-version-18: export CHANGE_ROUNDS = 1

# Later versions have a timeout that 15 lacks, and begin their scans otherwise.
$(OTHER_VERSIONS:%=test-version-%): test-version-%:
	@test/bin/packages build test
	@test/bin/on-server $* test/bin/suites regress test/integration/test_timeouts.py \
		test/integration/test_one_moment.py test/integration/test_reuse.py \
		test/integration/test_*maintenance.py $(VERSION_$*_TESTS)
	@[ $* != 17 ] || ENGINE=libpq test/bin/on-server 17 test/bin/suites $(VERSION_17_TESTS)
