# The suites of the local engine, run in another PostgreSQL. gaps.txt has what they skip there.

LIBPQ_SUITES = attachments column_types contracts development fresher gate indexes keys names \
	overrides ownership random_edits references safety secrets views windows

.PHONY: test-libpq

test-libpq: $(VENV)/installed
	@test/bin/packages build test
	@$(BUILD)
	@ENGINE=libpq ACCEPTANCE=$(ACCEPTANCE) test/bin/cluster run $(VENV)/bin/pytest \
		$(LIBPQ_SUITES:%=test/integration/test_%.py) test/libpq test/differential/test_dbt.py
