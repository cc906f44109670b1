FAULT_POINTS ?= 200

.PHONY: test-faults

# "make test" runs a short form.
test-faults:
	@test/bin/packages build test
	@$(BUILD)
	@FAULT_POINTS=$(FAULT_POINTS) test/bin/cluster run \
		$${PYTHON:-/usr/bin/python3} -m pytest -s test/integration/test_faults.py
