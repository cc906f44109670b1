SHELL_SCRIPTS += test/sanitize/common.sh

.PHONY: test-sanitize

test-sanitize:
	@test/bin/packages build test sanitize
	@test/sanitize/run
