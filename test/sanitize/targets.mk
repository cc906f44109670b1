SHELL_SCRIPTS += test/sanitize/common.sh
C_FILES += test/sanitize/contexts.c

.PHONY: test-sanitize

test-sanitize:
	@test/bin/packages build test sanitize
	@test/sanitize/run
