# Every test runs, but for these. The sanitizer's own memory defeats a cap or a measurement of
# ours.
UNSANITIZED = test_each_limit_gives_its_error or test_memory_grows or do_not_grow

.PHONY: test-sanitize

test-sanitize:
	@test/bin/packages build test sanitize
	@PYTEST_ADDOPTS="$$PYTEST_ADDOPTS -k 'not ($(UNSANITIZED))'" \
		test/bin/trino run test/sanitize/run test/bin/suites regress pgtap test/integration test/remote
